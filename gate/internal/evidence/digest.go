package evidence

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// inputsDigest covers everything about how a run starts, and nothing that a plan merely expects of it.
// It walks the whole spec, so a new field counts as an input unless it is cleared here.
func inputsDigest(salt string, request Request) string {
	s, reading := request.Spec, request.Script.Reading
	show := func(path string) string { return quote.Path(request.Spec.Dir, path) }

	// These say what to report, and do not change what the command does.
	s.Collect, s.CollectWritten, s.Watch, s.Caches, s.Writable = nil, 0, spec.Watch{}, nil, nil
	s.CollectSuffixes = nil
	// These follow from the account that runs the gate, and from where the checkout is.
	s.UserIfPossible, s.Reachable, s.Parent.Private = false, nil, false
	if s.Runs <= 1 {
		s.Accept, s.Alarm, s.Excerpt = nil, "", ""
	}
	// The record may be replayed in another checkout, by another account, with the interpreter installed elsewhere.
	s.Dir, s.Script, s.Env = "", show(s.Script), ownVariables(request)
	if s.Args[0] == reading.Interpreter.Path || reading.Searched == "" {
		s.Args = s.Args[1:]
	}
	s.Args = append([]string{reading.Interpreter.Version}, s.Args...)
	if s.Start != "" {
		s.Start = show(s.Start)
	}
	s.Given = lists.Map(s.Given, func(given spec.Given) spec.Given {
		given.Path, given.From = show(given.Path), describeSample(given.From)
		return given
	})
	if len(s.OpenFolders) > 0 {
		s.OpenFolders = lists.Map(s.OpenFolders, show)
	}
	s.Stubs = lists.Map(s.Stubs, func(stub spec.Stub) spec.Stub {
		stub.Program = toStored(request.Spec.Dir).Program(stub.Program)
		if stub.Dir != "" {
			stub.Dir = show(stub.Dir)
		}
		if stub.Path != "" {
			stub.Path = show(stub.Path)
		}
		for _, files := range []*[]spec.StubFile{&stub.Reads, &stub.Creates} {
			*files = slices.Clone(*files)
			for i, file := range *files {
				(*files)[i].Path = show(file.Path)
			}
		}
		return stub
	})

	s.Sequence.Paths = lists.Map(s.Sequence.Paths, show)
	if len(s.Sequence.Paths) == 0 {
		s.Sequence.Paths = nil
	}

	address := func(a spec.Address) spec.Address {
		if a.Network == "unix" {
			a.Host = show(a.Host)
		}
		return a
	}
	s.Connect = lists.Map(s.Connect, address)
	s.HTTP = lists.Map(s.HTTP, func(stub spec.HTTPStub) spec.HTTPStub {
		stub.At, stub.Proxy = address(stub.At), address(stub.Proxy)
		return stub
	})
	s.Sockets = lists.Map(s.Sockets, func(stub spec.SocketStub) spec.SocketStub {
		stub.At, stub.Proxy = address(stub.At), address(stub.Proxy)
		return stub
	})
	s.Disks = lists.Map(s.Disks, func(disk spec.Disk) spec.Disk {
		disk.Path = show(disk.Path)
		return disk
	})

	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q\n", salt, reading.SHA256)
	writeFields(digest, "", reflect.ValueOf(s))
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// KeyOf is the same for two specs only if they are equal.
func KeyOf(s spec.Spec) [sha256.Size]byte {
	digest := sha256.New()
	buffered := bufio.NewWriter(digest)
	writeFields(buffered, "", reflect.ValueOf(s))
	buffered.Flush()
	return [sha256.Size]byte(digest.Sum(nil))
}

// ownVariables returns, sorted, the variables that a leg with no plan would not have.
func ownVariables(request Request) []string {
	usual := plan.Leg{}.Environment(request.Script.Language)
	return slices.DeleteFunc(slices.Sorted(slices.Values(request.Spec.Env)), func(variable string) bool {
		return slices.Contains(usual, variable)
	})
}

// describeSample identifies a given file or folder by its content, and by whether it can be run.
func describeSample(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	_, content, _ := subject.Digest(path)
	return fmt.Sprint(content, info.Mode()&0o100 != 0)
}

// writeFields writes each value with its name. It leaves out fields that are zero, so that adding a field to the
// spec does not make the records of plans that do not use it stale. For the same reason, a field that is
// renamed keeps the name under which records know it, in the tag `digest`.
func writeFields(w io.Writer, name string, v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		if stated, isNumber := v.Interface().(spec.Stated); isNumber && stated.Set {
			fmt.Fprintln(w, name, stated.Value)
			return
		}
		fmt.Fprintln(w, name)
		for field, value := range v.Fields() {
			if !value.IsZero() {
				writeFields(w, name+"."+cmp.Or(field.Tag.Get("digest"), field.Name), value)
			}
		}
	case reflect.Pointer:
		writeFields(w, name, v.Elem())
	case reflect.Slice:
		if data, isBytes := v.Interface().([]byte); isBytes {
			if len(data) > 0 {
				fmt.Fprintln(w, name, hash(data))
			}
			return
		}
		for i := range v.Len() {
			writeFields(w, fmt.Sprint(name, "[", i, "]"), v.Index(i))
		}
	default:
		fmt.Fprintf(w, "%s %#v\n", name, v.Interface())
	}
}

package evidence

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
)

// inputsDigest covers everything about how a run starts, and nothing that a plan merely expects of it.
// It walks the whole spec, so a new field counts as an input unless it is cleared here.
func inputsDigest(salt string, request Request) string {
	spec, reading := request.Spec, request.Script.Reading
	show := func(path string) string { return quote.Path(request.Spec.Dir, path) }

	// These say what to report, and do not change what the command does.
	spec.Collect, spec.CollectWritten, spec.Watch, spec.Caches, spec.Writable = nil, 0, sandbox.Watch{}, nil, nil
	if spec.CollectSuffixes = nil; spec.Runs <= 1 {
		spec.Accept, spec.Alarm, spec.Excerpt = nil, "", ""
	}
	// The record may be replayed in another checkout, by another account, with the interpreter installed elsewhere.
	spec.Dir, spec.Script, spec.Env = "", show(spec.Script), ownVariables(request)
	if spec.Args[0] == reading.Interpreter.Path || reading.Searched == "" {
		spec.Args = spec.Args[1:]
	}
	if spec.Args = append([]string{reading.Interpreter.Version}, spec.Args...); spec.Start != "" {
		spec.Start = show(spec.Start)
	}
	spec.Given = quote.Each(spec.Given, func(given sandbox.Given) sandbox.Given {
		given.Path, given.From = show(given.Path), describeSample(given.From)
		return given
	})
	spec.Stubs = quote.Each(spec.Stubs, func(stub sandbox.Stub) sandbox.Stub {
		stub.Program = toStored(request.Spec.Dir).Program(stub.Program)
		return stub
	})

	spec.Sequence.Paths = quote.Each(spec.Sequence.Paths, show)
	if len(spec.Sequence.Paths) == 0 {
		spec.Sequence.Paths = nil
	}

	address := func(a sandbox.Address) sandbox.Address {
		if a.Network == "unix" {
			a.Host = show(a.Host)
		}
		return a
	}
	spec.Connect = quote.Each(spec.Connect, address)
	spec.HTTP = quote.Each(spec.HTTP, func(stub sandbox.HTTPStub) sandbox.HTTPStub {
		stub.At = address(stub.At)
		return stub
	})
	spec.Sockets = quote.Each(spec.Sockets, func(stub sandbox.SocketStub) sandbox.SocketStub {
		stub.At = address(stub.At)
		return stub
	})
	spec.Disks = quote.Each(spec.Disks, func(disk sandbox.Disk) sandbox.Disk {
		disk.Path = show(disk.Path)
		return disk
	})

	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q\n", salt, reading.SHA256)
	writeFields(digest, "", reflect.ValueOf(spec))
	return fmt.Sprintf("%x", digest.Sum(nil))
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
// spec does not make the records of plans that do not use it stale.
func writeFields(w io.Writer, name string, v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		fmt.Fprintln(w, name)
		for field, value := range v.Fields() {
			if !value.IsZero() {
				writeFields(w, name+"."+field.Name, value)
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

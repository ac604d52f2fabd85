package stub

import (
	"bytes"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gate/gate/sandbox/spec"
)

func TestThePrinterIsAProgramForEachProcessor(t *testing.T) {
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		data := printerFor(arch, "/gate")
		file, err := elf.NewFile(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		if code := data[file.Entry-file.Progs[0].Vaddr:]; file.Machine != machine || !bytes.HasPrefix(code, printerCode[arch]) {
			t.Errorf("%s: the machine is %v, and the entry leads to %x", arch, file.Machine, code)
		}
		if longest := len(packAnswer(0, 0, nil, nil)) + maxPrinted; file.Progs[1].Memsz < uint64(longest) {
			t.Errorf("%s: an answer of %d bytes does not fit", arch, longest)
		}
	}
}

func TestAPrinterWithNoAnswerBecomesItsFallback(t *testing.T) {
	if !hasPrinter() {
		t.Skip("there is no printer for this processor")
	}
	for fallback, want := range map[string]string{"/bin/sh": "a b,c\nexit status 3", "/missing": "exit status 126"} {
		path := filepath.Join(t.TempDir(), Printer)
		// A fork by another test could inherit a descriptor of this process's, and the file would then be busy.
		write := exec.Command("sh", "-c", `cat >"$0" && chmod +x "$0"`, path)
		write.Stdin = bytes.NewReader(printerFor(runtime.GOARCH, fallback))
		if err := write.Run(); err != nil {
			t.Fatal(err)
		}
		command := exec.Command(path, "-c", `echo "$0,$V"; exit 3`, "a b")
		command.Env = []string{"V=c"}
		if output, err := command.Output(); err == nil || string(output)+err.Error() != want {
			t.Errorf("%s: got %q and %v", fallback, output, err)
		}
	}
}

func TestOnlyAProgramThatNeedsNoProcessOfItsOwnIsHeld(t *testing.T) {
	stubs := []spec.Stub{
		{Program: "df", Delay: time.Second}, {Program: "psql"}, {Program: "psql", HasStdin: true},
		{Program: "dump", Creates: []spec.StubFile{{Path: "/a"}}}, {Program: "load", Reads: []spec.StubFile{{Path: "/a"}}},
		{Program: "large", Out: make([]byte, maxPrinted), Err: []byte("x")},
	}
	held := slices.DeleteFunc(Programs(stubs), func(program string) bool { return !isHeld(program, stubs) })
	if hasPrinter() && !slices.Equal(held, []string{"df"}) {
		t.Errorf("got %q", held)
	}
}

func TestHeldAnswersAreMatchedCountedAndLogged(t *testing.T) {
	scratch := t.TempDir()
	s := &spec.Spec{Env: []string{"A=1"}, Stubs: []spec.Stub{
		{Program: "other", When: "*", Out: []byte("wrong")},
		{Program: "df", When: "-k", First: true, Out: []byte("first")},
		{Program: "df", When: "-k", Times: 1, Out: []byte("once"), Status: 255},
		{Program: "df", When: "*", HasArgs: true, Args: []string{"-h"}, HasEnv: true, Dir: "/srv", Err: []byte("exact")},
	}}
	held, err := PreparePrograms(s, "", scratch, "")
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	want := func(arg, variable string, answer []byte) {
		t.Helper()
		got := held.Answer([]string{Printer, Flag + "=1", "/bin/df", arg}, []string{variable}, func() string { return "/srv" })
		if !bytes.Equal(got, answer) {
			t.Errorf("df %s: got %q, want %q", arg, got, answer)
		}
	}
	refused := func(arg string) []byte { return packAnswer(126, 0, nil, []byte(refusal("df", []string{arg}))) }
	want("-k", "A=1", packAnswer(0, 0, []byte("first"), nil))
	want("-h", "A=1", packAnswer(0, 0, nil, []byte("exact")))
	want("-h", "A=2", refused("-h"))
	if err := held.Rewind(scratch); err != nil {
		t.Fatal(err)
	}
	want("-k", "A=1", packAnswer(255, 0, []byte("once"), nil))
	want("-k", "A=1", refused("-k"))
	for _, start := range [][]string{{Printer, Flag + "=4"}, {Printer, Flag + "=-1"}, {Printer, "x"}, {"/other/print", Flag + "=1"}} {
		if got := held.Answer(append(start, "/bin/df"), nil, os.TempDir); got != nil {
			t.Errorf("%q: got %q", start, got)
		}
	}
	calls, _ := ReadCalls(filepath.Join(scratch, CallLog))
	var log []string
	for _, c := range calls {
		log = append(log, c.Args[0]+map[bool]string{true: "?"}[c.Stub < 0])
	}
	if got := strings.Join(log, " "); got != "-k -h -h? -k -k?" || calls[2].Miss.Key != "env.A" || !calls[4].Miss.UsedUp {
		t.Errorf("got %s, from %+v", got, calls)
	}
}

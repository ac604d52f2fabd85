package python

import (
	"bufio"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject/internal/content"
)

//go:embed probe/*.py
var scripts embed.FS

func script(name string) string {
	text, err := scripts.ReadFile("probe/" + name + ".py")
	if err != nil {
		panic(err)
	}
	return string(text)
}

type limits struct {
	time   time.Duration // for each question
	memory uint64
}

func defaultLimits() limits { return limits{time: time.Minute, memory: 4 << 30} }

// A probe is an interpreter running probe/serve.py, which describes the protocol.
type probe struct {
	python   Python
	fallback bool // it has no ctypes
	subjects int  // how many it has been given

	limits   limits
	confined bool
	ctx      context.Context
	stop     context.CancelCauseFunc
	cmd      *exec.Cmd
	exited   <-chan struct{}
	stderr   tail

	source, requests, answers *os.File
	buffered                  *bufio.Reader
	defined                   map[string]bool
}

// An exception is what the interpreter raised in answer to a request.
type exception struct {
	kind, text string
	line       int
}

func (e *exception) Error() string { return e.kind + ": " + e.text }

// A crash is the interpreter's death by a fault of its own.
type crash struct{ signal syscall.Signal }

func (c *crash) Error() string { return fmt.Sprintf("the interpreter crashed (%v)", c.signal) }

// errUsage is Python's exit status 2 at start-up.
var errUsage = errors.New("it does not accept its arguments")

func startProbe(ctx context.Context, program string, flags, env []string, l limits) (*probe, error) {
	p := &probe{python: Python{Path: program, Flags: flags}, limits: l, defined: map[string]bool{"start": true}}
	p.ctx, p.stop = context.WithCancelCause(ctx)
	p.cmd = exec.CommandContext(p.ctx, program, slices.Concat(flags, []string{"-B", "-c", script("serve")})...)
	// Not the current folder, which -c imports from before the probe can stop it.
	p.cmd.Dir, p.cmd.Env, p.cmd.Stderr = "/", env, &p.stderr
	err := p.spawn()
	if err == nil {
		err = p.greet()
	}
	if err != nil {
		p.close()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, fmt.Errorf("cannot use %s: %w; %s", program, err, nameAPython)
	}
	return p, nil
}

func (p *probe) spawn() (err error) {
	// A pipe would not do: the tokenizer seeks when it meets a cookie.
	if p.source, err = sandbox.NamelessFile("gate-subject"); err != nil {
		return err
	}
	var theirRequests, theirAnswers *os.File
	if theirRequests, p.requests, err = os.Pipe(); err != nil {
		return err
	}
	defer theirRequests.Close()
	if p.answers, theirAnswers, err = os.Pipe(); err != nil {
		return err
	}
	defer theirAnswers.Close()
	p.buffered = bufio.NewReader(p.answers)
	p.cmd.Stdin, p.cmd.ExtraFiles = theirRequests, []*os.File{p.source, theirAnswers}
	p.exited, err = startTied(p.cmd, func(pid int) { p.confined = confine(pid, p.limits.memory) })
	if err != nil {
		return content.Innermost(err)
	}
	return nil
}

func (p *probe) greet() error {
	hello, err := p.exchange(nil)
	if err != nil {
		if p.cmd.ProcessState.ExitCode() == 2 {
			return fmt.Errorf("%w (%w)", errUsage, err)
		}
		return err
	}
	var major, minor, patch int
	if len(hello) < 4 || hello[0] != "python" {
		return errors.New("it does not answer as Python does")
	}
	fmt.Sscanf(hello[1], "%d.%d.%d", &major, &minor, &patch)
	if !(major == 2 && minor == 7 || major == 3 && minor >= 6) {
		return fmt.Errorf("it is Python %s, which is not supported", hello[1])
	}
	p.python.Version, p.fallback, p.python.Library = hello[1], hello[2] != "file", hello[4:]
	if hello[3] != "" {
		p.python.Path = hello[3]
	}
	return nil
}

// give makes data the subject of the requests that follow.
func (p *probe) give(data []byte) error {
	p.subjects++
	_, err := p.source.WriteAt(data, 0)
	if err == nil {
		err = p.source.Truncate(int64(len(data)))
	}
	if err != nil {
		return fmt.Errorf("cannot hand the subject to the interpreter: %w", err)
	}
	if !p.confined {
		_, err = p.call("confine", "confine", strconv.Itoa(int(2*p.limits.time/time.Second)+1))
	}
	return err
}

// call runs a function of probe/FILE.py. After any error but an *exception, the
// probe has ended.
func (p *probe) call(file, function string, args ...string) ([]string, error) {
	definitions := ""
	if !p.defined[function] {
		definitions, p.defined[function] = script(file), true
	}
	answer, err := p.exchange(append([]string{function, definitions}, args...))
	switch {
	case err != nil:
		return nil, err
	case len(answer) == 4 && answer[0] == "raised":
		line, _ := strconv.Atoi(answer[3])
		if answer[1] == "MemoryError" {
			// Also how the parser says "nested too deeply". Only the peak tells which.
			p.close()
			if p.nearMemoryCap() {
				return nil, p.memoryError()
			}
		}
		return nil, &exception{answer[1], answer[2], line}
	}
	return answer[1:], nil
}

// exchange sends a request, unless it is nil, and reads one answer.
func (p *probe) exchange(request []string) ([]string, error) {
	timer := time.AfterFunc(p.limits.time, func() {
		p.stop(
			fmt.Errorf("the interpreter gave no answer in %v; see whether it hangs by itself, or on a huge constant",
				p.limits.time))
	})
	defer timer.Stop()
	// A process that it left behind could hold the pipe open.
	defer context.AfterFunc(p.ctx, func() { p.answers.SetReadDeadline(time.Now()) })()

	if request != nil {
		if _, err := p.requests.Write(encodeMessage(request)); err != nil {
			return nil, p.failure()
		}
	}
	answer, err := readMessage(p.buffered)
	if err != nil {
		return nil, p.failure()
	}
	return answer, nil
}

// failure ends a probe that has stopped answering, and says why it did.
func (p *probe) failure() error {
	select {
	case <-p.exited:
	case <-time.After(time.Second): // alive, but talking nonsense
	}
	cause := context.Cause(p.ctx)
	p.close()
	if cause != nil {
		return cause
	}
	if p.nearMemoryCap() {
		return p.memoryError()
	}
	switch signal := p.cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(); signal {
	case syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGILL, syscall.SIGABRT:
		return &crash{signal}
	}
	return fmt.Errorf("it ended without an answer (%s)", describeExit(p.cmd, p.stderr))
}

// nearMemoryCap allows for the cap being on address space, and for the one large
// allocation that did not fit.
func (p *probe) nearMemoryCap() bool { return peakMemory(p.cmd.ProcessState) > p.limits.memory/4 }

func (p *probe) memoryError() error {
	return fmt.Errorf(
		"the interpreter ran out of memory compiling it (the cap is %d MiB); move its data into a separate file",
		p.limits.memory>>20)
}

func (p *probe) ended() bool { return p.ctx.Err() != nil }

// close kills the interpreter, which is quicker than letting it shut down.
func (p *probe) close() {
	p.stop(nil)
	if p.exited != nil {
		<-p.exited
	}
	p.source.Close()
	p.requests.Close()
	p.answers.Close()
}

func encodeMessage(fields []string) []byte {
	var message []byte
	for _, field := range fields {
		message = fmt.Appendf(message, "%d ", len(field))
	}
	return append(append(message, '\n'), strings.Join(fields, "")...)
}

func readMessage(r *bufio.Reader) ([]string, error) {
	lengths, err := r.ReadString('\n')
	if err != nil {
		return nil, err
	}
	var fields []string
	for word := range strings.FieldsSeq(lengths) {
		length, err := strconv.ParseUint(word, 10, 30)
		if err != nil {
			return nil, err
		}
		field := make([]byte, length)
		if _, err := io.ReadFull(r, field); err != nil {
			return nil, err
		}
		fields = append(fields, string(field))
	}
	if len(fields) == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	return fields, nil
}

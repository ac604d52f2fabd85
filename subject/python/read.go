package python

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/internal/shebang"
	"github.com/gate/gate/subject/lang"
)

// Read asks the subject's interpreter whether it would start the file at path.
// If it would not, the Reading has a Refusal. An error means that the question
// could not be put: there is no usable interpreter, or it hit a limit.
func Read(ctx context.Context, path string, o Options) (*Reading, error) {
	named, spares := cmp.Or(o.Python, o.Interpreter), o.Spares
	if spares == nil {
		spares = &lang.Spares{}
		defer spares.Close()
	}
	r, kept := lang.TakeSpare(spares, named).(*reader)
	if !kept {
		chooser, err := newChooser(o)
		if err != nil {
			return nil, err
		}
		r = newReader(chooser, o)
	}
	r.options = o
	for _, p := range r.probes {
		// It was started for another caller, and must obey this one too.
		defer context.AfterFunc(ctx, func() { p.stop(context.Cause(ctx)) })()
	}
	reading, err := r.read(ctx, path)
	if err != nil {
		r.Close()
		return nil, err
	}
	lang.KeepSpare(spares, named, r)
	return reading, nil
}

// ReadAll reads many files on a few interpreters, with the same answers as Read.
// It calls each in the order of paths, on the caller's goroutine, and stops at
// the first error in that order.
func ReadAll(ctx context.Context, paths []string, o Options, each func(*Reading)) error {
	chooser, err := newChooser(o)
	if err != nil {
		return err
	}
	type result struct {
		reading *Reading
		err     error
	}
	results := make([]chan result, len(paths))
	for i := range results {
		results[i] = make(chan result, 1)
	}

	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var taken atomic.Int64
	// An interpreter's start is worth a few files.
	for range min(runtime.GOMAXPROCS(0), (len(paths)+3)/4) {
		workers.Go(func() {
			r := newReader(chooser, o)
			defer r.Close()
			for i := taken.Add(1) - 1; i < int64(len(paths)); i = taken.Add(1) - 1 {
				reading, err := r.read(ctx, paths[i])
				results[i] <- result{reading, err}
				if err != nil {
					return
				}
			}
		})
	}
	for _, next := range results {
		got := <-next
		if got.err != nil {
			return got.err
		}
		each(got.reading)
	}
	return nil
}

// maxProbes bounds the interpreters that one reader keeps, as every shebang may
// want its own.
const maxProbes = 8

// A reader reads one subject after another, keeping its probes between them.
type reader struct {
	options Options
	chooser *chooser
	limits  limits
	probes  map[string]*probe
}

func newReader(c *chooser, o Options) *reader {
	return &reader{options: o, chooser: c, limits: defaultLimits(), probes: map[string]*probe{}}
}

// Close ends its interpreters.
func (r *reader) Close() {
	for _, p := range r.probes {
		p.close()
	}
	clear(r.probes)
}

func (r *reader) read(ctx context.Context, path string) (*Reading, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c, err := content.LoadOr(path, r.options.Source)
	reading := &Reading{Path: path, Bytes: c.Size, SHA256: c.SHA256}
	if err != nil {
		reading.Refusal = content.Refusal(path, err)
		return reading, nil
	}
	s := parseShebang(c.Data)
	problems := s.launchProblems()
	s, reading.ShellPrologue = s.throughShell(c.Data)
	if reading.ShellPrologue && filepath.IsAbs(s.Program) && !shebang.Runnable(s.Program) {
		problems = append(problems, fmt.Sprintf("the interpreter %q is missing; install it, or name another", s.Program))
	}
	reading.Variables, reading.Climb = Language{}.VariablesRead(c.Data), content.Climb(c.Data)
	if s.Split {
		reading.Env, reading.ClearsEnv, reading.Folder = s.Changes, s.Clears, s.Folder
	}
	if r.chooser.named == "" && s.otherLanguage() {
		reading.Refusal = languageRefusal(s)
		return reading, nil
	}
	chosen, launch, err := r.chooser.choose(ctx, path, s)
	if err != nil {
		return nil, err
	}
	if s.Env != "" && r.chooser.named == "" && isPythonName(s.Program) && !strings.Contains(s.Program, "/") {
		reading.Searched = s.Program
	}
	reading.Launch = append(problems, launch...)

	env := probeEnv(reading.Environment(r.options.Env))
	p, err := r.probe(ctx, chosen.program, s.flags(), env)
	if errors.Is(err, errUsage) && len(s.flags()) > 0 {
		// The flags are another version's, and `python FILE` would not see them.
		reading.Launch = append(reading.Launch, fmt.Sprintf(
			"this Python does not accept the shebang's flags %q; remove those it lacks", strings.Join(s.flags(), " ")))
		p, err = r.probe(ctx, chosen.program, nil, env)
	}
	if err != nil {
		return nil, err
	}
	reading.Python = chosen.describe(p.python)
	reading.Interpreter = reading.Python

	err = examine(p, reading, c, r.options)
	if err != nil && p.subjects > 1 && ctx.Err() == nil {
		// An earlier subject may have left the interpreter in a bad way.
		p.close()
		return r.read(ctx, path)
	}
	if crashed, ok := errors.AsType[*crash](err); ok {
		reading.Refusal, err = crashRefusal(crashed), nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s with %s: %w", path, p.python.Path, err)
	}
	return reading, nil
}

func (r *reader) probe(ctx context.Context, program string, flags, env []string) (*probe, error) {
	key := fmt.Sprintf("%q %q %q", program, flags, env)
	if p := r.probes[key]; p != nil {
		if !p.ended() {
			return p, nil
		}
		p.close()
	}
	if len(r.probes) >= maxProbes {
		r.Close()
	}
	p, err := startProbe(ctx, program, flags, env, r.limits)
	if err == nil {
		r.probes[key] = p
	}
	return p, err
}

package python

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject/internal/content"
)

const nameAPython = "name a Python 2.7, or 3.6 or later, with --python or the plan's `python`"

// An interpreter is the choice made for one subject.
type interpreter struct {
	program string // what the probe runs on
	// link is the shebang's path, where that is a link in the subject's folder.
	// Legs run it. The probe does not, as the virtual environment around it came
	// with the subject, and its .pth files would run outside any sandbox.
	link string
}

// A chooser picks interpreters, asking each shim only once.
type chooser struct {
	named string   // the absolute path of the operator's choice, if any
	found sync.Map // by program, the function that returns the interpreter behind it
}

// newChooser obeys the interpreter that the options name, if they name one.
func newChooser(o Options) (c *chooser, err error) {
	c = &chooser{}
	if named := cmp.Or(o.Python, o.Interpreter); named != "" {
		c.named, err = lookUp(named)
	}
	return c, err
}

func lookUp(program string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", fmt.Errorf("no interpreter %q: %w; %s", program, content.Innermost(err), nameAPython)
	}
	return filepath.Abs(path)
}

// choose also returns a launch problem if the shebang names a shim with no
// interpreter behind it.
func (c *chooser) choose(ctx context.Context, path string, s header) (chosen interpreter, launch []string, err error) {
	if c.named != "" {
		chosen.program, err = c.behind(ctx, c.named)
		return chosen, nil, err
	}
	if chosen, ok := trustedInterpreter(s.Program, path); ok {
		if chosen.program, err = c.behind(ctx, chosen.program); err == nil {
			return chosen, nil, nil
		}
		launch = append(launch, fmt.Sprintf(
			"the shebang's interpreter %q does not start; install or select it, or write #!/usr/bin/env python3",
			s.Program,
		))
	}
	if chosen.program, err = lookUp("python3"); err == nil {
		chosen.program, err = c.behind(ctx, chosen.program)
	}
	return chosen, launch, err
}

// trustedInterpreter finds a shebang's program, unless it may have come with the
// subject: it is about to run outside any sandbox.
func trustedInterpreter(program, subject string) (interpreter, bool) {
	if !isPythonName(program) || strings.Contains(program, "/") && !filepath.IsAbs(program) {
		return interpreter{}, false
	}
	path, err := lookUp(program)
	if err != nil {
		return interpreter{}, false
	}
	if slices.ContainsFunc(filepath.SplitList(os.Getenv("PATH")), func(folder string) bool {
		return filepath.Clean(folder) == filepath.Dir(path)
	}) {
		return interpreter{program: path}, true
	}
	target := resolve(path)
	if !isPythonName(target) || inSubjectFolder(target, subject) {
		return interpreter{}, false
	}
	if inSubjectFolder(resolve(filepath.Dir(path)), subject) {
		return interpreter{program: target, link: path}, true
	}
	return interpreter{program: path}, true
}

// inSubjectFolder looks at both folders of a subject that is a link.
func inSubjectFolder(resolved, subject string) bool {
	parent, _ := filepath.Split(subject)
	for _, folder := range []string{resolve(parent + "."), filepath.Dir(resolve(subject))} {
		if sandbox.Within(resolved, folder) {
			return true
		}
	}
	return false
}

// resolve makes path absolute and follows its links, if it exists.
func resolve(path string) string {
	path = absolute(path)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return filepath.Clean(path)
}

// absolute does not clean the path, which would misread ".." after a link.
func absolute(path string) string {
	if folder, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		return folder + "/" + path
	}
	return path
}

// behind returns the interpreter that program starts: itself, unless it is a shim.
func (c *chooser) behind(ctx context.Context, program string) (string, error) {
	find, _ := c.found.LoadOrStore(program, sync.OnceValues(func() (string, error) {
		if isShim(program) {
			return askShim(ctx, program)
		}
		return program, nil
	}))
	return find.(func() (string, error))()
}

// isShim is true of a script, as pyenv and asdf install, and of a link to
// another program, as mise does.
func isShim(program string) bool {
	return !isPythonName(resolve(program)) || string(content.Head(program, 2)) == "#!"
}

// askShim runs a shim in the operator's own environment and folder, from which
// it picks a version.
func askShim(ctx context.Context, shim string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, defaultLimits().time, errors.New("it gave no answer in time"))
	defer cancel()
	cmd := exec.CommandContext(ctx, shim, "-BS", "-c", `import posix, sys; p = sys.executable; `+
		`posix.write(1, b"\0" + (p if str is bytes else p.encode(sys.getfilesystemencoding(), "surrogateescape")) + b"\0")`)
	// From 3.13, -c imports linecache, and would look in the current folder first.
	// A variable prevents that, since Python 2 would reject the flag.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "PYTHON") && !strings.HasPrefix(entry, "PYTHONHOME=")
	}), "PYTHONSAFEPATH=1")
	var stdout, stderr tail
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	exited, err := startTied(cmd)
	if err == nil {
		<-exited
		if fields := bytes.Split(stdout, []byte{0}); len(fields) == 3 && filepath.IsAbs(string(fields[1])) {
			return string(fields[1]), nil
		}
		if err = context.Cause(ctx); err == nil {
			err = errors.New(describeExit(cmd, stderr))
		}
	}
	return "", fmt.Errorf("%s does not start a Python (%w); %s", shim, content.Innermost(err), nameAPython)
}

// probeEnv keeps what bears on compiling. A list of what to drop would never be
// complete: PYTHONPATH, PYTHONUSERBASE, LD_PRELOAD and GCONV_PATH all load code.
func probeEnv(leg []string) []string {
	env := []string{} // not nil, which would inherit everything
	for _, entry := range leg {
		name, value, _ := strings.Cut(entry, "=")
		switch name {
		case "LANG", "LC_ALL", "LC_CTYPE", "PYTHONCOERCECLOCALE", "PYTHONINTMAXSTRDIGITS",
			"PYTHONNOUSERSITE", "PYTHONOLDPARSER", "PYTHONOPTIMIZE", "PYTHONUTF8":
			env = append(env, entry)
		case "PYTHONWARNINGS":
			if harmlessWarningFilter(value) {
				env = append(env, entry)
			}
		case "HOME", "PYTHONHOME", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH":
			// These say where code is, so they count only as the operator set them.
			if value == os.Getenv(name) {
				env = append(env, entry)
			}
		}
	}
	return env
}

// describe returns the Python that legs will run, given the one that was probed.
func (i interpreter) describe(probed Python) Python {
	probed.Flags, probed.Library = slices.Clone(probed.Flags), slices.Clone(probed.Library)
	if i.link == "" {
		return probed
	}
	probed.Path = i.link
	release := probed.Version[:strings.LastIndex(probed.Version, ".")]
	packages := filepath.Join(i.link, "../../lib/python"+release, "site-packages")
	if _, err := os.Stat(packages); err == nil {
		probed.Library = append(probed.Library, packages)
	}
	return probed
}

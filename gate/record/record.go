package record

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/vocabulary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// Options say what to record. Of gate.Options, those that say what to run and how count.
type Options struct {
	gate.Options
	// Leg names the new leg. If it is set, the plan may exist already.
	Leg string
	// User names the account to run as, which needs root.
	User string
	// HandshakeOnly says that the script means to send nothing on a TLS connection, as when it looks at the certificate.
	HandshakeOnly bool
	// Sent, if it is set, is told of each real request that could have changed something, whether or not the leg is saved.
	Sent func(request string)
	// Confirm is given sentences that say what will be real. If it returns an error, nothing is run. It must not be nil.
	Confirm func(terms []string) error
}

// Recording is a leg that Record saved.
type Recording struct {
	Plan, Leg string
	Samples   string // the folder, or "" if the leg needs none
	Notes     []string
	Replaced  []string // what stands for each secret
}

const defaultRecordedLeg = "recorded"

// Record runs a script once for real, and saves its inputs and outputs as a leg of a plan: at o.Plan, or else in the
// current folder. It overwrites nothing. The verdict is that of the saved leg in an ordinary sandbox. If there is no
// Recording, nothing was saved, and the verdict is that of the real run, or else a refusal or an error.
func Record(ctx context.Context, o Options) (*Recording, *verdict.Verdict) {
	r := &recorder{Options: o, name: cmp.Or(o.Leg, defaultRecordedLeg)}
	if err := r.prepare(); err != nil {
		return nil, verdict.Failure(err)
	}
	if err := o.Confirm(r.terms()); err != nil {
		return nil, verdict.Failure(err)
	}
	seen, observed := r.runForReal(ctx)
	if seen.Result == nil {
		return nil, observed
	}
	recorded := Recorded{
		Observation: seen, Name: r.name, Env: r.env, Passed: r.passed, Source: r.source, NewPlan: r.old == nil,
		HandshakeOnly: r.HandshakeOnly,
	}
	if o.Sent != nil {
		for _, request := range UnsafeRequests(recorded) {
			o.Sent(request)
		}
	}
	if err := r.requireRights(seen.Result); err != nil {
		return nil, verdict.Failure(err)
	}
	if observed.Error != nil || !IsHealthy(seen) {
		// It was to give the expectations, so their lack is no part of what went wrong.
		observed.Legs[0].Checks = slices.DeleteFunc(observed.Legs[0].Checks, func(c verdict.Check) bool {
			return c.ID == "data" && c.Status == verdict.StatusWarn
		})
		return nil, observed
	}
	saved, judged, err := r.save(ctx, recorded)
	if err != nil {
		return nil, verdict.Failure(err)
	}
	return saved, judged
}

// recorder holds one call of Record.
type recorder struct {
	Options
	name      string
	path, dir string     // of the plan, absolute
	account   *user.User // nil unless one is named
	old       *plan.Plan // nil if there is none yet
	oldText   string
	source    []byte
	env       map[string]string // what the script gets beyond a leg's own variables and the old plan's
	passed    []string          // the names of those that are the operator's
}

// prepare finds every reason not to save the leg before the script is run, since it is run only once.
func (r *recorder) prepare() (err error) {
	if r.Isolation == spec.None {
		return errors.New("with no isolation the script would write the host's files; leave out --isolation")
	}
	if err := r.findAccount(); err != nil {
		return err
	}
	if r.name != filepath.Base(r.name) || r.name[0] == '.' || quote.Visible(r.name) != r.name {
		return fmt.Errorf(
			"--leg %s cannot be the name of a folder of samples; use letters, digits and -",
			quote.Text(r.name),
		)
	}
	if r.path, err = filepath.Abs(cmp.Or(r.Plan, plan.DefaultName)); err != nil {
		return err
	}
	r.dir = sandbox.Resolve(filepath.Dir(r.path))
	r.path = filepath.Join(r.dir, filepath.Base(r.path))
	if err := unix.Access(r.dir, unix.W_OK); err != nil {
		return fmt.Errorf("cannot write in %s: %w; name another place with --plan", r.dir, err)
	}
	if _, err := os.Lstat(r.path); err == nil {
		if err := r.loadOld(); err != nil {
			return err
		}
	}
	if err := files.ClearStaging(r.samplesFolder()); err != nil {
		return fmt.Errorf("%w; name another leg with --leg", err)
	}
	r.source = subject.Source(r.Subject)
	r.chooseVariables()
	return nil
}

func (r *recorder) samplesFolder() string { return filepath.Join(r.dir, SampleFolder(r.name)) }

func (r *recorder) loadOld() (err error) {
	if r.Leg == "" {
		return fmt.Errorf("%s is there already, and is left as it is; --leg NAME adds a leg to it, and --plan names "+
			"another file", r.path)
	}
	if r.old, err = plan.Load(r.path, vocabulary.All()); err != nil {
		return err
	}
	if len(r.old.Extends) > 0 && slices.ContainsFunc(r.old.Legs, func(leg plan.Leg) bool { return leg.Name == r.name }) {
		return fmt.Errorf("the plan, or a file that it extends, has a leg %q already; name another with --leg", r.name)
	}
	text, err := os.ReadFile(r.path)
	r.oldText = string(text)
	if err != nil {
		return err
	}
	if _, err := plan.Parse(r.path, r.planText("\n[[leg]]\nname = "+quote.TOML(r.name)+"\n"), vocabulary.All()); err != nil {
		return fmt.Errorf("a [[leg]] cannot be added to the plan, which is left as it is: %w", err)
	}
	return nil
}

// planText returns the whole plan, with the text of the new leg.
func (r *recorder) planText(leg string) string {
	if r.old == nil {
		return leg
	}
	// The top-level keys of a plan with no legs are a leg, but only for as long as there is no other.
	with, err := plan.Parse(r.path, Append(r.oldText, "\n[[leg]]\nname = "+quote.TOML(r.name)+"\n"), vocabulary.All())
	if first := r.old.Legs[0]; err == nil && len(with.Legs) == 1 && len(first.Outputs) > 0 {
		leg = "\n[[leg]]\nname = " + quote.TOML(first.Name) + "\n" + leg
	}
	return Append(r.oldText, leg)
}

// legsOwn are the variables that a leg gets from the gate, or that only describe the operator's session.
var legsOwn = strings.Fields(
	`HOME USER LOGNAME LANG LANGUAGE LC_ALL PATH PWD OLDPWD SHELL SHLVL TERM TMPDIR TZ COLUMNS LINES
	HOSTNAME IFS MAIL DISPLAY EDITOR PAGER CI _`,
)

// chooseVariables passes on those of the operator's that the script mentions, as a run by hand would have them.
func (r *recorder) chooseVariables() {
	r.env = environment.AgentVariables(r.source)
	words := map[string]bool{}
	for word := range bytes.FieldsFuncSeq(r.source, func(c rune) bool {
		return c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c) && c != '_'
	}) {
		words[string(word)] = true
	}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if (words[name] || name == "PERL5LIB" || name == "PYTHONPATH") && !slices.Contains(legsOwn, name) &&
			utf8.ValidString(value) {
			r.env[name], r.passed = value, append(r.passed, name)
		}
	}
	slices.Sort(r.passed)
	r.env["TZ"] = cmp.Or(os.Getenv("TZ"), hostZone())
}

// hostZone returns the host's time zone as a rule that needs no tzdata. RFC 8536 puts that on the last line of the file.
func hostZone() string {
	text, _ := os.ReadFile("/etc/localtime")
	text = bytes.TrimSuffix(text, []byte("\n"))
	if rule := text[bytes.LastIndexByte(text, '\n')+1:]; len(rule) > 0 && quote.Visible(string(rule)) == string(rule) {
		return string(rule)
	}
	return "UTC0"
}

func (r *recorder) terms() []string {
	terms := []string{
		fmt.Sprintf("%s will run once, for real, as %s.", r.Subject, cmp.Or(r.account, files.Operator()).Username),
		"Real: the programs that it starts, its privileges, its locks, the devices, the sockets and the network. What it sends is sent.",
		"Not real: its writes to files, which are redirected and thrown away.",
	}
	if os.Geteuid() != 0 {
		terms = append(terms, "A setuid program, such as sudo, gains no rights. If the script needs one, record as root, with --user.")
	}
	if len(r.passed) > 0 {
		terms = append(terms, "It gets these variables of yours: "+strings.Join(r.passed, ", ")+".")
	}
	return append(terms, fmt.Sprintf("What it reads and prints is saved in %s and %s, with made-up values in place of "+
		"its secrets.", r.path, r.samplesFolder()))
}

// runForReal tries the levels that can redirect any write first. One that this host lacks fails before the script runs.
func (r *recorder) runForReal(ctx context.Context) (seen Observation, observed *verdict.Verdict) {
	levels := []spec.Level{r.Isolation}
	if r.account != nil {
		levels = []spec.Level{spec.Full}
	} else if r.Isolation == "" || r.Isolation == spec.Auto {
		levels = []spec.Level{spec.Full, spec.Landlock, spec.User}
	}
	p, err := r.realPlan()
	if err != nil {
		return seen, verdict.Failure(err)
	}
	for _, level := range levels {
		s := gate.NewSession(level, 1)
		var all *gate.Observation
		seen, all = observe(ctx, s, p, gate.Options{Timeout: r.Timeout, Debug: r.Debug}, experiment.Record{})
		s.Close()
		observed = all.Verdict
		if _, lacking := errors.AsType[*spec.UnavailableError](all.Err); !lacking {
			break
		}
	}
	return seen, observed
}

// realPlan returns the plan of the real run, which has no file.
func (r *recorder) realPlan() (*plan.Plan, error) {
	o := r.runOptions()
	o.Args, o.Timeout = r.Args, r.Timeout
	if r.old != nil && o.Python+o.Interpreter == "" {
		o.Python, o.Interpreter = r.old.Python, r.old.Interpreter
	}
	p, err := o.Apply(plan.Empty(r.dir))
	if err != nil {
		return nil, err
	}
	leg := p.Legs[0]
	leg.Network, leg.Env, leg.User = "host", map[string]string{}, r.account
	if r.old != nil {
		for name, value := range r.old.Defaults.Env {
			leg.Env[name] = value
			if !slices.Contains(r.passed, name) {
				delete(r.env, name)
			}
		}
	}
	maps.Copy(leg.Env, r.env)
	leg.Env["PATH"] = strings.TrimPrefix(os.Getenv("PATH")+":"+plan.DefaultPath, ":")
	leg.Given = lackingStateFolders(r.env)
	return p.WithLegs(leg), nil
}

func (r *recorder) runOptions() gate.Options {
	return gate.Options{
		Subject: r.Subject, Plan: r.path, Python: r.Python, Interpreter: r.Interpreter, Live: r.Live, Debug: r.Debug,
	}
}

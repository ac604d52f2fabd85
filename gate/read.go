package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/runner"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// readScripts reads the subject on each interpreter, and the baseline. It stops at a refusal.
func (r *run) readScripts(ctx context.Context) (_ *runner.Runner, err error) {
	jobRunner := runner.New(r.plan, r.secrets)
	jobRunner.Edits = r.edits
	if jobRunner.Subject, err = r.readSubject(ctx); err != nil || r.verdict.Refusal != nil {
		return nil, err
	}
	if jobRunner.Others, err = r.readOnOtherPythons(ctx); err != nil || r.verdict.Refusal != nil {
		return nil, err
	}
	compared := lists.Map(r.plan.Legs, func(leg plan.Leg) string { return leg.RecordedFrom })
	if r.kept != nil {
		compared = append(compared, r.kept.Digests...)
	}
	jobRunner.Kept, r.unchanged = r.kept, r.equalsKept()
	if !r.unchanged {
		if jobRunner.Baseline, err = readBaseline(ctx, r.plan); err != nil {
			return nil, err
		}
	}
	if old := jobRunner.Baseline; old != nil {
		old.Place = r.placeOfBaseline()
		compared = append(compared, old.Reading.SHA256)
	}
	for name, other := range jobRunner.Others {
		other.Place = r.place
		jobRunner.Others[name] = other
	}
	slices.Sort(compared)
	r.verdict.Subject.ComparedWith = slices.DeleteFunc(slices.Compact(compared), func(digest string) bool { return digest == "" })
	err = requireOwnCode(r.plan, jobRunner.Subject, jobRunner.Baseline)
	for _, other := range jobRunner.Others {
		err = cmp.Or(err, requireOwnCode(r.plan, other, nil))
	}
	return jobRunner, err
}

// readSubject asks the interpreter about the subject, and refuses it if the answer or the plan says so.
func (r *run) readSubject(ctx context.Context) (script evidence.Script, err error) {
	defer r.log.Timed("reading the subject")()
	p, v, language := r.plan, r.verdict, r.plan.Language
	o := p.ReadOptions()
	o.Strings = r.observed != nil && r.fixture.Source == nil
	o.Markers, o.Source = p.Markers, r.fixture.Source
	o.Spares = &r.session.spares
	reading, err := language.Read(ctx, p.Subject, o)
	if err != nil {
		return script, err
	}
	r.reading = reading
	v.Subject.Bytes, v.Subject.SHA256, v.Subject.Encoding = reading.Bytes, reading.SHA256, reading.Encoding
	if program := reading.Interpreter; program.Path != "" {
		v.Interpreter = &verdict.Interpreter{
			Path: p.Show(program.Path), Version: program.Version, Language: language.Traits().Name,
		}
		r.log.Printf("interpreter: %s %s, with flags %q", program.Path, program.Version, program.Flags)
	}
	if python := reading.Python; python.Path != "" {
		v.Python = &verdict.Python{Path: p.Show(python.Path), Version: python.Version}
	}
	r.notProven(language.Caveats(reading)...)

	refusal := reading.Refusal
	pinned := p.Pinned != "" && (r.fixture.Source == nil || r.fixture.Pinned)
	if pinned && reading.SHA256 != p.Pinned && (refusal == nil || refusal.Code == "marker") {
		refusal = &lang.Refusal{
			Code: "digest", Reason: fmt.Sprintf("its sha256 is %s, and the plan pins %s", reading.SHA256, p.Pinned),
			Hint: "if this is the script that you mean to gate, put its digest in the plan's `sha256`",
		}
	}
	if refusal != nil {
		if len(p.Pythons) > 0 && refusal == reading.Refusal {
			refusal.Reason = "on " + p.Pythons[0].Name + ": " + refusal.Reason
			if own, _ := subject.Choose(p.Subject, lang.Options{}); own.Traits().Name != language.Traits().Name {
				refusal.Hint = "it looks like " + own.Traits().Name + ", and `pythons` says that it is Python; " +
					"set `interpreter` in its own plan, which replaces the `pythons` of a file that it extends"
			}
		}
		r.refuse(*refusal)
		if _, shown := subject.Choose(p.Subject, o); !shown && refusal.Code == "syntax" {
			v.Refusal.Hint += "; if it is not Python, give it a shebang, or name its interpreter with --interpreter"
		}
	} else {
		r.addChecks(p.Defaults.Severity, lists.Map(reading.Launch, check.Launch)...)
	}
	r.place = r.placeOfSubject()
	return evidence.Script{Language: language, Reading: reading, Source: r.fixture.Source, Place: r.place}, nil
}

// readOnOtherPythons refuses the subject if any of `pythons` would not start it.
func (r *run) readOnOtherPythons(ctx context.Context) (map[string]evidence.Script, error) {
	p, others := r.plan, map[string]evidence.Script{}
	for i, python := range p.Pythons {
		reading := r.reading
		if i > 0 {
			o := p.ReadOptions()
			o.Python, o.Source, o.Spares = python.Program, r.fixture.Source, &r.session.spares
			var err error
			if reading, err = p.Language.Read(ctx, p.Subject, o); err != nil {
				return nil, err
			}
			others[python.Name] = evidence.Script{Language: p.Language, Reading: reading, Source: r.fixture.Source}
		}
		r.verdict.Pythons = append(r.verdict.Pythons,
			verdict.Python{Path: p.Show(reading.Python.Path), Version: reading.Python.Version})
		if refusal := reading.Refusal; refusal != nil {
			refusal.Reason = "on " + python.Name + ": " + refusal.Reason
			r.refuse(*refusal)
			break
		}
	}
	return others, nil
}

// compileSubject does the part of the reading that needs a sandbox.
func (r *run) compileSubject(ctx context.Context, jobRunner *runner.Runner) error {
	refusal, findings, err := jobRunner.Compile(ctx, r.jobs)
	r.findings.Add(findings)
	if refusal != nil {
		r.refuse(*refusal)
	}
	return err
}

func (r *run) refuse(refusal lang.Refusal) {
	r.verdict.Refusal = &verdict.Refusal{
		Code: refusal.Code, Message: quote.Valid(r.verdict.Subject.Path + ": " + refusal.Reason),
		Hint: quote.Valid(refusal.Hint),
	}
	r.log.Printf("refused: %s", refusal.Code)
}

// readBaseline returns nil if the plan has no baseline. The baseline keeps its own interpreter if it is in another
// language than the subject, or if the subject's will not start it.
func readBaseline(ctx context.Context, p *plan.Plan) (*evidence.Script, error) {
	if p.Baseline == "" {
		return nil, nil
	}
	language, shown := subject.Choose(p.Baseline, lang.Options{})
	if !shown && p.Interpreter != "" {
		language = p.Language
	}
	script, choices := &evidence.Script{Language: language}, []lang.Options{{Env: p.Defaults.Environment(language)}}
	if p.Python+p.Interpreter != "" && language == p.Language && (!shown || language.Traits().Name != "other") {
		choices = slices.Insert(choices, 0, p.ReadOptions())
	}
	for _, o := range choices {
		reading, err := language.Read(ctx, p.Baseline, o)
		if err != nil {
			reading = &lang.Reading{Path: p.Baseline, Refusal: &lang.Refusal{Reason: err.Error()}}
		}
		script.Reading = reading
		if reading.Refusal == nil {
			break
		}
	}
	return script, ctx.Err()
}

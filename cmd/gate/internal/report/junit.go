package report

import (
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/gate/gate/gate/verdict"
)

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Host  string      `xml:"hostname,attr,omitempty"`
	Time  string      `xml:"time,attr,omitempty"`
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitTrouble `xml:"failure"`
	Error   *junitTrouble `xml:"error"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitTrouble struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	// As chardata, since cdata would let an ESC through.
	Text string `xml:",chardata"`
}

// NoPlanCase is the one test case of a report on no verdict.
const NoPlanCase = "no plan needed to run"

// JUnit renders verdicts, a test suite for each. What is unknown is an error,
// not a skip, so that no CI shows an inconclusive run as green.
func JUnit(verdicts ...*verdict.Verdict) ([]byte, error) {
	var suites []junitSuite
	for _, v := range verdicts {
		suite := junitSuite{Name: v.Subject.Path}
		if v.Run != nil {
			suite.Host, suite.Time = Safe(v.Run.Host), fmt.Sprintf("%.3f", float64(v.Run.MS)/1000)
		}
		start := junitCase{Name: "the subject is admitted"}
		if v.Error != nil {
			start.Error = &junitTrouble{Message: v.Error.Message, Type: "error"}
		} else if v.Refusal != nil {
			start.Failure = &junitTrouble{v.Refusal.Message, v.Refusal.Code, v.Refusal.Hint}
		}
		suite.Cases = append(suite.Cases, start)
		for _, leg := range v.Legs {
			suite.Cases = append(suite.Cases, checksCase(leg.Name, leg.Checks))
		}
		if len(v.Checks) > 0 {
			suite.Cases = append(suite.Cases, checksCase("the run as a whole", v.Checks))
		}
		if v.Verdict == verdict.Inconclusive && v.Counts.Unknown == 0 {
			suite.Cases = append(suite.Cases, junitCase{
				Name:  "the verdict",
				Error: &junitTrouble{Message: "evidence is missing", Type: "inconclusive"},
			})
		}
		suites = append(suites, suite)
	}
	if len(suites) == 0 {
		// Jenkins takes a report with no test case for a broken one.
		suites = []junitSuite{{Name: "gate test", Cases: []junitCase{{Name: NoPlanCase}}}}
	}
	return encodeJUnit(suites)
}

func checksCase(name string, checks []verdict.Check) junitCase {
	c := junitCase{Name: name}
	var lines []string
	for _, check := range checks {
		if check.Status == verdict.StatusPass {
			continue
		}
		lines = append(lines, fmt.Sprintf("[%s] %s", check.Status, describe(check)))
		if check.Hint != "" {
			lines = append(lines, "hint: "+check.Hint)
		}
		switch trouble := (&junitTrouble{Message: headline(describe(check)), Type: check.ID}); {
		case check.Status == verdict.StatusFail && c.Failure == nil:
			c.Failure, c.Error = trouble, nil
		case check.Status != verdict.StatusWarn && c.Failure == nil && c.Error == nil:
			c.Error = trouble
		}
	}
	switch text := strings.Join(lines, "\n"); {
	case c.Failure != nil:
		c.Failure.Text = text
	case c.Error != nil:
		c.Error.Text = text
	default:
		c.Output = text
	}
	return c
}

// encodeJUnit counts the cases, and makes all their text safe.
func encodeJUnit(suites []junitSuite) ([]byte, error) {
	all := junitSuites{Suites: suites}
	for i := range suites {
		suite := &suites[i]
		suite.Name = Safe(suite.Name)
		for j := range suite.Cases {
			c := &suite.Cases[j]
			c.Name, c.Class, c.Output = Safe(c.Name), suite.Name, safeLines(c.Output)
			for _, trouble := range []*junitTrouble{c.Failure, c.Error} {
				if trouble != nil {
					*trouble = junitTrouble{Safe(trouble.Message), Safe(trouble.Type), safeLines(trouble.Text)}
				}
			}
			suite.add(c)
			all.add(c)
		}
	}
	body, err := xml.MarshalIndent(all, "", "  ")
	return []byte(xml.Header + string(body) + "\n"), err
}

func (counts *junitCounts) add(c *junitCase) {
	counts.Tests++
	if c.Failure != nil {
		counts.Failures++
	}
	if c.Error != nil {
		counts.Errors++
	}
}

func safeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Safe(line)
	}
	return strings.Join(lines, "\n")
}

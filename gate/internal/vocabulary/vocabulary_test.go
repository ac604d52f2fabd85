package vocabulary

import (
	"strings"
	"testing"

	"github.com/gate/gate/gate/plan"
)

func TestKeysThatWouldDoNothingAreRefused(t *testing.T) {
	for _, c := range []struct {
		output plan.Output
		says   string
	}{
		{plan.Output{Kind: plan.Stdout, Format: "json", Columns: []string{"a"}}, "columns needs"},
		{plan.Output{Kind: plan.Stdout, Format: "sqlite"}, "is for a file"},
		{plan.Output{Kind: plan.Stdout, Format: "json", Textfile: true}, "textfile needs"},
		{plan.Output{Kind: plan.Stdout, Format: "text", Varies: []string{"a"}}, "varies needs"},
		{plan.Output{Kind: plan.Stdout, Format: "json", SameAs: "a", Golden: "a"}, "keep one"},
		{plan.Output{Kind: plan.Stdout, Format: "csv", Columns: []string{"a"}}, ""},
	} {
		err := All().CheckOutput(c.output)
		if (err == nil) != (c.says == "") || err != nil && !strings.Contains(err.Error(), c.says) {
			t.Errorf("%+v: got %v", c.output, err)
		}
	}
}

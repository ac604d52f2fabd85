package adopt

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/subject"
)

// A receipt is an in-toto Statement v1 with the test-result predicate. What
// those leave no field for goes in annotations, so any in-toto reader takes it.
const (
	statementType  = "https://in-toto.io/Statement/v1"
	testResultType = "https://in-toto.io/attestation/test-result/v0.1"
	receiptSchema  = "gate.receipt/1"
)

type receiptStatement struct {
	Type          string            `json:"_type"`
	Subject       []receiptResource `json:"subject"`
	PredicateType string            `json:"predicateType"`
	Predicate     receiptPredicate  `json:"predicate"`
}

type receiptPredicate struct {
	Result        string            `json:"result"`
	Configuration []receiptResource `json:"configuration"`
	PassedTests   []string          `json:"passedTests"`
	WarnedTests   []string          `json:"warnedTests"`
	FailedTests   []string          `json:"failedTests"`
}

// receiptResource is in-toto's ResourceDescriptor.
type receiptResource struct {
	Name        string            `json:"name"`
	Digest      map[string]string `json:"digest"`
	Annotations map[string]any    `json:"annotations,omitempty"`
}

func newReceiptResource(name, digest string, annotations map[string]any) receiptResource {
	return receiptResource{name, map[string]string{"sha256": digest}, annotations}
}

var ownDigest = sync.OnceValues(func() (digest string, err error) {
	binary, err := runningBinary()
	if err == nil {
		_, digest, err = subject.Digest(binary)
	}
	if err != nil {
		return "", fmt.Errorf("cannot hash the gate's own binary, %s, for the receipt: %w; make it readable", binary,
			files.Cause(err))
	}
	return digest, nil
})

// encodeReceipt returns the receipt for an adoption. It takes the verdict both parsed and as the bytes that are saved.
func encodeReceipt(v *verdict.Verdict, kept []byte, dest string, entry adoptionEntry, forced []Stop) ([]byte, error) {
	gateDigest, err := ownDigest()
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	receipt := newReceipt(v, fmt.Sprintf("%x", sha256.Sum256(kept)), gateDigest, verdict.ThisBuild(), quote.Valid(host),
		dest, entry)
	if len(forced) > 0 {
		receipt.Predicate.Result = "WARNED"
		receipt.Subject[0].Annotations["forced"] = lists.Map(forced, func(stop Stop) Stop {
			return Stop{stop.Cause, quote.Valid(stop.Message)}
		})
	}
	return files.EncodeJSON(receipt)
}

func newReceipt(v *verdict.Verdict, verdictDigest, gateDigest string, build verdict.Build, host, dest string,
	entry adoptionEntry) receiptStatement {
	subjects := []receiptResource{newReceiptResource(census.EscapePath(dest), entry.New.SHA256, map[string]any{
		"schema": receiptSchema, "adoptedAt": entry.At, "host": host, "bytes": entry.New.Bytes, "replaced": entry.Old,
	})}
	for _, module := range v.Subject.Imports {
		subjects = append(subjects, newReceiptResource(module.Beside, module.SHA256, nil))
	}
	configuration := []receiptResource{
		newReceiptResource("gate", gateDigest, map[string]any{"version": build.Version, "build": build.Build}),
	}
	if v.Plan != nil {
		configuration = append(configuration,
			newReceiptResource("plan", v.Plan.SHA256, map[string]any{"path": v.Plan.Path}))
	}
	annotations := map[string]any{
		"path": entry.file(verdictSuffix), "gate": v.Gate, "python": v.Python, "isolation": v.Isolation,
		"notProven": append([]string{}, v.NotProven...),
	}
	if v.Python == nil {
		annotations["interpreter"] = v.Interpreter
	}
	configuration = append(configuration, newReceiptResource("verdict", verdictDigest, annotations))
	predicate := receiptPredicate{"PASSED", configuration, []string{}, []string{}, []string{}}
	predicate.list("", v.Checks)
	for _, leg := range v.Legs {
		predicate.list(leg.Name+": ", leg.Checks)
	}
	return receiptStatement{statementType, subjects, testResultType, predicate}
}

// list names each check once. One that both passed and warned, as two asserts may, has warned.
func (p *receiptPredicate) list(prefix string, checks []verdict.Check) {
	var names []string
	warned := map[string]bool{}
	for _, c := range checks {
		name := prefix + checkName(c)
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		warned[name] = warned[name] || c.Status == verdict.StatusWarn
	}
	for _, name := range names {
		if warned[name] {
			p.Result, p.WarnedTests = "WARNED", append(p.WarnedTests, name)
		} else {
			p.PassedTests = append(p.PassedTests, name)
		}
	}
}

func checkName(c verdict.Check) string {
	if c.On == "" {
		return c.ID
	}
	return c.ID + " on " + c.On
}

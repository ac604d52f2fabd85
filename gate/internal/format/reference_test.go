package format

import (
	"encoding/csv"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

func FuzzCSVScannerAgreesWithEncodingCSV(f *testing.F) {
	for _, seed := range []string{"a,b\r\n\n1,\"x\"\"\r\ny\"\n,\r", "a\"b", "\"a\"b", "\"a", "a\r,\"\"\r", "\r\n\r"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		reader := csv.NewReader(strings.NewReader(text))
		reader.FieldsPerRecord = -1
		want, wantErr := reader.ReadAll()

		var got [][]string
		var err error
		for scanner := (csvScanner{rest: text}); err == nil && scanner.nextRecord(); {
			var record []string
			err = scanner.readRecord(func(field string) error {
				record = append(record, field)
				return nil
			})
			got = append(got, record)
		}
		if errors.Is(err, errDoubleCR) {
			return
		}
		if (err == nil) != (wantErr == nil) || err == nil && fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
			t.Errorf("%q:\n got %q, %v\nwant %q, %v", text, got, err, want, wantErr)
		}
	})
}

func FuzzPrometheusPassesOnlyWhatExpfmtReads(f *testing.F) {
	for _, cases := range textfileCases {
		for _, seed := range cases {
			f.Add(seed)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Parse("prometheus", []byte(text), Options{}); err != nil || blank(strings.TrimPrefix(text, bom)) {
			return
		}
		parser := expfmt.NewTextParser(model.UTF8Validation)
		if _, err := parser.TextToMetricFamilies(strings.NewReader(text)); err != nil {
			t.Errorf("%q passes, but expfmt says: %v", text, err)
		}
	})
}

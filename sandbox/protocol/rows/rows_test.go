package rows

import (
	"bytes"
	"encoding/csv"
	"reflect"
	"testing"

	"github.com/gate/gate/sandbox/spec"
)

func TestAValueSurvivesCSVAndJSON(t *testing.T) {
	columns := []spec.Column{{Name: "a", Type: "text"}}
	for _, value := range [][]byte{nil, {}, []byte(`\N`), []byte(`\x41`), []byte("a,\"b\"\r\n"), []byte(" é\n\t"),
		{0, 0xff}, []byte("07")} {
		cells := [][]string{{Spell(value)}}
		table, _ := csv.NewReader(bytes.NewReader(CSV([]string{"a"}, cells))).ReadAll()
		back, err := FromJSON(columns, JSON(columns, table[1:], false))
		if err != nil || len(back) != 1 || !reflect.DeepEqual(Value(back[0][0]), value) {
			t.Errorf("%q came back as %q, with %v", value, back, err)
		}
	}
}

func TestAnEditMustFitTheColumns(t *testing.T) {
	columns := []spec.Column{{Name: "n", Type: "tinyint unsigned not null"}, {Name: "f", Type: "double"}}
	for data, fits := range map[string]bool{
		`{"n":255,"f":null}`: true, `[]`: true, `[{"x":0,"y":1e3}]`: true,
		`{"n":256,"f":1}`: false, `{"n":-1,"f":1}`: false, `{"n":null,"f":1}`: false, `{"n":1,"f":"N/A"}`: false,
		`{"n":1}`: false, `{"n":1,"f":1,"g":1}`: false,
	} {
		if _, err := FromJSON(columns, []byte(data)); (err == nil) != fits {
			t.Errorf("%s: got %v", data, err)
		}
	}
}

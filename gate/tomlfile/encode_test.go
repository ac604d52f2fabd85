package tomlfile

import (
	"io/fs"
	"strings"
	"testing"
	"time"
)

type encodedItem struct {
	Comments
	Name string `toml:",name"`
	Size *int   `toml:"size"`
}

type encodedTable struct {
	Comments
	Inner   *encodedTable     `toml:"inner,table"`
	Each    []*encodedTable   `toml:"each,table"`
	Named   []encodedItem     `toml:"named,table"`
	Section []encodedItem     `toml:"section,section"`
	Text    string            `toml:"text" comment:"usual"`
	List    []string          `toml:"list"`
	Env     map[string]string `toml:"env,dotted"`
	Age     time.Duration     `toml:"age"`
	Mode    fs.FileMode       `toml:"mode"`
	At      time.Time         `toml:"at"`
	Hidden  int
}

func TestEncode(t *testing.T) {
	long, zero := strings.Repeat("x", 60), []encodedItem{{Name: "a.b", Size: new(0)}}
	for _, c := range []struct {
		table encodedTable
		want  string
	}{
		{encodedTable{Hidden: 1}, ""},
		{encodedTable{List: []string{}}, "list = []\n"},
		{encodedTable{Text: "a\"\n\x00"}, `text = "a\"\n\u0000"  # usual` + "\n"},
		{encodedTable{List: []string{long, long}}, "list = [\n  \"" + long + "\",\n  \"" + long + "\",\n]\n"},
		{encodedTable{Env: map[string]string{"B": "", "a.b": "1"}}, "env.\"a.b\" = \"1\"\nenv.B = \"\"\n"},
		{
			encodedTable{Age: time.Minute, Mode: 0o640, At: time.Unix(60, 0).In(time.FixedZone("", 3600))},
			"age = \"1m0s\"\nmode = \"0640\"\nat = \"1970-01-01T00:01:00Z\"\n",
		},
		{
			encodedTable{List: []string{}, Each: []*encodedTable{{Inner: &encodedTable{}, Named: zero, Section: zero},
				{}}},
			"list = []\n\n[[each]]\n\n[each.inner]\n\n[each.named.\"a.b\"]\nsize = 0\n\n" +
				"[each.section]\n\"a.b\" = { size = 0 }\n\n[[each]]\n",
		},
		{
			encodedTable{Inner: &encodedTable{Text: "x", Comments: Comments{
				Above: []string{"a\nb = 1"}, Beside: map[string]string{"": "c", "text": "d"}, Below: []string{"e"},
				End: []string{"f"}, Disabled: true,
			}}},
			"\n# a\n# b = 1\n# [inner]  # c\n# text = \"x\"  # d\n# e\n\n# f\n",
		},
	} {
		if got := Encode(c.table); got != c.want || CheckSyntax([]byte(got)) != nil {
			t.Errorf("got\n%s\nwant\n%s", got, c.want)
		}
	}
}

func TestACommentCannotAddAKey(t *testing.T) {
	hostile := "x\nkey = 1\rkey = 2\x00\xff"
	text := Encode(encodedTable{Text: "x", Comments: Comments{Above: []string{hostile},
		Beside: map[string]string{"text": hostile}}})
	if file, err := Parse("", []byte(text), 1); err != nil || file.Root.Get("key").Present() {
		t.Errorf("%v in\n%s", err, text)
	}
}

package python

import (
	"archive/zip"
	"bytes"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestPrologue(t *testing.T) {
	onEveryPython(t, func(t *testing.T, p Python) {
		// The bar marks the offset.
		for _, marked := range []string{
			"|",
			"|x = 1\n'not a docstring'\n",
			bom + "|x = 1",
			bom + "#!/usr/bin/python\n|x = 1\n",
			"#!/usr/bin/python|",
			"\n# coding: latin-1\n|x = '\xe9'\n",
			"'''a\r\n\r\nb'''\r\n|@id\r\nclass C: pass\r\n",
			"#!/usr/bin/python\r'doc'\r|x = 1\r",
			"('a'\n 'b'\n)\n|x = 1\n",
			"'doc'\n# remark\nfrom __future__ import (\n division,\n)\nfrom __future__ import \\\n " +
				"generators\n|import os\n",
			"'doc'; from __future__ import division|",
		} {
			want := strings.Index(marked, "|")
			got, err := Prologue(t.Context(), []byte(strings.Replace(marked, "|", "", 1)), p)
			if got != want || err != nil {
				t.Errorf("%q: got %d, %v; want %d", marked, got, err, want)
			}
		}
		_, err := Prologue(t.Context(), []byte("'doc'; x = 1\ny = 2\n"), p)
		wantError(t, err, "shares a line")
		_, err = Prologue(t.Context(), []byte("x = = 1\n"), p)
		wantError(t, err, "SyntaxError")
	})
}

func TestRecode(t *testing.T) {
	onEveryPython(t, func(t *testing.T, p Python) {
		output := func(source []byte) string {
			out, err := exec.Command(p.Path, "-S",
				write(t, filepath.Join(t.TempDir(), "a.py"), string(source))).CombinedOutput()
			must(t, err)
			return string(out)
		}
		for _, source := range []string{
			"",
			"#!/usr/bin/python",
			"#!/usr/bin/python\r\nprint(1)\r\n",
			bom + "#!/usr/bin/python\nprint([ord(c) for c in u'é✓😀'])  # —",
			"# -*- coding: utf-8 -*-\nprint([ord(c) for c in 'é'])\n",
			"\n# coding: cp1252\nprint(ord(u'\x80'))\n",
		} {
			want := output([]byte(source))
			for codec, encoding := range map[string]string{"utf-8-sig": "utf-8-sig", "latin-1": "iso-8859-1"} {
				got, err := Recode(t.Context(), []byte(source), p, codec)
				if err != nil {
					t.Errorf("%q as %s: %v", source, codec, err)
					continue
				}
				reading := readText(t, string(got), Options{Python: p.Path})
				if reading.Encoding != encoding || output(got) != want ||
					parseShebang(got).Program != parseShebang([]byte(source)).Program ||
					codec == "latin-1" && !bytes.Contains(got, []byte("# caf\xe9")) {
					t.Errorf("%q as %s: got %q, read as %s", source, codec, got, reading.Encoding)
				}
			}
		}
	})
}

func TestRecodeSaysWhyNot(t *testing.T) {
	t.Parallel()
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	_, err := writer.Create("__main__.py")
	must(t, err)
	must(t, writer.Close())

	for _, c := range []struct{ source, codec, why string }{
		{"π = 3\n", "latin-1", "would change a name"},
		{"x = r'✓'\n", "latin-1", "the syntax tree differs"},
		{archive.String(), "utf-8-sig", "not source text"},
		{"# caf\xe9\n", "utf-8-sig", "Non-UTF-8"},
		{"", "utf-16", "use utf-8-sig or latin-1"},
	} {
		_, err := Recode(t.Context(), []byte(c.source), python3(t), c.codec)
		wantError(t, err, c.why)
	}
}

package variations

import (
	"fmt"
	"regexp"
	"slices"
	"testing"
)

func TestALibraryKeepsOnlyWhatIsNamed(t *testing.T) {
	for caller, library := range map[string]string{
		"lib.read(x)":   "TOP = 'k1'\ndef read(\n    a,\n):\n    # unlike write\n\n    return parse('k2')\ndef write():\n    'n1'\nclass parse:\n    'k3'\n",
		"read_it($x);":  "our @EXPORT = qw(\nread_it write_it\n); 'k1';\nsub read_it {\n  'k2';\n}\nsub write_it\n{\n  'n1';\n}\n'k3';\n",
		". ./helper.sh": "main() {\n  echo k1\n  show k2\n}\nfunction show {\n  echo k3\n}\nother () {\n  echo n1\n}\nmain \"$@\"\n",
		"check_$kind":   "check_disk() {\n  k1\n}\ncheck_pool() {\n  k2\n}\nchecker() {\n  n1\n}\nk3\n",
		"run_all()":     "def first():\n    n1\n@register\ndef pool():\n    k1\n    second()\ndef second():\n    k2\nk3\n",
	} {
		if small := usedParts([][]byte{[]byte(library)}, [][]byte{[]byte(caller)}); string(small[0]) != library {
			t.Errorf("%s: a small module is cut to %q", caller, small[0])
		}
		for i := range manyDefinitions {
			library += fmt.Sprintf("sub f%d {\n}\n", i)
		}
		used := usedParts([][]byte{[]byte(library)}, [][]byte{[]byte(caller)})
		if got := regexp.MustCompile(`\b[kn]\d`).FindAllString(string(used[0]), -1); !slices.Equal(got, []string{"k1", "k2", "k3"}) {
			t.Errorf("%s: got %q", caller, got)
		}
	}
}

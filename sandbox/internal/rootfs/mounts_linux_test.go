package rootfs

import (
	"fmt"
	"strings"
	"testing"
)

func TestHiddenMountsAreLeftOut(t *testing.T) {
	const table = `1 0 8:1 / / rw - ext4 /dev/a rw
2 1 0:2 / /srv/old rw - tmpfs x rw
3 1 0:3 / /srv rw shared:1 - xfs x rw
4 1 0:4 / /a\040b ro - tmpfs x rw
5 1 0:5 / /net rw - autofs x rw
6 5 0:6 / /net rw - nfs4 x rw
`
	mounts, err := parseMounts(strings.NewReader(table))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, m := range mounts {
		got = append(got, fmt.Sprintf("%s %s %s %t", m.path, m.kind, m.options[0], m.onAutofs))
	}
	if want := "/ ext4 rw false|/a b tmpfs ro false|/net nfs4 rw true|/srv xfs rw false"; strings.Join(got,
		"|") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

package compression

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/sandbox/spec"
)

var text = []byte(strings.Repeat("some words ", 20))

func TestOnlyWholeDataIsUnpacked(t *testing.T) {
	for _, form := range spec.Compressions {
		for _, plain := range [][]byte{text, nil} {
			packed := Pack(form, plain)
			if got, err := Unpack(form, packed); err != nil || !bytes.Equal(got, plain) {
				t.Errorf("%s: got %q, %v", form, got, err)
			}
			for _, bad := range [][]byte{nil, packed[:len(packed)-1], append(packed, "and more"...)} {
				if _, err := Unpack(form, bad); err == nil {
					t.Errorf("%s: %q is unpacked", form, bad)
				}
			}
		}
	}
}

func TestTheLimitOfWhatIsUnpacked(t *testing.T) {
	full := bytes.Repeat(Pack(spec.Zstandard, make([]byte, 1<<20)), 64)
	if _, err := Unpack(spec.Zstandard, full); err != nil {
		t.Error(err)
	}
	_, err := Unpack(spec.Zstandard, append(full, Pack(spec.Zstandard, []byte("x"))...))
	if !strings.Contains(fmt.Sprint(err), "more than 64 MiB") {
		t.Error(err)
	}
}

func TestLayersAreKnownByTheirFirstBytes(t *testing.T) {
	for _, layers := range []Layers{
		nil, {spec.Gzip}, {spec.Deflate}, {spec.Zstandard, spec.Gzip}, slices.Repeat(Layers{spec.Gzip}, 4),
	} {
		if plain, got, err := Open(layers.Pack(text)); err != nil || !slices.Equal(got, layers) || !bytes.Equal(plain, text) {
			t.Errorf("%q: got %q, %v", layers, got, err)
		}
	}
	for _, plain := range []string{"", "x^2 + 1", "BZh", "BZh9 is a word", "PK", "a\x1f\x8b\x08 by chance, and more"} {
		if got, layers, err := Open([]byte(plain)); string(got) != plain || layers != nil || err != nil {
			t.Errorf("%q: got %q, %v", plain, layers, err)
		}
	}
	zipped := string(Pack(spec.Gzip, text))
	for data, cause := range map[string]string{
		"\xfd7zXZ\x00\x00": "xz", "BZh91AY&SY..": "bzip2", "PK\x03\x04..": "zip", "\x04\x22\x4d\x18..": "lz4",
		zipped[:20]: "damaged", "\x1f\x8b\x08 a part: " + zipped: "damaged", "a\x1f\x8b\x08 part: " + zipped + "--": "midst",
		string(Pack(spec.Gzip, []byte("\xfd7zXZ\x00"))):        "xz",
		string(slices.Repeat(Layers{spec.Gzip}, 5).Pack(text)): "too many",
	} {
		if got, _, err := Open([]byte(data)); string(got) != data || !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("%q: got %v", data, err)
		}
	}
}

func TestAnEditKeepsTheForm(t *testing.T) {
	packed := Layers{spec.Gzip, spec.Zstandard}.Pack(text)
	packed[4] = 1 // This is its time, which Pack leaves out.
	if got := Edit(packed, bytes.ToLower); !bytes.Equal(got, packed) {
		t.Error("data that needs no change was packed anew")
	}
	if got := Edit(packed, bytes.ToUpper); !bytes.Equal(got, Layers{spec.Gzip, spec.Zstandard}.Pack(bytes.ToUpper(text))) {
		t.Errorf("got %q", Text(got))
	}
}

package adopt

import (
	"encoding/binary"
	"testing"
)

func TestRightsFollowTheModeAndTheACL(t *testing.T) {
	const owner, group, namedUser, namedGroup, stranger = 1, 2, 3, 4, 5
	acl := []byte{2, 0, 0, 0}
	for _, entry := range [][3]uint32{{1, 7, 0}, {2, 5, namedUser}, {4, 0, 0}, {8, 5, namedGroup}, {16, 5, 0}, {32, 0, 0}} {
		acl = binary.LittleEndian.AppendUint32(append(acl, byte(entry[0]), 0, byte(entry[1]), 0), entry[2])
	}
	for _, c := range []struct {
		name           string
		mode, uid, gid uint32
		acl            []byte
		want           bool
	}{
		{"anyone", 0o755, stranger, stranger, nil, true},
		{"a stranger", 0o750, stranger, stranger, nil, false},
		{"the group", 0o750, stranger, group, nil, true},
		{"a group that is shut out", 0o705, stranger, group, nil, false},
		{"an owner who is shut out", 0o455, owner, group, nil, false},
		{"a named account", 0o750, namedUser, stranger, acl, true},
		{"a named account under a mask", 0o740, namedUser, stranger, acl, false},
		{"a named group", 0o750, stranger, namedGroup, acl, true},
		{"the group, whose bits are only the mask", 0o750, stranger, group, acl, false},
	} {
		if got := (rights{owner, group, c.mode, c.acl}).allow(c.uid, []uint32{c.gid}, mayRead|mayRun); got != c.want {
			t.Errorf("%s: got %t", c.name, got)
		}
	}
}

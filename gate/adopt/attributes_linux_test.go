package adopt

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// aclFor lets one more account read and run a file.
func aclFor(user uint32) []byte {
	const anyone = ^uint32(0)
	acl := binary.LittleEndian.AppendUint32(nil, 2)
	for _, entry := range [][3]uint32{{1, 7, anyone}, {2, 5, user}, {4, 5, anyone}, {16, 5, anyone}, {32, 0, anyone}} {
		acl = binary.LittleEndian.AppendUint32(acl, entry[0]|entry[1]<<16)
		acl = binary.LittleEndian.AppendUint32(acl, entry[2])
	}
	return acl
}

func (h *host) setAttribute(name, attribute string, value []byte) {
	err := unix.Setxattr(h.path(name), attribute, value, 0)
	if errors.Is(err, errors.ErrUnsupported) && os.Getenv("CI") != "true" {
		h.Skipf("this file system has no %s", attribute)
	}
	h.must(err)
}

func (h *host) metadata(name string) string {
	stat := unixStat(h.stat(name))
	text := fmt.Sprintf("%o %d:%d", stat.Mode, stat.Uid, stat.Gid)
	for _, attribute := range []string{accessACL, "user.team", "user.empty"} {
		value := make([]byte, 100)
		size, err := unix.Getxattr(h.path(name), attribute, value)
		text += fmt.Sprintf(" %q %v", value[:max(size, 0)], err)
	}
	return text
}

func TestAttributes(t *testing.T) {
	const signature = "\x03\x02signed"
	onHosts(t, map[string]func(*host){
		"they stay, and the folder's default ACL is not picked up": func(h *host) {
			h.put("prod/plain.sh", oldScript)
			if os.Geteuid() == 0 {
				h.must(os.Chown(h.path("prod/c.sh"), 65534, 65533))
			}
			h.setAttribute("prod/c.sh", accessACL, aclFor(7))
			h.setAttribute("prod/c.sh", "user.team", []byte("storage"))
			h.setAttribute("prod/c.sh", "user.empty", nil)
			h.chmod("prod/c.sh", 0o6750)
			h.setAttribute("prod", "system.posix_acl_default", aclFor(8))
			for _, name := range []string{"prod/c.sh", "prod/plain.sh"} {
				before := h.metadata(name)
				h.adopt(name).succeeds()
				h.same(h.text(name)+h.metadata(name), newScript+before)
				h.rollback(name).succeeds()
				h.same(h.text(name)+h.metadata(name), oldScript+before)
			}
		},
		"the privileges of the old bytes do not": func(h *host) {
			h.need("root")
			// This is version 2 of vfs_cap_data, with no capability in it.
			h.setAttribute("prod/c.sh", "security.capability", append([]byte{0, 0, 0, 2}, make([]byte, 16)...))
			h.adopt("prod/c.sh").succeeds()
			_, err := unix.Getxattr(h.path("prod/c.sh"), "security.capability", nil)
			h.same(err, unix.ENODATA)
		},
		"a signature would be lost": func(h *host) {
			h.need("root")
			h.passSourcing("N=1")
			h.put("prod/lib/settings", "N=0")
			h.setAttribute("prod/c.sh", "security.ima", []byte(signature))
			h.setAttribute("prod/lib/settings", "security.ima", []byte(signature))
			h.adopt("prod/c.sh", withModules).stops(Signed, "c.sh has a signature").stops(Signed, "settings has a signature")
			h.adopt("prod/c.sh", withModules, force).succeeds()
			h.same(signatureOf(h.path("prod/c.sh")), "")
		},
	})
}

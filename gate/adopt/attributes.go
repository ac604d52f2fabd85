package adopt

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const accessACL = "system.posix_acl_access"

// copyAttributes gives a new file the extended attributes of the one at path.
// On Linux these include its ACL and its SELinux label.
func copyAttributes(path string, to int) error {
	from, err := unix.Open(path, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(from)
	wanted, err := readAttributes(from)
	if err != nil {
		return err
	}
	inherited, err := readAttributes(to)
	if err != nil {
		return err
	}
	// The folder's default ACL would open the file to accounts that the old one kept out.
	if inherited[accessACL] != nil && wanted[accessACL] == nil {
		if err := unix.Fremovexattr(to, accessACL); err != nil {
			return err
		}
	}
	// In reverse order, user.* attributes are set before the ACL, which may take away the right to set them.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(wanted))) {
		if value, has := inherited[name]; has && bytes.Equal(value, wanted[name]) {
			continue
		}
		if err := unix.Fsetxattr(to, name, wanted[name], 0); err == unix.EPERM || err == unix.EACCES {
			return advisedError(fmt.Sprintf("its attribute %s cannot be kept; use root, or remove the attribute", name))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// signatureOf names the attribute in which a file has an IMA or EVM signature, or returns "". The kernel renews a mere
// hash by itself.
func signatureOf(path string) string {
	// The first byte is an evm_ima_xattr_type.
	const signature, portableSignature, veritySignature = 3, 5, 6
	for _, name := range []string{"security.ima", "security.evm"} {
		value, _ := readSized(func(buffer []byte) (int, error) { return unix.Lgetxattr(path, name, buffer) })
		if len(value) > 0 && slices.Contains([]byte{signature, portableSignature, veritySignature}, value[0]) {
			return name
		}
	}
	return ""
}

func readAttributes(fd int) (map[string][]byte, error) {
	names, err := readSized(func(buffer []byte) (int, error) { return unix.Flistxattr(fd, buffer) })
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	attributes := map[string][]byte{}
	for name := range strings.SplitSeq(string(names), "\x00") {
		switch name {
		case "", "security.ima", "security.evm", "security.capability":
			continue // These are signatures or privileges of the old bytes.
		}
		attributes[name], err = readSized(func(buffer []byte) (int, error) { return unix.Fgetxattr(fd, name, buffer) })
		if err != nil {
			return nil, err
		}
	}
	return attributes, nil
}

// readSized returns the result of a call that, when given no buffer, reports the size that it needs.
func readSized(read func([]byte) (int, error)) ([]byte, error) {
	size, err := read(nil)
	if err != nil || size == 0 {
		return nil, err
	}
	buffer := make([]byte, size)
	if size, err = read(buffer); err != nil {
		return nil, err
	}
	return buffer[:size], nil
}

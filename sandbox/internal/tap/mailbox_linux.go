package tap

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file passes descriptors from a traced process to the helper. pidfd_getfd would be simpler, but Docker's default
// profile refuses it.

// MaxStreams bounds those of one program.
const MaxStreams = 16

// Stream is a descriptor of a program, with a new pipe that can take its place.
type Stream struct {
	FD int // its number in the program
	// Reopened is true of an input that the program opens again, by a name such as /dev/stdin.
	Reopened bool
	// Real is the descriptor as the program was to get it.
	Real, Reader, Writer int
}

// IsOutput is true of stdout and stderr. Any other stream is an input.
func (s Stream) IsOutput() bool { return s.FD == 1 || s.FD == 2 }

// Mailbox is a Unix socket that receives descriptors.
type Mailbox struct {
	Path string

	fd      int
	waiting map[int][]int // by the task that sent them
}

// NewMailbox makes one in a folder, to which any account may send. It is given the place of /proc.
func NewMailbox(dir, proc string) (_ *Mailbox, err error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	const name = "streams"
	m := &Mailbox{Path: filepath.Join(dir, name), waiting: map[int][]int{}}
	m.fd, err = unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	// The folder's own path may be too long for the address of a socket.
	err = unix.Bind(m.fd, &unix.SockaddrUnix{Name: fmt.Sprintf("%s/self/fd/%d/%s", proc, folder.Fd(), name)})
	if err == nil {
		err = os.Chmod(m.Path, 0o666)
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// Close also closes what was sent and never taken.
func (m *Mailbox) Close() {
	for _, fds := range m.waiting {
		closeAll(fds...)
	}
	unix.Close(m.fd)
	os.Remove(m.Path)
}

// Message returns the memory, for an address in a task, of the struct msghdr with which it sends its streams to the
// socket at a path.
func Message(address uint64, tid int, path string, streams []Stream) []byte {
	var fds []int
	for _, s := range streams {
		fds = append(fds, s.Real, s.Reader, s.Writer)
	}
	const dataBytes = 8
	rights := unix.UnixRights(fds...)
	name := append(binary.NativeEndian.AppendUint16(nil, unix.AF_UNIX), path+"\x00"...)
	vectorAt := address + uint64(unsafe.Sizeof(unix.Msghdr{}))
	dataAt := vectorAt + uint64(unsafe.Sizeof(unix.Iovec{}))
	rightsAt := dataAt + dataBytes
	nameAt := rightsAt + uint64(len(rights))
	// On both machines that the tracer knows, each field takes eight bytes with its padding.
	message, _ := binary.Append(nil, binary.NativeEndian, []uint64{ // cannot fail on this type
		nameAt, uint64(len(name)), vectorAt, 1, rightsAt, uint64(len(rights)), 0,
		dataAt, dataBytes,
		uint64(tid),
	})
	return append(append(message, rights...), name...)
}

// Take returns the streams that a task has just sent, with the helper's descriptors in place of the task's.
func (m *Mailbox) Take(tid int, sent []Stream) (streams []Stream, err error) {
	for m.waiting[tid] == nil && err == nil {
		err = m.receive()
	}
	fds := m.waiting[tid]
	delete(m.waiting, tid)
	if len(fds) != 3*len(sent) {
		closeAll(fds...)
		return nil, unix.EMFILE // The kernel drops those for which the receiver has no room.
	}
	for i, s := range sent {
		s.Real, s.Reader, s.Writer = fds[3*i], fds[3*i+1], fds[3*i+2]
		streams = append(streams, s)
	}
	return streams, nil
}

// Discard closes what a task sent just before it was killed. That may hold a pipe open whose reader waits for its end.
func (m *Mailbox) Discard(tid int) {
	for err := error(nil); err == nil; {
		err = m.receive()
	}
	closeAll(m.waiting[tid]...)
	delete(m.waiting, tid)
}

// receive files one message, which may be another task's.
func (m *Mailbox) receive() error {
	data, control := make([]byte, 8), make([]byte, unix.CmsgSpace(4*3*MaxStreams))
	_, size, _, _, err := unix.Recvmsg(m.fd, data, control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return err
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:size]); len(messages) > 0 {
		sender := int(binary.NativeEndian.Uint64(data))
		closeAll(m.waiting[sender]...)
		m.waiting[sender], _ = unix.ParseUnixRights(&messages[0])
	}
	return nil
}

func closeAll(fds ...int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}

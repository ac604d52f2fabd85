package seccomp

import (
	"encoding/binary"
	"slices"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

func TestAProgramRunsTheBlockOfEachCall(t *testing.T) {
	const site CallSite = 0x7_00401000
	program := slices.Concat(Load(NumberOffset), ByNumber(map[int]Program{
		1: Return(10), 2: nil, 3: Return(10),
		4: append(OnAnyOf(2, []uint32{7, 8}, Return(20)), Return(21)...),
		5: site.UnlessOwn(Return(30)),
	}), Return(99))
	machine, err := bpf.NewVM(program)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		number, second uint32
		caller         CallSite
		want           int
	}{
		{1, 0, 0, 10}, {2, 0, 0, 99}, {3, 0, 0, 10}, {6, 0, 0, 99},
		{4, 7, 0, 20}, {4, 8, 0, 20}, {4, 9, 0, 21},
		{5, 0, site, unix.SECCOMP_RET_ALLOW}, {5, 0, site + 2, 30}, {5, 0, site + 1<<32, 30},
	} {
		// The virtual machine loads words in network order, unlike seccomp.
		data := make([]byte, ArgumentsOffset+6*8)
		binary.BigEndian.PutUint32(data[NumberOffset:], c.number)
		binary.BigEndian.PutUint32(data[CallerLowOffset:], uint32(c.caller))
		binary.BigEndian.PutUint32(data[CallerHighOffset:], uint32(c.caller>>32))
		binary.BigEndian.PutUint32(data[ArgumentsOffset+8:], c.second)
		if got, err := machine.Run(data); got != c.want || err != nil {
			t.Errorf("%+v: got %d, %v", c, got, err)
		}
	}
}

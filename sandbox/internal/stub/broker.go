package stub

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/gob"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox/internal/model"
)

// This file runs a program outside the sandbox, for a recording by an account other than root. A process that is traced,
// or is under Landlock or in a user namespace, gains nothing from a setuid file.

// StartBroker listens on a new address until ctx ends. It serves only those who were given that address.
func StartBroker(ctx context.Context, allow func(path string, args []string) bool) (address string, err error) {
	// The name of an abstract socket is public, so the address has a secret after it.
	name, secret := "@gate-broker-"+rand.Text(), rand.Text()
	listener, err := net.Listen("unix", name)
	if err != nil {
		return "", fmt.Errorf("cannot listen for the programs that need privileges: %w", err)
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go serveLaunch(ctx, conn, secret, allow)
		}
	}()
	return name + " " + secret, nil
}

func serveLaunch(ctx context.Context, conn net.Conn, secret string, allow func(string, []string) bool) {
	defer conn.Close()
	given := make([]byte, len(secret))
	var l launch
	if _, err := io.ReadFull(conn, given); err != nil || subtle.ConstantTimeCompare(given, []byte(secret)) != 1 ||
		gob.NewDecoder(conn).Decode(&l) != nil || len(l.Args) == 0 {
		return
	}
	run := model.ProgramRun{Status: 1, Ended: true, Denied: true,
		Err: []byte("gate: " + l.Args[0] + " was not run, since it would write the host's files\n")}
	if allow(l.Path, l.Args[1:]) {
		// The program ends with its caller.
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() {
			conn.Read(given)
			cancel()
		}()
		l.Env = slices.DeleteFunc(l.Env, func(entry string) bool { return strings.HasPrefix(entry, "TMPDIR=") })
		if _, err := os.Stat(l.Dir); err != nil {
			l.Dir = "/"
		}
		run = l.run(ctx, nil, io.Discard, io.Discard)
		run.OnHost = true
	}
	gob.NewEncoder(conn).Encode(run)
}

func (l launch) throughBroker(address string) (run model.ProgramRun) {
	name, secret, _ := strings.Cut(address, " ")
	conn, err := net.Dial("unix", name)
	if err == nil {
		defer conn.Close()
		io.WriteString(conn, secret)
		err = cmp.Or(gob.NewEncoder(conn).Encode(l), gob.NewDecoder(conn).Decode(&run))
	}
	if err != nil {
		return model.ProgramRun{Status: unmatchedStatus, Err: fmt.Appendf(nil, "gate: cannot run %s: %v\n", l.Path, err)}
	}
	return run
}

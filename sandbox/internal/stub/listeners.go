package stub

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gate/gate/sandbox/protocol"
)

// This file holds the sockets to which the tracer sends a command's calls. Each destination gets a loopback address of
// its own, so a connection shows where it was meant to go. All share one port, so that Landlock can be told of it
// before the command starts.

// maxListeners bounds the listeners, which a scan of ports would otherwise multiply.
const maxListeners = 900

// ErrNoListener means that the sandbox could not serve an address.
var ErrNoListener = errors.New("the sandbox could not listen")

// listeners owns the listening sockets. It is not safe for concurrent use.
type listeners struct {
	dir string // where the Unix sockets are
	// inside runs a function in the command's network namespace.
	inside           func(func())
	ended            context.Context // done when the command has ended
	working          *sync.WaitGroup
	tcpPort, udpPort uint16
	count            int
	closers          []io.Closer
}

func loopback(i int) netip.Addr {
	return netip.AddrFrom4([4]byte{127, 77, byte(1 + i>>7), byte(1 + i&127)})
}

// reservePorts chooses the ports that all listeners share.
func (l *listeners) reservePorts() (err error) {
	l.inside(func() {
		anyPort := netip.AddrPortFrom(loopback(0), 0)
		tcp, tcpErr := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(anyPort))
		udp, udpErr := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(anyPort))
		err = cmp.Or(tcpErr, udpErr)
		if err == nil {
			l.tcpPort, l.udpPort = uint16(tcp.Addr().(*net.TCPAddr).Port), uint16(udp.LocalAddr().(*net.UDPAddr).Port)
			l.closers = []io.Closer{tcp, udp}
		}
	})
	return err
}

// handler is what serves one listener.
type handler interface {
	// accept takes a connection over. It must not block.
	accept(conn net.Conn)
	// receive is given one datagram at a time. It may keep reply, but not the datagram.
	receive(client net.Addr, datagram []byte, reply func([]byte))
}

// listen opens a socket at a new address on one kind of network, and returns that address.
func (l *listeners) listen(network string, h handler) (local Destination, err error) {
	number := l.count + 1
	if number > maxListeners {
		return local, ErrNoListener
	}
	local.Network = network
	address := filepath.Join(l.dir, strconv.Itoa(number))
	if port, isIP := map[string]uint16{"tcp": l.tcpPort, "udp": l.udpPort}[network]; isIP {
		local.IP = netip.AddrPortFrom(loopback(number), port)
		address = local.IP.String()
	} else {
		local.Path = address
		defer os.Chmod(address, 0o666)
	}
	var streams net.Listener
	var packets net.PacketConn
	l.inside(func() {
		if network == "tcp" || network == "unix" {
			streams, err = net.Listen(network, address)
		} else {
			packets, err = net.ListenPacket(network, address)
		}
	})
	if err != nil {
		return local, ErrNoListener
	}
	l.count = number
	if streams != nil {
		l.closers = append(l.closers, streams)
		l.working.Go(func() { acceptAll(streams, h) })
	} else {
		l.working.Go(func() { receiveAll(l.ended, packets, h) })
	}
	return local, nil
}

// close stops the accepting of connections. The sockets for datagrams close themselves, once they have been read.
func (l *listeners) close() {
	for _, closer := range l.closers {
		closer.Close()
	}
}

func acceptAll(listener net.Listener, h handler) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		h.accept(conn)
	}
}

func receiveAll(ended context.Context, conn net.PacketConn, h handler) {
	defer conn.Close()
	defer context.AfterFunc(ended, func() { conn.SetReadDeadline(time.Now().Add(time.Millisecond)) })()
	buffer := make([]byte, protocol.MaxPacketBytes)
	for {
		size, client, err := conn.ReadFrom(buffer)
		if err != nil {
			return
		}
		h.receive(client, buffer[:size], func(reply []byte) {
			if len(reply) > 0 && client != nil {
				conn.WriteTo(reply, client)
			}
		})
	}
}

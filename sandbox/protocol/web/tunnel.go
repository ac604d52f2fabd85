package web

import (
	"bufio"
	"bytes"
	"io"
	"net/http"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/spec"
)

// This file reads the requests for a tunnel through a proxy.

func (r *request) opensTunnel() bool { return r.Method == http.MethodConnect && r.to.Through() != "" }

// lacksProxyLogin returns nil unless the tunnel leads to a stub that wants credentials for the proxy, and has none.
func (r *request) lacksProxyLogin(stub *spec.HTTPStub) *spec.HeaderMiss {
	if _, wanted := spec.HeaderValue(stub.RequestHeaders, proxyAuthorization); wanted && r.to.IsAt(stub.At) &&
		r.to.ProxyLogin == "" {
		return &spec.HeaderMiss{Lacks: []string{proxyAuthorization}}
	}
	return nil
}

// MayAskForTunnel reports whether some bytes are the start of a request for a tunnel.
func MayAskForTunnel(data []byte) bool { return bytes.HasPrefix(data, []byte(http.MethodConnect+" ")) }

// TunnelRequest reads the request for a tunnel with which some bytes start. Its size is 0 if there is no whole one.
func TunnelRequest(data []byte) (to spec.Address, size int) {
	r, size := tunnelRequest(data)
	if size == 0 {
		return to, 0
	}
	return r.to.Names[0], size
}

func tunnelRequest(data []byte) (r *request, size int) {
	rest := bytes.NewReader(data)
	reader := bufio.NewReader(rest)
	r, err := readRequest(reader, io.Discard, protocol.Service{Names: []spec.Address{{Host: "proxy"}}}, false)
	if err != nil || !r.opensTunnel() {
		return nil, 0
	}
	return r, len(data) - rest.Len() - reader.Buffered()
}

// TunnelReply reads a proxy's reply to such a request. Its size is 0 if it may not have ended.
func TunnelReply(data []byte) (opened bool, size int) {
	rest := bytes.NewReader(data)
	reader := bufio.NewReader(rest)
	reply, end := readReply(reader, http.MethodConnect)
	if end != complete {
		return false, 0
	}
	return reply.Status < http.StatusMultipleChoices, len(data) - rest.Len() - reader.Buffered()
}

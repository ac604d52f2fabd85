package spec

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Address is where a service is.
type Address struct {
	Network string // tcp, udp or unix
	// Host is a name in lower case or an IP address, in which * matches anything. For unix it is a path, or @ and the
	// name of an abstract socket.
	Host string
	Port int // zero matches any
}

// String gives the address as a plan does.
func (a Address) String() string {
	port := strconv.Itoa(a.Port)
	if a.Port == 0 {
		port = "*"
	}
	switch a.Network {
	case "unix":
		return "unix:" + a.Host
	case "udp":
		return "udp:" + net.JoinHostPort(a.Host, port)
	}
	return net.JoinHostPort(a.Host, port)
}

// ParseAddress reads HOST:PORT, udp:HOST:PORT or unix:PATH.
func ParseAddress(text string) (Address, error) {
	a := Address{Network: "tcp"}
	prefix, rest, _ := strings.Cut(text, ":")
	prefix = strings.ToLower(prefix)
	switch {
	case prefix == "unix" && rest != "":
		return Address{Network: prefix, Host: rest}, nil
	case strings.HasPrefix(rest, "//"):
		return a, errors.New("it is a URL; write HOST:PORT, udp:HOST:PORT or unix:PATH")
	case (prefix == "udp" || prefix == "tcp") && strings.Contains(rest, ":"):
		a.Network, text = prefix, rest
	}
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		return a, errors.New("write HOST:PORT, [IPV6]:PORT, udp:HOST:PORT or unix:PATH")
	}
	return a, a.set(host, port)
}

func (a *Address) set(host, port string) error {
	a.Host = strings.TrimSuffix(strings.ToLower(host), ".")
	if ip, err := netip.ParseAddr(host); err == nil {
		a.Host = ip.Unmap().WithZone("").String()
	} else if slices.Contains(strings.Split(a.Host, "."), "") ||
		strings.Trim(a.Host, "abcdefghijklmnopqrstuvwxyz0123456789.-_*") != "" {
		return fmt.Errorf("%q is not a host's name or address; a name that is not ASCII takes its xn-- form", host)
	}
	number, err := strconv.ParseUint(port, 10, 16)
	a.Port = int(number)
	if port != "*" && (err != nil || number == 0) {
		return fmt.Errorf("the port must be from 1 to 65535, not %q", port)
	}
	return nil
}

var defaultPorts = map[string]int{"http": 80, "https": 443}

// ParseURL reads a URL in which * matches anything. It returns the URL as a request for it is reported, and the address
// that a client would connect to.
func ParseURL(text string) (normal string, at Address, err error) {
	at.Network = "tcp"
	if strings.HasPrefix(text, "*") && !strings.HasPrefix(text, "*://") {
		return text, Address{Network: "tcp", Host: "*"}, nil
	}
	scheme, rest, _ := strings.Cut(text, "://")
	scheme = strings.ToLower(scheme)
	if defaultPorts[scheme] == 0 && scheme != "*" && scheme != "http*" {
		return "", at, errors.New("it must start with http:// or https://")
	}
	// A client sends neither the fragment nor the login as a part of the URL.
	rest, _, _ = strings.Cut(rest, "#")
	end := strings.IndexAny(rest+"/", "/?")
	authority, path := rest[strings.LastIndexByte(rest[:end], '@')+1:end], rest[end:]
	host, port, err := net.SplitHostPort(authority)
	isOpen := path == "" && strings.HasSuffix(authority, "*")
	if err != nil {
		host, port = strings.Trim(authority, "[]"), strconv.Itoa(defaultPorts[scheme])
	}
	if open := strings.HasSuffix(authority, "*"); open || port == "0" && err != nil {
		port = "*"
	}
	if err := at.set(host, port); err != nil {
		return "", at, err
	}
	if !strings.HasPrefix(path, "/") && !isOpen {
		path = "/" + path
	}
	if at.Port == 0 {
		return scheme + "://" + strings.ToLower(authority) + path, at, nil
	}
	return URLOf(scheme, at, path), at, nil
}

// URLOf leaves out a port that is the scheme's own.
func URLOf(scheme string, at Address, path string) string {
	return scheme + "://" + strings.TrimSuffix(at.String(), fmt.Sprint(":", defaultPorts[scheme])) + path
}

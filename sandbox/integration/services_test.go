//go:build linux

package integration

import (
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

// The names here are under .test and the addresses are reserved for examples, so that nothing real would be reached even
// if the sandbox failed.

const webStubs = `
[[http]]
url = "*://api.example.test/nodes*"
method = "get"
body = '{"nodes": 3}'
[[http]]
url = "http*://api.example.test/moved"
status = 302
headers.Location = "/nodes?page=2"
[[http]]
url = "*://api.example.test/chunks"
headers = { Transfer-Encoding = "chunked" }
body_file = "large"
[[http]]
url = "*://api.example.test/packed"
headers = { Content-Encoding = "gzip" }
body = "packed"
[[http]]
url = "*://api.example.test/query"
method = "POST"
when = "*needle*"
status = 201
body = "found"
[[http]]
url = "https://[2001:db8::7]:8443/"
body = "six"
[[http]]
url = "http://localhost:9/metrics"
body = "local"
[[http]]
url = "https://192.0.2.7/"
body = "four"
`

// clients holds, for each client, Python code that defines fetch(url, body), which returns the reply's text.
var clients = []struct{ name, needs, code string }{
	{"urllib", "python3 -c ''", `
import urllib.request, gzip
def fetch(url, body=None):
    reply = urllib.request.urlopen(url, body and body.encode())
    return (gzip.decompress if reply.headers["Content-Encoding"] else bytes)(reply.read()).decode()`},
	{"requests", "python3 -c 'import requests'", `
import requests
session = requests.Session()
def fetch(url, body=None): return session.request("POST" if body else "GET", url, data=body).text`},
	{"curl", "curl --version", `
def fetch(url, body=None):
    return subprocess.check_output(["curl", "-gsSL", "--compressed", url] + (["-d", body] if body else []), text=True)`},
	{"wget", "wget --compression=auto --version", `
def fetch(url, body=None):
    return subprocess.check_output(["wget", "-qO-", "--no-hsts", "--compression=auto", url] +
        (["--post-data", body] if body else []), text=True)`},
	{"HTTP::Tiny", "perl -MHTTP::Tiny -MIO::Socket::SSL -e 1", `
import gzip
def fetch(url, body=None):
    out = subprocess.check_output(["perl", "-MHTTP::Tiny", "-e", """print HTTP::Tiny->new(verify_SSL => 1)->request(
        $ARGV[1] ? "POST" : "GET", $ARGV[0], {content => $ARGV[1]})->{content}""", url, body or ""])
    return (gzip.decompress(out) if out[:1] == b"\x1f" else out).decode()`},
}

func TestHTTPClientsMeetTheStubs(t *testing.T) {
	for i, client := range clients {
		t.Run(client.name, func(t *testing.T) {
			if i > 0 {
				leaveToTestAll(t)
			}
			if exec.Command("sh", "-c", strings.Replace(client.needs, "python3", python3, 1)).Run() != nil {
				lacking(t, "this machine lacks %s", client.name)
			}
			atLevels(t, "full user landlock", func(s *site) {
				s.put("plan/large", strings.Repeat("0123456789", 300_000))
				v := s.table(webStubs, legRow{name: client.name, code: client.code + `
for base in "http://api.example.test", "https://api.example.test":
    assert fetch(base + "/nodes") == fetch(base + "/moved") == '{"nodes": 3}'
    assert fetch(base + "/chunks") == "0123456789" * 300000
    assert fetch(base + "/packed") == "packed"
    assert fetch(base + "/query", "a needle in hay") == "found"
assert fetch("http://localhost:9/metrics") == "local"
assert fetch("https://192.0.2.7/") == "four"
assert not socket.has_ipv6 or "Tiny" in ` + strconv.Quote(client.name) + ` or fetch("https://[2001:db8::7]:8443/") == "six"`})
				s.wantList("requests", v.Legs[0].Effects.Requests[:3], "[{GET http://api.example.test/nodes 200} "+
					"{GET http://api.example.test/moved 302} {GET http://api.example.test/nodes?page=2 200}]")
				s.wantNotProven(v, "https://192.0.2.7/ was a stub")
			})
		})
	}
}

const talk = `
def talk(client, text, size=100):
    client.sendall(text)
    return client.recv(size)
def dial(address, family=socket.AF_UNIX, kind=socket.SOCK_STREAM):
    client = socket.socket(family, kind)
    client.connect(address)
    return client
`

func TestSocketsMeetTheStubs(t *testing.T) {
	atLevels(t, everyLevel, func(s *site) {
		s.table(`
socket = [
  { address = "cache.example.test:11211", out = "hello\n" },
  { address = "cache.example.test:11211", when = "stats\r\n", out = "first\n", times = 1 },
  { address = "cache.example.test:11211", when = "stats\r\n", out = "later\n" },
  { address = "cache.example.test:11211", when = "quit*", out = "bye\n", close = true },
  { address = "udp:time.example.test:123", when = "ask", out = "answer" },
  { address = "unix:/run/gate-test/d.sock", when = "GET /info*", out = "HTTP/1.0 200 OK\r\n\r\nraw", close = true },
  { address = "unix:/run/gate-test/log", when = "*" },
  { address = "unix:@gate-test", when = "a", out = "b" },
]
http = [
  { url = "http://localhost/version", socket = "/run/gate-test/api.sock", body = "1.4" },
  { url = "https://web.example.test/*", body = "page", expires = "2031-02-03T04:05:06Z", headers.X-Twice = ["a", "b"] },
]`,
			legRow{name: "exchanges", code: talk + `
client = socket.create_connection(("cache.example.test", 11211))
assert client.getpeername()[1] == 11211 and client.recv(100) == b"hello\n"
client.sendall(b"sta"); time.sleep(0.05)
assert talk(client, b"ts\r\n") == b"first\n"
client.sendall(b"stats\r\nstats\r\nquit\r\n")
assert client.makefile("rb").read() == b"later\nlater\nbye\n"`},
			legRow{name: "datagrams", code: talk + `
client = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
server = (socket.gethostbyname("time.example.test"), 123)
client.sendto(b"ask", server)
assert client.recvfrom(100) == (b"answer", server)
client.sendmsg([b"a", b"sk"], [], 0, server)
assert client.recvmsg(100)[::3] == (b"answer", server)
dial("/run/gate-test/log", kind=socket.SOCK_DGRAM).send(b"line")`},
			legRow{name: "unix", code: talk + `
import stat, http.client
assert stat.S_ISSOCK(os.stat("/run/gate-test/d.sock").st_mode)
assert talk(dial("/run/gate-test/d.sock"), b"GET /info HTTP/1.0\r\n\r\n").endswith(b"raw")
assert talk(dial("\0gate-test"), b"a") == b"b"
api = http.client.HTTPConnection("docker")
api.sock = dial("/run/gate-test/api.sock")
for method, body in ("GET", b"1.4"), ("HEAD", b""), ("GET", b"1.4"):
    api.request(method, "/version")
    assert api.getresponse().read() == body`},
			legRow{name: "its own CA certificates", code: `
import ssl, http.client
context = ssl.create_default_context(cafile="cacert.pem")
web = http.client.HTTPSConnection("web.example.test", context=context)
web.request("GET", "/")
assert web.sock.getpeercert()["notAfter"] == "Feb  3 04:05:06 2031 GMT"
assert web.getresponse().getheaders() == [("X-Twice", "a"), ("X-Twice", "b"), ("Content-Length", "4")]`,
				keys: fmt.Sprintf(`given."cacert.pem".text = %q`, otherCA(s))},
			legRow{name: "another message", want: "fail", check: `stubs fail differs in when after "stats"`, code: talk + `
client = socket.create_connection(("cache.example.test", 11211)); client.recv(100)
assert talk(client, b"stats items\r\n") == b""`},
			legRow{name: "another name", want: "unknown", check: "network unknown other.example.test", code: `
error(socket.create_connection, ("other.example.test", 80))`},
		)
	})
}

// otherCA returns a certificate that has nothing to do with the sandbox's.
func otherCA(s *site) string {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

func TestABlockedConnectionIsOfferedItsStub(t *testing.T) {
	atLevels(t, "full user landlock", func(s *site) {
		s.table("",
			legRow{
				name: "https", want: "unknown", check: `network unknown url = "https://api.example.test:8443/v1?a=1"`,
				code: `import urllib.request; urllib.request.urlopen("https://api.example.test:8443/v1?a=1")`,
			},
			legRow{
				name: "raw", want: "unknown", check: "network unknown address = \"cache.example.test:11211\"\n\twhen = \"stats\\r\\n\"",
				code: `c = socket.create_connection(("cache.example.test", 11211)); c.sendall(b"stats\r\n"); c.recv(1)`,
			},
			legRow{
				name: "a daemon that is not here", want: "fail", check: `exit fail address = "unix:/run/gate-test.sock"`,
				code: talk + `talk(dial("/run/gate-test.sock"), b"show\n")`,
			},
		)
	})
}

// startRedis returns the port and the Unix socket of a real server.
func (s *site) startRedis() (port int, path string) {
	free := s.listen("tcp", "127.0.0.1:0")
	port, path = free.Addr().(*net.TCPAddr).Port, s.path("redis.sock")
	free.Close()
	server := exec.Command("redis-server", "--bind", "127.0.0.1", "--port", strconv.Itoa(port), "--save", "",
		"--unixsocket", path, "--unixsocketperm", "777")
	server.Dir = s.root
	s.must(server.Start())
	s.Cleanup(func() {
		server.Process.Kill()
		server.Wait()
	})
	for range 1000 {
		if conn, err := net.Dial("unix", path); err == nil {
			conn.Close()
			return port, path
		}
		time.Sleep(10 * time.Millisecond)
	}
	s.Fatal("redis-server did not start")
	return 0, ""
}

func TestConnectOpensOnlyWhatItLists(t *testing.T) {
	if _, err := exec.LookPath("redis-server"); err != nil {
		lacking(t, "this machine lacks redis-server")
	}
	atLevels(t, "full user landlock", func(s *site) {
		port, path := s.startRedis()
		other, closed := s.listen("tcp", "127.0.0.1:0"), s.listen("tcp", "127.0.0.1:0")
		closed.Close()
		v := s.table(fmt.Sprintf(`connect = ["127.0.0.1:%d", "unix:%s", "%s"]`, port, path, closed.Addr()),
			legRow{name: "listed", want: "warn", check: "network warn nothing answered at " + closed.Addr().String(),
				code: talk + fmt.Sprintf(`
assert talk(socket.create_connection(("localhost", %d)), b"SET k 7\r\n") == b"+OK\r\n"
assert talk(dial(%q), b"GET k\r\n") == b"$1\r\n7\r\n"
assert socket.socket().connect_ex(%s) == 111`, port, path, closed.forPython())},
			legRow{name: "not listed", want: "unknown", check: "network unknown " + other.Addr().String(),
				code: fmt.Sprintf(`assert socket.socket().connect_ex(%s) != 0`, other.forPython())},
		)
		s.wantNotProven(v, fmt.Sprintf("`connect` opened 127.0.0.1:%d", port))
		if s.hasVisitor(other.Listener) {
			s.Error("the second port was reached")
		}
	})
}

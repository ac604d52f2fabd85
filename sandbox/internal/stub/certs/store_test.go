package certs

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/gate/gate/sandbox/spec"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

func save(t *testing.T, content []byte, mode fs.FileMode) string {
	path := filepath.Join(t.TempDir(), "content")
	if err := errors.Join(os.WriteFile(path, content, mode), os.Chmod(path, mode)); err != nil {
		t.Fatal(err)
	}
	return path
}

func trusts(bundle string, certificate *tls.Certificate, host string) bool {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(bundle)))
	leaf := must(x509.ParseCertificate(certificate.Certificate[0]))
	_, err := leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots})
	return err == nil
}

func TestWhichPathsMayBeBundles(t *testing.T) {
	for path, want := range map[string]bool{
		"/etc/ssl/certs/ca-certificates.crt": true, "/etc/ssl/certs/One_Root.pem": false,
		"/etc/ssl/certs/" + trustedFile: true, "/etc/ssl/certs/0123abcd.0": false, "/opt/ca/0123abcd.0": true,
		"/opt/own.pem": true, "/opt/own.key": false,
	} {
		if got := NewStore(&spec.Spec{Explore: true}, "").MayBeBundle(path); got != want {
			t.Errorf("%s: got %v", path, got)
		}
		if NewStore(&spec.Spec{}, "").MayBeBundle(path) {
			t.Errorf("%s is taken for a bundle with no TLS", path)
		}
	}
}

func TestOnlyABundleIsCopied(t *testing.T) {
	other := must(newCA("other"))
	root := encode("CERTIFICATE", other.certificate.Raw)
	own := encode("CERTIFICATE", must(other.issue(leaf{hosts: []string{"a"}, expires: never}, nil)).Certificate[0])
	absent := filepath.Join(t.TempDir(), "absent")
	for name, c := range map[string]struct {
		path, content string
		copied        bool
	}{
		"a bundle":                     {"/opt/a.pem", save(t, root, 0o644), true},
		"one that the user can't read": {"/opt/a.pem", save(t, root, 0o640), false},
		"a server's certificate":       {"/opt/a.pem", save(t, own, 0o644), false},
		"a file with a key":            {"/opt/a.pem", save(t, append(root, encode("PRIVATE KEY", nil)...), 0o644), false},
		"a folder":                     {"/opt/a.pem", t.TempDir(), false},
		"the system's, missing":        {"/etc/ssl/cert.pem", absent, true},
		"another, missing":             {"/opt/cert.pem", absent, false},
	} {
		store := NewStore(&spec.Spec{User: &spec.Account{}}, t.TempDir())
		bundle := store.Bundle(c.path, c.content)
		if (bundle != "") != c.copied || c.copied && !trusts(bundle, must(store.Issue([]string{"a"}, 0, nil)), "a") {
			t.Errorf("%s: got %q", name, bundle)
		}
	}
}

func TestACertificateIsGoodForItsHostsUntilItExpires(t *testing.T) {
	store := NewStore(&spec.Spec{}, t.TempDir())
	bundle := store.Bundle("/etc/ssl/cert.pem", "")
	for _, c := range []struct {
		host    string
		expires int64
		want    bool
	}{{"a", 0, true}, {"192.0.2.1", 0, true}, {"b", 0, false}, {"a", 1, false}} {
		if got := trusts(bundle, must(store.Issue([]string{"a", "192.0.2.1"}, c.expires, nil)), c.host); got != c.want {
			t.Errorf("got %v for %+v", got, c)
		}
	}
}

func TestAStandInIsTrustedOnlyIfTheRealServerWouldBe(t *testing.T) {
	right, wrong := must(newCA("right")), must(newCA("wrong"))
	chain := []*x509.Certificate{must(x509.ParseCertificate(must(right.issue(leaf{hosts: []string{"a"}, expires: never}, nil)).Certificate[0]))}
	for _, c := range []struct {
		ca   *ca
		host string
		want bool
	}{{right, "a", true}, {right, "b", false}, {wrong, "a", false}} {
		for _, readsFirst := range []bool{true, false} {
			store := NewStore(&spec.Spec{Record: true}, t.TempDir())
			content := save(t, encode("CERTIFICATE", c.ca.certificate.Raw), 0o644)
			if readsFirst {
				store.Bundle("/opt/a.pem", content)
			}
			standIn := must(store.StandIn(chain, []string{c.host}, nil))
			if got := trusts(store.Bundle("/opt/a.pem", content), standIn, c.host); got != c.want {
				t.Errorf("%s for %s, read first %v: got %v", c.ca.certificate.Subject, c.host, readsFirst, got)
			}
		}
	}
}

func TestAServerThatIsNamedOnlyInTheOldWayIsLeftToTheClient(t *testing.T) {
	signer := must(newCA("own"))
	real := must(signer.issue(leaf{[]string{"a"}, never, true}, nil))
	chain, roots := []*x509.Certificate{must(x509.ParseCertificate(real.Certificate[0]))}, x509.NewCertPool()
	roots.AddCert(signer.certificate)
	for host, want := range map[string]bool{"a": true, "b": false} {
		standIn := must(NewStore(&spec.Spec{}, t.TempDir()).StandIn(chain, []string{host}, nil))
		names := must(x509.ParseCertificate(standIn.Certificate[0])).DNSNames
		if trusted := (unknownServer{chain: chain, host: host}).trustedBy(roots); trusted != want || (names == nil) != want {
			t.Errorf("%s: trusted is %v, and the stand-in names %q", host, trusted, names)
		}
	}
}

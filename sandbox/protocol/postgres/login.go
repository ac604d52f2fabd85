package postgres

import (
	"bytes"
	"crypto"
	"crypto/hmac"
	"crypto/md5"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"golang.org/x/text/unicode/norm"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/spec"
)

// This file gets a real login past the recording, and finds the password in a recorded one.

const scram, scramPlus = "SCRAM-SHA-256", "SCRAM-SHA-256-PLUS"

// cut returns the body of the first message in a stream, if that is whole and of some kind.
func cut(stream []byte, kind byte) (body, rest []byte, found bool) {
	if len(stream) < 5 || stream[0] != kind {
		return nil, stream, false
	}
	size := int64(binary.BigEndian.Uint32(stream[1:]))
	if size < 4 || size >= int64(len(stream)) {
		return nil, stream, false
	}
	return stream[5 : size+1], stream[size+1:], true
}

// cutChallenge is cut for a server's request in a login.
func cutChallenge(stream []byte) (method uint32, data, rest []byte) {
	if body, rest, found := cut(stream, 'R'); found && len(body) >= 4 {
		return binary.BigEndian.Uint32(body), body[4:], rest
	}
	return pgproto3.AuthTypeOk, nil, stream
}

// loginOf takes the streams of a connection that starts a session.
func loginOf(sent, received []byte) (login spec.Login, found bool) {
	var start pgproto3.StartupMessage
	size := min(int(binary.BigEndian.Uint32(sent)), len(sent))
	if start.Decode(sent[4:size]) != nil {
		return login, false
	}
	answer, sent, found := cut(sent[size:], 'p')
	switch method, salt, received := cutChallenge(received); method {
	case pgproto3.AuthTypeCleartextPassword:
		login.Password = strings.TrimSuffix(string(answer), "\x00")
	case pgproto3.AuthTypeMD5Password:
		login.Is = func(password string) bool {
			stored := fmt.Appendf(nil, "%x", md5.Sum([]byte(password+start.Parameters["user"])))
			return string(answer) == fmt.Sprintf("md5%x\x00", md5.Sum(append(stored, salt...)))
		}
	case pgproto3.AuthTypeSASL:
		_, first, _ := strings.Cut(string(answer), ",,")
		_, challenge, _ := cutChallenge(received)
		final, _, _ := cut(sent, 'p')
		signed, proof, _ := strings.Cut(string(final), ",p=")
		login.Is = func(password string) bool {
			own, _, err := prove(password, first, string(challenge), signed)
			return err == nil && own == proof
		}
	default:
		found = false
	}
	return login, found
}

// attribute returns one of those in a message of SCRAM.
func attribute(message, name string) string {
	_, value, _ := strings.Cut(","+message, ","+name+"=")
	value, _, _ = strings.Cut(value, ",")
	return value
}

// prove returns the client's proof and the server's signature, as RFC 5802 defines them.
func prove(password, first, challenge, final string) (proof, signature string, err error) {
	const mostRounds = 1 << 20
	salt, err := base64.StdEncoding.DecodeString(attribute(challenge, "s"))
	rounds, _ := strconv.Atoi(attribute(challenge, "i"))
	if err != nil || rounds < 1 || rounds > mostRounds {
		return "", "", errors.New("the server's challenge is not SCRAM's")
	}
	salted, err := pbkdf2.Key(sha256.New, norm.NFKC.String(password), salt, rounds, sha256.Size)
	sign := func(key []byte, text string) []byte {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		return mac.Sum(nil)
	}
	all, key := first+","+challenge+","+final, sign(salted, "Client Key")
	stored := sha256.Sum256(key)
	subtle.XORBytes(key, key, sign(stored[:], all))
	return base64.StdEncoding.EncodeToString(key),
		base64.StdEncoding.EncodeToString(sign(sign(salted, "Server Key"), all)), err
}

// Open acts at the start of a connection that is being recorded. It reports whether the client is to start again, as it
// does once it has asked for TLS. An error says why the login cannot pass.
func Open(o protocol.Opening) (again bool, err error) {
	if !startsSession(o.Client.Pending) || len(o.Server.Pending) > 0 {
		return false, nil
	}
	size := int(binary.BigEndian.Uint32(o.Client.Pending))
	asks := size == 8 && o.Client.Pending[4] == 4
	if !asks && o.Certificate == nil || !o.Client.Await(size, o.Ended) {
		return false, nil
	}
	message := o.Client.Take(size)
	o.Server.Conn.Write(message)
	if asks && o.Server.Await(1, o.Ended) && strings.Contains("SN", string(o.Server.Pending[:1])) {
		o.Client.Conn.Write(o.Server.Take(1))
		return true, nil
	}
	o.Keep(message, true)
	if asks || !awaitMessage(o, o.Server) {
		return false, nil
	}
	if method, offered, rest := cutChallenge(o.Server.Pending); method == pgproto3.AuthTypeSASL &&
		bytes.Contains(offered, []byte(scramPlus)) {
		o.Server.Pending = rest
		return false, logInFor(o)
	}
	return false, nil
}

func awaitMessage(o protocol.Opening, r *protocol.Reader) bool {
	return r.Await(5, o.Ended) && r.Await(1+int(min(binary.BigEndian.Uint32(r.Pending[1:]), protocol.MaxPacketBytes)),
		o.Ended)
}

// logInFor is for SCRAM within TLS, where the proof covers the certificate, and so the client's would fail. It asks the
// client for its password, and makes the proof itself. The password goes no further than this process.
func logInFor(o protocol.Opening) error {
	ask, _ := (&pgproto3.AuthenticationCleartextPassword{}).Encode(nil)
	o.Client.Conn.Write(ask)
	o.Keep(ask, false)
	awaitMessage(o, o.Client)
	password, rest, given := cut(o.Client.Pending, 'p')
	if !given {
		return errors.New("the client gave the gate no password for its login within TLS, as with channel_binding=require")
	}
	o.Keep(o.Client.Take(len(o.Client.Pending)-len(rest)), true)
	// step returns false if the server has refused. The client then reads the error.
	step := func(message pgproto3.FrontendMessage, wanted uint32) (string, bool) {
		encoded, _ := message.Encode(nil)
		o.Server.Conn.Write(encoded)
		awaitMessage(o, o.Server)
		method, data, rest := cutChallenge(o.Server.Pending)
		o.Server.Pending = rest
		return string(data), method == wanted
	}
	mechanism, header, binding := bindingTo(o.Certificate)
	nonce := rand.Text()
	first := "n=,r=" + nonce
	challenge, ok := step(&pgproto3.SASLInitialResponse{AuthMechanism: mechanism, Data: []byte(header + first)},
		pgproto3.AuthTypeSASLContinue)
	final := "c=" + base64.StdEncoding.EncodeToString(append([]byte(header), binding...)) + ",r=" +
		attribute(challenge, "r")
	proof, signature, err := prove(strings.TrimSuffix(string(password), "\x00"), first, challenge, final)
	var verifier string
	if ok && err == nil && strings.HasPrefix(attribute(challenge, "r"), nonce) {
		verifier, _ = step(&pgproto3.SASLResponse{Data: []byte(final + ",p=" + proof)}, pgproto3.AuthTypeSASLFinal)
	}
	if _, _, refused := cut(o.Server.Pending, 'E'); verifier == "v="+signature && err == nil || refused {
		return nil
	}
	return errors.New("the server did not prove, in its login by SCRAM, that it knows the password")
}

// bindingTo returns how a login is tied to a certificate, by RFC 5929. That has no hash for some kinds of signature.
func bindingTo(certificate *x509.Certificate) (mechanism, header string, binding []byte) {
	hash := crypto.SHA256
	switch name := certificate.SignatureAlgorithm.String(); {
	case strings.Contains(name, "SHA384"):
		hash = crypto.SHA384
	case strings.Contains(name, "SHA512"):
		hash = crypto.SHA512
	case !strings.Contains(name, "SHA") && !strings.Contains(name, "MD5"):
		return scram, "n,,", nil
	}
	digest := hash.New()
	digest.Write(certificate.Raw)
	return scramPlus, "p=tls-server-end-point,,", digest.Sum(nil)
}

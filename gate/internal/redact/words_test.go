package redact

import (
	"encoding/base64"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

func TestTheShapeOfAWord(t *testing.T) {
	for shape, words := range map[string]string{
		"random": "3fa9c0d1e2b44a7f 123e4567-e89b-12d3-a456-426614174000 xoxb-k3J9x0Qw7Lm2Zp8Rt5 aBcDeFgHiJkLmNoP " +
			"q7Z+k3J9x/0Qw7Lm2+Zp8Rt5/aB3dE9fGh1iJ==",
		"opaque": "hunter2000 S3cr!t#xy nvme0n1p1 node_load15",
		"plain": "hunter2 postgresql 512MB,1024MB 10:200000 2026-01-31T10:00 1234567890123456789 db01.example.com " +
			"abcd://efg123 q7z+k3j9x/0qw7lm2+zp8rt5/ab3de9fgh1ij== Q7Z+K3J9X/0QW7LM2+ZP8RT5/AB3DE9FGH1IJ== qAZ+kbJcx/dQweLmf+ZpgRth/aBidEjfGhkiJ== data2024.json /dev/nvme0n1p1 node_network_receive_bytes_total PercentageUsedEndurance",
	} {
		for word := range strings.FieldsSeq(words) {
			if IsRandom(word) != (shape == "random") || IsOpaque(word) != (shape != "plain") {
				t.Errorf("%s is not %s", word, shape)
			}
		}
	}
}

func TestSettingsAreReadHoweverTheyAreSaved(t *testing.T) {
	for text, want := range map[string][]string{
		"# old: x\nexport A='b c' # note\n\n[s]\nd = e\nf: \"g\"\n": {"b c", "e", "g"},
		"\ufeffA=b\r\nC=d\r\n":             {"b", "d"},
		`{"a": "b", "c": [{"d": "e"}]}`:    {"b", "e"},
		"\ntoken==\n":                      {"token=="},
		"https://host/path?key=value\n":    {"https://host/path?key=value"},
		"Jan 1 host sshd: Accepted key\n":  nil,
		"root:$6$salt$hash:1:0\nbin:*:1\n": nil,
	} {
		bare, settings, ok := Settings(text)
		var got []string
		for _, s := range settings {
			got = append(got, bare[s.Start:s.End])
		}
		if !slices.Equal(got, want) || ok != (want != nil) || strings.Contains(bare, "#") {
			t.Errorf("%q gave %q in %q", text, got, bare)
		}
	}
}

func TestAStandInIsTheSameEverywhere(t *testing.T) {
	var s StandIns
	token, word := s.Add("p@ss/w0rd-12", true), s.Add("zabbix", false)
	for got, want := range map[string]string{
		s.Request("/v1?a=p%40ss%2Fw0rd-12&user=zabbix&mode=zabbixd"): "/v1?a=" + token + "&user=*&mode=zabbixd",
		s.Request("token=p@ss/w0rd-12 password=unknown"):             "token=" + token + " password=*",
		s.Supply("db://u:zabbix@host/p@ss/w0rd-12"):                  "db://u:" + word + "@host/" + token,
		string(s.Answer([]byte("zabbix 1\npassword=zabbix\n"))):      "zabbix 1\npassword=" + word + "\n",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if len(token) != len("p@ss/w0rd-12") || !IsMadeUp(token) || token == word {
		t.Errorf("the stand-ins are %q and %q", token, word)
	}
}

func TestASecretIsMaskedInsideBase64(t *testing.T) {
	const secret = "correct-horse-9"
	r := New(subject.Default(), "/plan", Inputs{Variables: map[string]string{"PASSWORD": secret}})
	for _, account := range []string{"a:", "ab:", "abc:"} {
		if got := r.Quote(base64.StdEncoding.EncodeToString([]byte(account + secret))); !strings.Contains(got, "$PASSWORD") {
			t.Errorf("%s became %s", account, got)
		}
	}
}

func TestWithNoTracerEveryOpaqueWordOfAnErrorIsMasked(t *testing.T) {
	result := &spec.Result{Stderr: spec.Stream{Data: []byte("no login with k3J9x0Qw7\n")}}
	if got := New(subject.Default(), "", Inputs{}.Seen(false, result)).Quote("with k3J9x0Qw7"); got != "with ***" {
		t.Error(got)
	}
}

func TestThePartsOfAValueThatCouldBeSecret(t *testing.T) {
	for value, want := range map[string]string{
		"plainword":                             "plainword",
		"10:20000":                              "",
		"/var/lib/app":                          "",
		"https://db01prod/hooks/k3J9x0Qw7?v=1":  "k3J9x0Qw7",
		"-h127.0.0.1 -umon -pk3J9x0Qw7":         "k3J9x0Qw7",
		"--host=127.0.0.1 --password=plainword": "plainword",
		"--defaults-file=/etc/my.cnf":           "",
	} {
		if got := strings.Join(PartsOf(value), " "); got != want {
			t.Errorf("%s gave %q", value, got)
		}
	}
}

func TestWhatAPrivateFileHolds(t *testing.T) {
	for _, c := range []struct {
		text, value string
		certain     bool
	}{
		{"host db1\npassword plainword\n", "plainword", true},
		{"<c><password>plainword</password></c>\n", "plainword", true},
		{"mon:Hunter2Hunter\n", "Hunter2Hunter", false},
		{`{"password": 839201745}`, "839201745", false},
		{`{"k3J9x0Qw7Lm2Zp8Rt5": 1}`, "k3J9x0Qw7Lm2Zp8Rt5", false},
		{"bindpw: 48151623\n", "48151623", false},
		{"snmp: s3cr3\n", "s3cr3", false},
		{"hook = https://example.test/abcdefghijklmnopq\n", "abcdefghijklmnopq", false},
		{"key = 1a2b3c4d5e6f7a8b\n", "1a2b3c4d5e6f7a8b", true},
		{"#!/bin/sh\nrun token=k3J9x0Qw7\n", "k3J9x0Qw7", true},
		{"k3J9x0Qw7Lm2Zp8Rt5\n", "k3J9x0Qw7Lm2Zp8Rt5", true},
		{"last_pass = 2026-12-30\n", "2026-12-30", false},
		{"Jan 1 app failed password=invalid_password\n", "invalid_password", false},
	} {
		found, certain := false, false
		for _, v := range InPrivateFile("/etc/app", c.text) {
			found, certain = found || v.Value == c.value, certain || v.Certain && v.Value == c.value
		}
		if !found || certain != c.certain {
			t.Errorf("%q: found %t, certain %t", c.text, found, certain)
		}
	}
}

func TestASecretIsFoundAsLibrariesQuoteIt(t *testing.T) {
	const secret = "Grü@my pw/2"
	for _, text := range []string{"Gr%C3%BC%40my%20pw/2", "Gr%C3%BC%40my+pw%2F2", `Gr\u00fc@my pw/2`, `Gr\u00fc@my pw\/2`} {
		if !Occurring([]string{secret}, "p="+text)[secret] {
			t.Errorf("not found in %s", text)
		}
	}
}

func TestANamedSecretIsFoundInALargeAnswer(t *testing.T) {
	filler := strings.Repeat(`{"id": 1},`, 100_000)
	if got := NamedIn(filler + `{"Password": "plainword"}` + filler); !slices.Equal(got, []string{"plainword"}) {
		t.Errorf("got %q", got)
	}
}

func TestAnArgumentMasksNoOrdinaryWord(t *testing.T) {
	args := [][]string{{"--pool", "connection_pool1", `socket.create_connection(("db", 5432))`}}
	r := New(subject.Default(), "", Inputs{Args: args}.Seen(false))
	if got := r.Quote("a connection of connection_pool1"); got != "a connection of ***" {
		t.Error(got)
	}
}

func TestAKeyInBase64IsOneWordAndAPathIsNot(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	for _, size := range []int{16, 30, 32, 64} {
		tried, missed := 0, 0
		for tried < 500 {
			key := make([]byte, size)
			random.Read(key)
			text := base64.StdEncoding.EncodeToString(key)
			if !strings.Contains(text, "/") {
				continue
			}
			tried++
			if !slices.Contains(RandomWords("peer\t"+text+"\t51820"), strings.TrimRight(text, "=")) {
				missed++
			}
		}
		// Without padding, a key may look just like a path.
		if most := map[int]int{16: 10, 30: 30}[size]; missed > most {
			t.Errorf("%d of %d keys of %d bytes are not found whole", missed, tried, size)
		}
	}
	const token = "Zq8LmT3xVb7RkW2pHn5YcD9sGf4J"
	for text, want := range map[string][]string{
		"/api/" + token: {token},
		"https://hooks.example.test/services/" + token: {token},
		"host:8080/" + token:                           {token},
		"/Volumes/TimeMachine/MacBookPro2021=5":        nil,
		"HeapMemoryUsage/NonHeapMemoryUsage/Committed": nil,
	} {
		if got := RandomWords(text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

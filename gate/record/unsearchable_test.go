package record

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gate/gate/sandbox/compression"
	"github.com/gate/gate/sandbox/spec"
)

func packed(text string, layers ...string) string {
	return string(compression.Layers(layers).Pack([]byte(text)))
}

// gets has the script get a reply with some headers, each after a bar.
func gets(headers, body string) func(*realRun) {
	return connects(talk(80, message("GET /s HTTP/1.1|Host: 192.0.2.1", ""), message("HTTP/1.1 200 OK"+headers, body)))
}

// carriers holds each way in which the same bytes can come into a sample.
func carriers(data string) map[string]func(*realRun) {
	noisy, counter := call("tool", "", 0), read("/proc/stat", "1", 0o444)
	noisy.Err, counter.Then = []byte(data), [][]byte{[]byte(data)}
	return map[string]func(*realRun){
		"a file": uses(read("/srv/app/f", data, 0o644)), "a later content": uses(counter),
		"an included file": all(uses(read("/srv/app/f", data, 0o600)), func(r *realRun) { r.Include = list("/srv/app") }),
		"a program":        runs(call("tool", data, 0)), "its stderr": runs(noisy),
		"its file": calls(func(_ *realRun, run *spec.ProgramRun) {
			run.Creates = []spec.ProgramFile{{Path: "/srv/out", Data: []byte(data), Used: true}}
		}),
		"a download": gets("", data),
		"a socket":   connects(talk(7, "get\n", data)), "stdout": prints(data), "a published file": writes("o", data, 0o644),
	}
}

func TestASecretIsReplacedInCompressedData(t *testing.T) {
	const secret = "FAKEs3cret99"
	text := strings.Repeat("the job was done\n", 20) + "by " + secret + "\n"
	var cases []draftCase
	for name, change := range carriers(packed(text, spec.Gzip)) {
		cases = append(cases, draftCase{name, all(passes("API_TOKEN", secret), change), nil, list("FAKE")})
	}
	named := strings.Replace(text, "by ", "password=", 1)
	testDrafts(t, append(cases, []draftCase{
		{"one that only the data names", runs(call("tool", packed(named, spec.Zstandard), 0)), list("password=madeup"), list("FAKE")},
	}...))
	run := plainRun(t)
	gets("|Content-Encoding: gzip, br", packed(named, spec.Brotli, spec.Gzip))(&run)
	inner, _ := compression.Unpack(spec.Brotli, draftLeg(run).leg.HTTP[0].Body.Data)
	expectPieces(t, compression.Text(inner), list("password=madeup"), list("FAKE"))
}

func TestWhatCannotBeSearchedIsNotSaved(t *testing.T) {
	refused := func(name string, change func(*realRun), cause string) {
		t.Helper()
		run := plainRun(t)
		change(&run)
		if err := fmt.Sprint(draftLeg(run).refusal); !strings.Contains(err, cause) || strings.Contains(err, "FAKE") {
			t.Errorf("%s: %s", name, err)
		}
	}
	zipped := packed("some words", spec.Gzip)
	for data, cause := range map[string]string{"\xfd7zXZ\x00\x00\x04": "format xz", zipped[:15]: "damaged"} {
		for name, change := range carriers(data) {
			refused(name, change, cause)
		}
	}
	posts := func(headers, body string) func(*realRun) {
		return connects(talk(80, message("POST /?token=FAKEt0ken99 HTTP/1.1"+headers, body), message("HTTP/1.1 200 OK", "")))
	}
	refused("another encoding", gets("|Content-Encoding: other", "?"), `the reply from http://192.0.2.1/s cannot`)
	refused("beneath br", gets("|Content-Encoding: br", packed("\xfd7zXZ\x00", spec.Brotli)), "format xz")
	refused("a damaged body", gets("|Content-Encoding: br", "\xff\xff"), `encoding "br"`)
	refused("a request", posts("|Content-Encoding: snappy", "?"), "the request to http://192.0.2.1/?token=* cannot")
	refused("an upload", posts("", "--a\r\n\r\n"+zipped+"\r\n--a--"), "sent to 192.0.2.1:80 cannot")
	refused("a program's input", calls(func(_ *realRun, run *spec.ProgramRun) { run.Stdin = []byte(zipped) }), "sent to db")
	for name, change := range map[string]func(*realRun){
		"a request in gzip": posts("|Content-Encoding: gzip", zipped), "identity": posts("|Content-Encoding: identity", "a"),
		"no body": posts("|Content-Encoding: other", ""), "a file that is not copied": uses(read("/srv/app/f", zipped[:15], 0o600)),
	} {
		refused(name, change, "<nil>")
	}
}

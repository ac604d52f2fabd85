package record

import (
	"encoding/base64"
	"os"
	"strings"
	"testing"

	"github.com/gate/gate/sandbox/spec"
)

func passes(name, value string) func(*realRun) {
	return func(r *realRun) { r.Env, r.Passed = map[string]string{name: value}, list(name) }
}

func declines(each ...precaution) func(*realRun) {
	return func(r *realRun) {
		r.Declined = map[precaution]bool{}
		for _, p := range each {
			r.Declined[p] = true
		}
	}
}

func TestNoSecretIsSaved(t *testing.T) {
	const secret, random = "FAKEs3cret99", "FAKEq7Zx81LmPw04Rt6Yb2Nc"
	ok, basic := message("HTTP/1.1 200 OK", "17"), base64.StdEncoding.EncodeToString([]byte("me:"+secret))
	asks := func(start, body, reply string) func(*realRun) {
		return connects(talk(80, message(strings.Replace(start, "|", " HTTP/1.1|", 1), body), reply))
	}
	token, noisy := passes("API_TOKEN", secret), call("tool", "", 0)
	noisy.Err = []byte("using " + secret)
	counter := read("/proc/stat", "1", 0o444)
	counter.Then = [][]byte{[]byte(secret)}
	cases := []draftCase{
		{name: "a variable", change: token, holds: list(`env.API_TOKEN = "madeup`,
			"# replaced: the variable API_TOKEN")},
		{name: "a variable that is needed", change: all(token, declines(precaution{Variable: "API_TOKEN"})),
			holds: list(`pass_env = ["API_TOKEN"]`)},
		{name: "a URL in a variable", change: passes("DB", "postgres://me:"+secret+"@db/app"), holds: list("@db/app")},
		{name: "an argument", change: withArgs("--password", secret, "-w", "90"),
			holds: list(`"--password", "madeup`, `"90"`)},
		{name: "an argument that is passed on", change: all(withArgs("-x", secret),
			runs(call("tool "+secret, "1", 0)))},
		{name: "a program's argument", change: runs(call("tool --token="+secret, "1", 0)), holds: list("--token=")},
		{name: "a program's output", change: runs(call("tool", "password="+secret+"\njobs=17\n", 0)),
			holds: list("jobs=17")},
		{name: "a random word in an output", change: runs(call("tool", "session "+random, 0))},
		{name: "a long output", change: all(token, runs(call("tool", strings.Repeat("a ", 99)+secret, 0)))},
		{name: "a program's stderr", change: all(token, runs(noisy))},
		{name: "stdout", change: all(token, prints("the key is "+secret+"\n"))},
		{name: "a published file", change: all(token, writes("o.json", `["`+secret+`"]`, 0o644))},
		{name: "a public file", change: uses(read("/srv/app/c", "password = "+secret+"\nport = 1\n", 0o644)),
			holds: list("port = 1")},
		{name: "a file's later content", change: all(token, uses(counter))},
		{name: "a private file", change: uses(read("/srv/app/c", "# FAKE remark\ntoken = "+secret+"\nport = 1\n",
			0o600)), holds: list("token = madeup", "port = 1")},
		{name: "a private file that is needed", holds: list("not copied"),
			change: all(uses(read("/srv/app/c", "token = "+secret+"\n", 0o600)),
				declines(precaution{File: "/srv/app/c"}))},
		{name: "a query", change: asks("GET /?token="+secret+"|Host: 192.0.2.1", "", ok), holds: list("/?token=")},
		{name: "a request's body", change: asks("POST /|Host: 192.0.2.1", `{"password": "`+secret+`"}`, ok)},
		{name: "a login that is echoed", change: asks("GET /|Authorization: Basic "+basic, "",
			message("HTTP/1.1 200 OK", secret+" "+basic)), lacks: list(basic)},
		{name: "a reply", change: asks("GET /|Host: 192.0.2.1", "",
			message("HTTP/1.1 200 OK", `{"token": "`+secret+`"}`))},
		{name: "a reply's headers", change: all(token, asks("GET /|Host: 192.0.2.1", "",
			message("HTTP/1.1 302 Found|Location: /"+secret+"|X-Auth-Token: "+random, "")))},
		{name: "a socket", change: connects(talk(7, "AUTH "+secret+"\r\n", "+OK "+secret+"\r\n")),
			holds: list("AUTH ")},
	}
	for i := range cases {
		cases[i].lacks = append(cases[i].lacks, "FAKE")
	}
	testDrafts(t, cases)
}

func TestWhatIsNoSecretIsKept(t *testing.T) {
	const id = "3fa9c0d1e2b44a7f9c3d8e1f2a6b7c8d"
	testDrafts(t, []draftCase{
		{"an id that is printed", all(runs(call("tool", id, 0)), prints(`up{id="`+id+`"} 1`+"\n")),
			list(`out = "` + id), list("replaced")},
		{"a value that the replay needs", all(runs(call("tool", id, 0)), declines(precaution{Value: id, Random: true})),
			list(`out = "`+id, "is saved as it is"), nil},
		{"a mode and a number", withArgs("config", "--limit", "90"), list(`["config", "--limit", "90"]`), nil},
	})
}

// says gives the script a text.
func says(code string) func(*realRun) {
	return func(r *realRun) {
		r.Source = []byte(code)
		os.WriteFile(r.Reading.Path, r.Source, 0o755)
		r.Reading.SHA256 = digest(code)
	}
}

func TestAPasswordThatIsAPlainWord(t *testing.T) {
	variable, printed := passes("DB_PASSWORD", "mango"), prints("in with mango\n")
	file := func(text string) func(*realRun) { return uses(read("/srv/app/c", text, 0o600)) }
	word, real := precaution{Word: "mango"}, precaution{Variable: "DB_PASSWORD"}
	gone, stays := list("mango"), list(">>in with mango\n", "is saved as it is")
	testDrafts(t, []draftCase{
		{"from a variable", all(variable, printed), list("in with madeup1x"), gone},
		{"from a private file", all(file("password = mango\n"), printed), list("in with madeup1x", "password = madeup1x"), gone},
		{"from an argument", all(withArgs("--password", "mango"), printed), list("in with madeup1x"), gone},
		{"a number", all(passes("DB_PASSWORD", "48151"), prints("in with 48151\n")), nil, list("48151")},
		{"in a published file", all(variable, writes("o.json", `["mango"]`, 0o644)), list(`["madeup1x"]`), gone},
		{"repeated by a program", all(variable, runs(call("db", "hello mango", 0)), declines(word)), list("hello madeup1x"), gone},
		{"where the replay has the real one", all(variable, printed, declines(word, real)), list("pass_env"), gone},
		{"printed by chance", all(variable, printed, declines(word)), stays, nil},
		{"a word of the code", all(says("echo in with mango"), variable, printed, declines(word, real)), stays, nil},
		{"a part of such a word", all(says("mangos=1"), variable, printed, declines(word, real)), list("in with madeup1x"), nil},
		{"the baseline keeps its words", all(says("mango=1"), variable, printed), list(">>mango=1<<", "in with madeup1x"), nil},
		{"a longer word", all(variable, prints("in with mangos\n")), list("in with mangos"), nil},
		{"a switch", all(passes("USE_PASSWORD", "true"), prints(`{"up": true}`)), list(`{"up": true}`), nil},
		{"a switch in a file", all(file("use_password = true\n"), prints(`{"up": true}`)), list(`{"up": true}`, "not copied"), nil},
		{"a setting that is no password", all(file("fruit = mango\n"), printed), list("in with mango"), nil},
	})
}

func TestTheOtherWaysOfASecret(t *testing.T) {
	const secret, random = "FAKEs3cret99", "FAKEq7Zx81LmPw04Rt6Yb2Nc"
	spare := func(name, value string) func(*realRun) {
		return func(r *realRun) { r.Spare = map[string]string{name: value} }
	}
	passedOn := all(passes("API_TOKEN", secret), runs(call("tool "+secret, "1", 0)))
	cases := []draftCase{
		{"a spare variable that a program repeats", all(spare("DB_PASSWORD", secret), runs(call("tool", "as "+secret, 0))), list("a variable of yours, by"), nil},
		{"a spare one that is printed", all(spare("DB", "db://me:"+secret+"@h"), prints("as "+secret)), nil, nil},
		{"a spare one that is not used", spare("DB_PASSWORD", secret), nil, list("replaced")},
		{"a call must hold the made-up value", passedOn, list(`args = ["madeup`), nil},
		{"unless the replay then differs", all(passedOn, declines(precaution{Exact: true})), list(`args = ["*"]`), nil},
		{"a program's own option", runs(call("ipmitool -P FAKE sdr", "1", 0)), list(`["-P", "*", "sdr"]`, "a login to ipmitool, by *"), nil},
		{"a variable of sudo", runs(call("sudo PASSWORD=FAKE cat /a", "1", 0)), list(`"PASSWORD=*"`), nil},
		{"a signature", runs(call("tool "+random, "1", 0)), list(`args = ["*"]`), nil},
		{"a one-letter option", withArgs("-x", "FAKEplain"), list(`"-x", "madeup`), nil},
		{"the target of a link", all(passes("API_TOKEN", secret), uses(spec.Input{Path: "/srv/app/l", Kind: spec.InputLink, Data: []byte(secret)})), nil, nil},
		{"the name of a sample", runs(call("tool --token="+secret, strings.Repeat("a ", 99), 0)), list("tool-token.txt"), nil},
		{"a note", all(passes("API_TOKEN", secret), func(r *realRun) { r.Result.Recording.Devices = list(secret) }), list("device madeup"), nil},
		{"a plain word that is passed on", all(uses(read("/srv/app/c", "db = FAKEdb\n", 0o600)), runs(call("tool FAKEdb", "1", 0))),
			list(`db = madeup1x`, `args = ["madeup1x"]`), nil},
		{"two from one place", runs(call("tool", random+" "+random+"2", 0)), list("a value from tool, by madeup1", ", and 1 more"), nil},
		{"a private token with no name", uses(read("/srv/app/c", "id = "+secret+"\n", 0o600)), list("id = madeup"), nil},
		{"a private token that is printed", all(passes("ID", random), prints("as "+random)), list("as madeup"), nil},
		{"a token in a variable that is needed", all(passes("ID", secret), declines(precaution{Variable: "ID"}), runs(call("tool "+secret, "1", 0))),
			list(`args = ["*"]`, "pass_env"), nil},
		{"a password that the code holds too", all(passedOn, says("a="+secret)), list(`args = ["*"]`), nil},
		{"one that is found twice", all(withArgs("--password", "FAKEword"), runs(call("tool FAKEword", "token=FAKEword", 0)), declines(precaution{Value: "FAKEword"})), nil, nil},
		{"a token with no option", withArgs(secret), list(`args = ["madeup`), nil},
		{"a key beside a certificate", uses(read("/srv/app/k", "-----BEGIN CERTIFICATE-----\n"+random+"\n-----END PRIVATE KEY-----", 0o644)), nil, nil},
		{"a table of the firmware's", uses(read("/sys/firmware/acpi/MSDM", "FAKE a\n", 0o400)), list("not copied"), nil},
	}
	for i := range cases {
		cases[i].lacks = append(cases[i].lacks, "FAKE")
	}
	const id = "3fa9c0d1e2b44a7f9c3d8e1f2a6b7c8d"
	gives, kept := runs(call("tool", id, 0)), list(`out = "`+id)
	testDrafts(t, append(cases, []draftCase{
		{"an id that is printed short", all(gives, prints("id "+id[:12]+" is up\n")), kept, nil},
		{"an id in the code", all(gives, says(id)), kept, nil},
		{"an id in a path", all(gives, uses(listing("/srv/d", spec.Entry{Name: id}))), kept, nil},
		{"an id in a published file", all(gives, writes("o", id, 0o644)), kept, nil},
		{"an id in a private file only", all(gives, writes("o", id, 0o640)), nil, list(id)},
		{"a private id that is printed short", all(passes("ID", id), prints("id "+id[:12]+" is up\n")), nil, list(id)},
		{"a certificate", uses(read("/srv/app/k", "-----BEGIN CERTIFICATE-----\n"+id, 0o644)), list(id), nil},
		{"a mask of the kernel's", uses(read("/proc/irq/mask", id, 0o444)), list(id), nil},
		{"a process's variable that leads to a file", uses(read("/proc/7/environ", "D=/srv/app\x00E=/srv/b\x00", 0o400), read("/srv/app/f", "1", 0o644)),
			list("D=/srv/app\x00E=madeup"), nil},
	}...))
}

package format

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// An exporter is a node_exporter that reads one folder with its textfile collector.
type exporter struct {
	binary, folder, url string
	// stop is nil while no process runs.
	stop func()
}

func newExporter(t *testing.T) *exporter {
	binary, err := exec.LookPath("prometheus-node-exporter")
	if err != nil {
		const reason = "prometheus-node-exporter is not on PATH; install Debian's package of that name"
		if os.Getenv("CI") == "true" {
			t.Fatal(reason)
		}
		t.Skip(reason)
	}
	e := &exporter{binary: binary, folder: t.TempDir()}
	t.Cleanup(func() {
		if e.stop != nil {
			e.stop()
		}
	})
	return e
}

// start tries again if another process takes the free port first.
func (e *exporter) start(t *testing.T) {
	var log string
	for range 5 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		address := listener.Addr().String()
		listener.Close()
		command := exec.CommandContext(t.Context(), e.binary, "--web.listen-address="+address,
			"--collector.disable-defaults", "--collector.textfile", "--collector.textfile.directory="+e.folder)
		stderr, err := command.StderrPipe()
		if err == nil {
			err = command.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		stop := func() {
			command.Process.Kill()
			command.Wait()
		}
		watchdog := time.AfterFunc(time.Minute, func() { command.Process.Kill() })
		for lines := bufio.NewScanner(stderr); lines.Scan(); log += lines.Text() + "\n" {
			// It logs this once it holds the port, so no request can reach another program.
			if strings.Contains(lines.Text(), "TLS is disabled") {
				watchdog.Stop()
				go io.Copy(io.Discard, stderr)
				e.url, e.stop = "http://"+address+"/metrics", stop
				return
			}
		}
		watchdog.Stop()
		stop()
	}
	t.Fatalf("the exporter did not start:\n%s", log)
}

// scrape returns what the exporter serves for these files, or "" if they crash it.
func (e *exporter) scrape(t *testing.T, files []string) string {
	if e.stop == nil {
		e.start(t)
	}
	for i, text := range files {
		path := filepath.Join(e.folder, fmt.Sprintf("%d.prom", i))
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		defer os.Remove(path)
	}
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}
	response, err := client.Get(e.url)
	if err != nil {
		e.stop()
		e.stop = nil
		return ""
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

// samplesOf lists the samples of text in a form that does not depend on how their numbers are spelled. It checks
// nothing, so that it can say what a faulty file was meant to give.
func samplesOf(text string) (samples []string) {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		var s selector
		rest, _ := s.read(line)
		for i, l := range s.labels {
			if bound, err := strconv.ParseFloat(l.value, 64); err == nil && (l.name == "le" || l.name == "quantile") {
				s.labels[i].value = fmt.Sprint(bound)
			}
		}
		number, _ := cutWord(trimBlanks(rest))
		value, _ := strconv.ParseFloat(number, 64)
		samples = append(samples, fmt.Sprint(s.name, labelIdentity(s.labels), " ", value))
	}
	return samples
}

// isWhole reports whether a scrape holds every sample of the files, and all that the exporter serves without them.
func isWhole(scrape string, files []string, ownHelp []string) bool {
	served := samplesOf(scrape)
	for _, sample := range samplesOf(strings.Join(files, "\n") + "\nnode_textfile_scrape_error 0") {
		i := slices.Index(served, sample)
		if i < 0 {
			return false
		}
		served = slices.Delete(served, i, i+1)
	}
	return !slices.ContainsFunc(ownHelp, func(line string) bool { return !strings.Contains(scrape, line) })
}

type judgement string

const (
	passes judgement = "passes"
	warns  judgement = "warns"
	fails  judgement = "fails"
)

func judgeTextfiles(texts []string) judgement {
	result := passes
	var files []Textfile
	for _, text := range texts {
		document, err := Parse("prometheus", []byte(text), Options{Textfile: true})
		if err != nil {
			return fails
		}
		if len(document.Warnings) > 0 {
			result = warns
		}
		files = append(files, Textfile{Document: document})
	}
	if len(Conflicts(files)) > 0 {
		return fails
	}
	return result
}

const (
	aHistogram = "# TYPE h histogram\n"
	aSummary   = "# TYPE s summary\n"
	nextFile   = "---\n"
)

var textfileCases = map[judgement][]string{
	passes: {
		"a 1\n", histogram, "a:b{_c=\"é\\n\\\\\\\"\",} -1.5e3\n", "  a\t{ b = \"c\" }\t+Inf\n\n# EOF\n", "a{}NaN\n",
		"a{x=\"1\"} 1\nb 2\na{y=\"1\"} 3\n", "# HELP a x\\\\y\\n\n# TYPE a COUNTER\na 1\n", "a 1\n# HELP a late\n",
		"# HELP a\n# TYPE a \na 1\n", "# HELP a x\r\na 1\n", "a{le=\"1\"} 1\na{le=\"x\"} 2\n", "a_sum 1\na 2\n",
		aSummary + "s{quantile=\"0.50\"} 1.5\ns_sum 2\ns_count 3\ns_bucket 4\n", aSummary + "s_sum{le=\"1\"} 2\n",
		aHistogram + "h_bucket{le=\"1.0\",quantile=\"x\"} 1\n", "h_sum 1\n" + aHistogram,
		"process_count 1\ngo_builds 2\nnode_disk_temp_celsius 3\nnode_textfile_age 4\n",
		"a{f=\"1\"} 1\n" + nextFile + "a{f=\"2\"} 2\n",
		"# HELP a x\na{f=\"1\"} 1\n" + nextFile + "# HELP a x\n# TYPE a untyped\na{g=\"1\"} 2\n",
		"# HELP a x\na 1\n" + nextFile + "# HELP a y\nb 2\n",
		aSummary + "s_sum 1\n" + nextFile + "s_bucket 1\n",
	},
	warns: {
		"{\"a.b\"} 1\n", "\"a\" 1\n", "a{\"b\"=\"c\"} 1\n", "# HELP \"a\" x\na 1\n", "# HELP a \\\"x\\\"\na 1\n",
		"process_open_fds 12345\n", "go_goroutines 12345\n", aHistogram + "h{le=\"1\"} 1\n",
		aHistogram + "h_sum{le=\"1\"} 1\n", aHistogram + "h_count 1.5\n", aSummary + "s_count -1\n",
		"# TYPE h gauge_histogram\nh_sum 1\n",
	},
	fails: {
		"up{__dev=\"a\"} 1\n", "a{__name__=\"b\"} 1\n", "a{1b=\"c\"} 1\n", "a{b:c=\"d\"} 1\n", "1a 1\n", "a-b 1\n",
		"a 1", "a 1 \n", "a 1\r\n", bom + "a 1\n", "a{b=\"\xff\"} 1\n", "a{b=\"\\t\"} 1\n", "a None\n", "a 1_0\n",
		"a 1 1700000000000\n", "a 1 +1\n", "a 1 -1\n", "a 1\na 2\n", "a{x=\"1\",x=\"2\"} 1\n",
		"# HELP a x\n# HELP a y\na 1\n", "a 1\n# TYPE a gauge\n", "# TYPE a info\na 1\n", "# TYPE a gauge \na 1\n",
		"# HELP a C:\\temp\na 1\n", "# HELP a-b x\na 1\n",
		"# TYPE h gaugehistogram\nh_sum 1\n", "# TYPE h gauge_histogram\nh 1\n",
		aSummary + "s{d=\"a\"} 41\n", aSummary + "s{quantile=\"NaN\"} 41\n", aSummary + "s{quantile=\"x\"} 41\n",
		aSummary + "s{quantile=\"0.5\"} 1\ns{quantile=\".50\"} 2\n",
		aHistogram + "h 41\n", aHistogram + "h_bucket 41\n", aHistogram + "h_bucket{le=\"1\"} -1\n",
		aHistogram + "h_bucket{le=\"1\"} 1\nh_bucket{le=\"1.0\"} 2\n",
		aHistogram + "h_bucket{le=\"0\"} 1\nh_bucket{le=\"-0\"} 2\n",
		aHistogram + "h_bucket{le=\"Inf\"} 1\nh_bucket{le=\"+Inf\"} 2\n",
		aHistogram + "h_sum{le=\"1\"} 1\nh_sum{le=\"2\"} 2\n",
		"h_sum 7\n" + aHistogram + "h_count 1\n",
		"node_textfile_scrape_error 7\n", "node_exporter_build_info 7\n", "node_scrape_collector_success 7\n",
		"a 1\n" + nextFile + "a 2\n",
		"# HELP a x\na{f=\"1\"} 1\n" + nextFile + "# HELP a y\na{f=\"2\"} 2\n",
		"# HELP a x\na{f=\"1\"} 1\n" + nextFile + "a{f=\"2\"} 2\n",
		"# TYPE a gauge\na{f=\"1\"} 1\n" + nextFile + "a{f=\"2\"} 2\n",
		aHistogram + "h_bucket{le=\"1\"} 1\n" + nextFile + aHistogram + "h_bucket{le=\"2\"} 2\n",
		aHistogram + "h_count 1\n" + nextFile + "h_sum{f=\"1\"} 7\n",
	},
}

func TestTextfilesAreJudged(t *testing.T) {
	for want, cases := range textfileCases {
		for _, text := range cases {
			if got := judgeTextfiles(strings.Split(text, nextFile)); got != want {
				t.Errorf("the gate %s %q, want that it %s", got, text, want)
			}
		}
	}
}

func TestTextfilesAgreeWithNodeExporter(t *testing.T) {
	e := newExporter(t)
	var ownHelp []string
	for line := range strings.Lines(e.scrape(t, nil)) {
		if !strings.HasPrefix(line, "# HELP ") {
			continue
		}
		ownHelp = append(ownHelp, line)
		if name := strings.Fields(line)[2]; judgeTextfiles([]string{name + " 1\n"}) == passes {
			t.Errorf("the gate passes %s, which the exporter serves itself", name)
		}
	}
	if len(ownHelp) == 0 {
		t.Fatal("the exporter serves nothing for an empty folder")
	}
	for _, text := range slices.Concat(textfileCases[passes], textfileCases[warns], textfileCases[fails]) {
		files := strings.Split(text, nextFile)
		switch got, whole := judgeTextfiles(files), isWhole(e.scrape(t, files), files, ownHelp); {
		case got == passes && !whole:
			t.Errorf("the gate passes %q, but the exporter does not serve it whole", text)
		case got == fails && whole:
			t.Errorf("the gate fails %q, but the exporter serves it whole", text)
		case got == warns && whole:
			t.Logf("the gate warns of %q, and this version of the exporter serves it whole", text)
		}
	}
}

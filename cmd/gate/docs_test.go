package main

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/alecthomas/kong"
	"github.com/bmatcuk/doublestar/v4"

	"github.com/gate/gate/gate"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)(?: title=\"([^\"]+)\")?\n(.*?)^```$")
	// What a page shows of these is one host's, at one time.
	hostDependent = regexp.MustCompile(
		`sha256:[0-9a-f]+|[0-9a-f]{16,64}|Python \d\S+|isolation: \w+|\d{4}-\d\d-\d\dT\S+Z`)
	docLink = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
)

func manualPages(t *testing.T) []string {
	pages, err := doublestar.FilepathGlob("../../docs/**/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	return append([]string{"../../README.md"}, pages...)
}

func TestManual(t *testing.T) {
	t.Parallel()
	for _, page := range manualPages(t) {
		name := strings.TrimPrefix(filepath.ToSlash(page), "../../")
		t.Run(strings.TrimPrefix(name, "docs/"), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			for _, link := range docLink.FindAllStringSubmatch(fencedBlock.ReplaceAllString(string(text), ""), -1) {
				target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
				if _, err := os.Stat(target); err != nil || link[2] != "" && !hasAnchor(target, link[2]) {
					t.Errorf("broken link: %s", link[0])
				}
			}
			// Of the other pages, `make test` checks only the links and the plans.
			runsCommands := testingAll() || name == "README.md" || name == "docs/tutorial.md"
			if name == "docs/tutorial.md" && !testingAll() {
				// The first few variations show all that the page does.
				text = bytes.ReplaceAll(text, []byte("$ gate run"), []byte("$ gate run --variations 30"))
			}
			// A page must work in an empty folder, unless it tells the reader to start from the example.
			dir := t.TempDir()
			if strings.Contains(string(text), "`fixtures/example`") {
				if err := os.CopyFS(dir, os.DirFS("../../fixtures/example")); err != nil {
					t.Fatal(err)
				}
			}
			for _, block := range fencedBlock.FindAllStringSubmatch(string(text), -1) {
				if runsCommands || block[1] != "console" {
					dir = followBlock(t, dir, block[1], block[2], block[3])
				}
			}
		})
	}
}

func hasAnchor(page, anchor string) bool {
	text, _ := os.ReadFile(page)
	for line := range strings.Lines(string(text)) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(line), "")
		if line[0] == '#' && strings.ReplaceAll(strings.TrimSpace(words), " ", "-") == anchor {
			return true
		}
	}
	return false
}

// followBlock returns the folder that the reader is in afterwards.
func followBlock(t *testing.T, dir, language, title, body string) string {
	const driver = "import psycopg2"
	if testingAll() && strings.Contains(body, driver) && exec.Command(python3, "-c", driver).Run() != nil {
		lacking(t, "this machine lacks psycopg2")
	}
	switch {
	case language == "console":
		for _, step := range strings.Split("\n"+body, "\n$ ")[1:] {
			command, shown, _ := strings.Cut(step, "\n")
			if folder, found := strings.CutPrefix(command, "cd "); found {
				dir = filepath.Join(dir, folder)
				continue
			}
			followCommand(t, dir, command, shown)
		}
	case title != "":
		if err := os.WriteFile(filepath.Join(dir, title), []byte(body), 0o644); err != nil {
			t.Fatal(err)
		}
	case language == "toml":
		plan := filepath.Join(dir, "fragment.toml")
		if err := os.WriteFile(plan, []byte(body), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := gate.Locate(gate.Options{Subject: "collector.py", Plan: plan}); err != nil {
			t.Errorf("%v, in\n%s", err, body)
		}
	}
	return dir
}

// followCommand wants the lines that are shown, in their order. A command that shows none must succeed.
func followCommand(t *testing.T, dir, command, shown string) {
	if !hasLevel("full") && !hasLevel("user") && !hasLevel("landlock") {
		lacking(t, "this machine gives no isolation")
	}
	shell := exec.Command("sh", "-c", command)
	shell.Dir, shell.Env = dir, testEnv(dir)
	output, err := shell.CombinedOutput()
	if strings.TrimSpace(shown) == "" && err != nil {
		t.Fatalf("$ %s\n%s%v", command, output, err)
	}
	rest := "\n" + hostDependent.ReplaceAllString(string(output), "*")
	for line := range strings.Lines(hostDependent.ReplaceAllString(strings.Trim(shown, "\n"), "*")) {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(line, "\n")), `\.\.\.`, ".*")
		found := regexp.MustCompile("(?m)^" + pattern + "$").FindStringIndex(rest)
		if found == nil {
			t.Fatalf("$ %s\n%s\nlacks the line %q", command, output, line)
		}
		rest = rest[found[1]:]
	}
}

func allCommands() []*kong.Node {
	return newParser(&commandLine{}, &strings.Builder{}).Model.Children
}

func TestEveryHelpHasAnExampleThatParses(t *testing.T) {
	for _, command := range allCommands() {
		help, err := exec.Command(gateBinary, command.Name, "--help").Output()
		examples := regexp.MustCompile(
			`(?m)^\s+(gate `+command.Name+`\b[^>|\n]*?)(?: -- .*| *[>|&].*)?$`).FindAllSubmatch(help, -1)
		if err != nil || len(examples) == 0 {
			t.Errorf("gate %s --help has no example (%v):\n%s", command.Name, err, help)
		}
		for _, example := range examples {
			if _, err := newParser(&commandLine{},
				&strings.Builder{}).Parse(strings.Fields(string(example[1]))[1:]); err != nil {
				t.Errorf("%s: %v", example[1], err)
			}
		}
	}
}

// Each command is made to print a name that ASCII cannot show and Latin-1 can show half of.
func TestEveryCommandKeepsToTheLocale(t *testing.T) {
	t.Parallel()
	const name = "é→"
	files := map[string]string{
		name + ".py": "print('{\"a\": 1}')\n", "other.py": "", name + ".toml": "[[case]]\nname = '" + name +
			"'\nedit = [{append = '#'}]\nexpect = 'pass'\n",
		"gate.toml": "subject = '" + name + ".py'\n",
	}
	steps := [][]string{
		{"run", name + ".py", "--isolation", "none", "--json", "v.json"},
		{"test", "--isolation", "none"},
		{"read", name + ".py"},
		{"census", name},
		{"init", name + ".py", "--isolation", "none", "--plan", name + "-new.toml"},
		{"suite", name + ".toml", "--isolation", "none"},
		{"report", "v.json"},
		{"verify", "v.json", name + ".py"},
		{"adopt", "v.json", name + ".py", name + "-live.py"},
		{"rollback", name + "-live.py"},
		{"record", name + ".py", "--plan", "recorded.toml"},
		{"scan", name}, {"status", name}, {"doctor", name}, {"completion", name}, {"man", name},
	}
	if len(steps) != len(allCommands()) {
		t.Errorf("there are %d commands, and %d are tried here", len(allCommands()), len(steps))
	}
	for locale, want := range map[string]string{"C": `\xe9\u2192`, "de_DE.ISO-8859-1": "\xe9\\u2192"} {
		dir := t.TempDir()
		for path, content := range files {
			if err := os.WriteFile(filepath.Join(dir, path), []byte(content), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		for _, step := range steps {
			run := func(args ...string) string {
				command := exec.Command(gateBinary, args...)
				command.Dir, command.Env = dir, append(testEnv(dir), "LC_ALL="+locale)
				output, _ := command.CombinedOutput()
				return string(output)
			}
			if output := run(step...); !strings.Contains(output, want) {
				t.Errorf("under %s, gate %s does not show the name as %q:\n%s", locale, step[0], want, output)
			}
			if help := run(step[0], "--help"); utf8.RuneCountInString(help) != len(help) ||
				!strings.Contains(help, "Usage:") {
				t.Errorf("under %s, gate %s --help is not in one-byte text:\n%s", locale, step[0], help)
			}
		}
	}
}

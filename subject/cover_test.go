package subject

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/subject/lang"
)

// In these scripts, a line that ends in #+ starts a statement that runs, and one that ends in #- one that does not.
// No other line may be said never to have run.

const anyShell = `
# caf` + "\xe9" + `
set -eu #+
echo() { printf '%s\n' "$*"; } #+
unused() {
	echo no #-
}
false && : #+
echo "status $? on line ${LINENO:-9}" #+
if (exit 3); then #+
	echo no #-
elif [ $? = 3 ] #+
then
	! true #+
	echo "negated $?" #+
else
	echo no #-
fi
false || #+
	echo "or $?" && #+
	true || #+
	echo no #-
cat <<END | tr a-z A-Z #+
$(echo inner)
if this; then
END
printf '1\n2\n' | while read -r n; do #+
	case $n in #+
	1) continue ;; #+
	3 | 4) #-
		echo no ;; #-
	*) #+
		awk -v n="$n" 'BEGIN { #+
			if (n == 5)
				print "no"
		}' || exit ;;
	esac
done
x=$( #+
	if false; then #+
		echo no #-
	fi
	echo "in $?" #+
)
set -- -ab "$x" #+
while getopts ab flag; do #+
	echo "$flag $2" #+
done
for i in; do #+
	echo no #-
done
for fd in 3 4 5 6 7 8 9; do (: >&$fd) 2>&- && echo "open $fd"; done #+
(set -a; IFS=0123456789; env | grep -c '^_gate_[0-9]' || :) #+
(set -e; false; echo survived) | cat || : #+
last() { (exit 4) || return; } #+
last || echo "returned $?" #+
(
	exec >&- 2>&- #+
	exit 0 #+
	echo no #-
) &
wait $! #+
`

const onlyBash = `
trap 'echo "error on $LINENO"' ERR; set -E #+
false | true #+
echo "${PIPESTATUS[*]}" #+
show() {
	echo "${PIPESTATUS[*]}"
}
true | (exit 2) | true #+
show #+
: last #+
if [[ $_ == last && #+
	abc =~ (b) ]]; then
	echo "${BASH_REMATCH[1]}" #+
fi
false #+
((1 > 2)) && #+
	echo no #-
function child {
	echo child #+
}
export -f child; bash -c child #+
for ((i = 0; i < 2; i++)); do #+
	list+=("$i") #+
done
while read -r line; do echo "$line" "${list[@]}"; done < <(echo a) #+
text=$(</dev/null
)
`

const perlScript = `

=pod

die "no";

=cut

use strict; use warnings; #+
use constant LIMIT => 5; #+
my %h = (y => 1, s => 2, #+
	q => sub {
		print "no"; #-
	});
sub unused($$) {
	return 1; #-
}
sub half {
	$_[0] / 2; #+
}
$! = 2; $@ = "kept"; $_ = "a#b"; /(b)/; #+
print $! + 0, " $@ $1 ", __LINE__, " ", fileno(DATA), "\n"; #+
if ($h{y} > 1) { #+
	print "no"; #-
} elsif ($h{s} == 2) { #+
	print half($#{[1, 2]}), "\n"; #+
} elsif ($h{s}) { #-
	print "no"; #-
} else {
	print "no"; #-
}
if (!$h{y}) { #+
	print "no"; #-
}
elsif (!$h{s}) { #+
	print "no"; #-
}
if ($h{y}) { #+
	$h{a} = $h{y}, #+
} else {
	$h{a} = $h{s}, #-
}
print <<A, <<'B'; #+
if ($h{y}) {
A
it's
B
s{a}{;}; tr/'/"/; #+
LINE: for my $n (map { $_ + 1 } #+
	1 .. 2) {
	next LINE if $n; #+
	print "no"; #-
}
eval { #+
	die "out"; #+
	print "no"; #-
};
warn $@ =~ /line (\d+)/, "\n"; #+
if (!fork) { #+
	exit; #+
}
wait; $| = 1; print <DATA>; #+
kill 9, $$; #+
print "no"; #-
__DATA__
print "data";
`

const pythonScript = `
"""Text."""
import sys #+
def unused():
    return 1 #-
if len(sys.argv) > 5: #+
    print("no") #-
else:
    print("a", #+
          "b")
`

func TestACoveredCopyBehavesAlikeAndReportsItsLines(t *testing.T) {
	type script struct{ interpreter, text string }
	scripts := []script{{"bash", onlyBash}, {"perl", perlScript}, {"perl -wTCSD", perlScript}, {"python3", pythonScript}}
	for _, shell := range []string{"dash", "bash", "busybox sh"} {
		for _, text := range []string{
			anyShell + "exec echo replaced #+\necho no #-\n",
			"\ntrap 'echo $?' EXIT #+\n(exit 5) #+\nexit #+\necho no #-\n",
			"\necho a #+\nkill -9 $$ #+\necho no #-\n",
			"\nset -e #+\nfalse #+\necho no #-\n",
			"\nset -ex #+\nfalse && : #+\nfalse || #+\necho \"$?\" #+\n",
		} {
			scripts = append(scripts, script{shell, text})
		}
	}
	for _, s := range scripts {
		t.Run(s.interpreter, func(t *testing.T) {
			t.Parallel()
			name, flags, _ := strings.Cut(s.interpreter, " ")
			program, err := exec.LookPath(name)
			if err != nil && os.Getenv("CI") == "" {
				t.Skip("this machine lacks", name)
			}
			dir := t.TempDir()
			path, report := filepath.Join(dir, "script"), filepath.Join(dir, "it's lines")
			source := []byte(strings.TrimSpace("#!"+program+" "+flags) + s.text)
			os.WriteFile(path, source, 0o755)
			os.WriteFile(report, nil, 0o644)
			language, _ := Choose(path, lang.Options{})
			reading, err := language.Read(t.Context(), path, lang.Options{})
			if err != nil {
				t.Fatal(err)
			}
			run := func() string {
				command := append(reading.Command(), path)
				output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
				return fmt.Sprint(string(output), err)
			}
			want := run()
			covered, err := Cover(t.Context(), language, reading, source, report)
			if err != nil {
				t.Fatal(err)
			}
			os.WriteFile(path, covered.Source, 0o755)
			if got := run(); got != want {
				t.Errorf("the copy gives\n%s\nand the original\n%s", got, want)
			}
			reported, _ := os.ReadFile(report)
			expectMarks(t, string(source), covered.Statements, covered.Lines(reported))
		})
	}
}

func expectMarks(t *testing.T, source string, statements []Lines, ran []int) {
	marks := map[int]string{}
	for _, s := range statements {
		if !slices.ContainsFunc(ran, func(line int) bool { return s.First <= line && line <= s.Last }) {
			marks[s.First] = "#-"
		} else if marks[s.First] == "" {
			marks[s.First] = "#+"
		}
	}
	for i, line := range strings.Split(source, "\n") {
		isMarked := strings.HasSuffix(line, "#+") || strings.HasSuffix(line, "#-")
		if got := marks[i+1]; isMarked && (got == "" || !strings.HasSuffix(line, got)) || !isMarked && got == "#-" {
			t.Errorf("line %d is taken for %q: %s", i+1, got, line)
		}
	}
}

func TestAScriptThatCannotBeCoveredGivesAnError(t *testing.T) {
	for name, source := range map[string]string{"shell": "exit\n) data", "other": "puts 1"} {
		covered, err := Cover(t.Context(), Named(name), &lang.Reading{}, []byte(source), "/r")
		if err == nil || covered.Lines([]byte("1\n")) != nil {
			t.Errorf("%s gives %q", name, covered.Source)
		}
	}
}

var constantCases = []struct{ language, source, numbers, words string }{
	{"python", "'''Doc 1.'''\n# 2 'no'\ndef f(x3):\n    r\"no 4\"\n    return x3 > 24 * 60*60 # 5\n", "24 60 86400", ""},
	{"python", "a = 1024**3; b = x / 1000 / 1000 - 1; c = (-5, 1e3, 0x10, 1_500.5, 1 << 20, 2 * (3 * 4))",
		"1024 3 1.073741824e+09 1000 1e+06 1 -5 16 1500.5 20 1.048576e+06 2 4 12 24", ""},
	{"python", "x = ('80%',\n '-w 70 -c90',\n 'ok'\n)\ny = 'it\\'s', '%.2f %5d', 'sda1 utf-8 10.0.0.1', '10G', 'ok'",
		"80 70 90 10", "-w 70 -c90|ok|it's|sda1 utf-8 10.0.0.1|10G"},
	{"python", `re.match(r"^(?P<s>ONLINE|DEGRADED)\s+[0-9]{1,3} a\.b", f"used {x * 100:.1f} of {y['max']}")`,
		"100", "ONLINE|DEGRADED|a.b|used|of|max"},
	{"shell", "# 1\nLIMIT=${1:-80} # 2\n[ $((5*60)) -gt \"$2\" ] && [ $s = up ] 2>&1\nexpr 3 \\* 7", "80 5 60 300 3 7 21", "up"},
	{"shell", "case $s in\n[Oo][Kk]|good) ;;\n*fail*|'not found'|404) ;;\nesac\n[[ $s =~ ^(a1|b2)$ || $s == c* ]]",
		"404", "OK|good|fail|not found|a1|b2|c"},
	{"shell", "df | awk -F: '# 3\n/tmpfs|udev/ { next } $5 / 2 > 1024^2 { print \"big\", $6 }' | grep -E 'x|yy'",
		"2 1024 1.048576e+06", "tmpfs|udev|big|x|yy"},
	{"shell", "$AWK \"\\$4 > 95 {print $v}\"; check --warn=75 -c85 \"é $x 7%\"\n: <<E\n9 no\nE\n", "95 75 85 7", "é"},
	{"shell", "a='ok' b=5 # 6\n) \"", "5", "ok"},
	{"perl", "use 5.010; use POSIX qw(no);\n=pod\n\n1 'no'\n\n=cut\nuse constant MAX => 24*60; $x{a} = $1 / 2; # 3\n__END__\n4",
		"24 60 1440 2", "MAX"},
	{"perl", `print "load $l[0] over 80%\n" if $s =~ /^(up|down) #/ or $s eq 'n/a' or $#x < -1; @a = qw(red 7); y/3/4/; s{old}{5};`,
		"80 -1 7", "load|over 80%|up|down|n/a|red|old"},
	{"perl", "$n = `df | awk '\\$5 > 90 {print}'`; $m = 1024**2;", "90 1024 2 1.048576e+06", ""},
	{"other", "x = 3 * 4 # 5\nputs 'ok'", "3 4 12", "ok"},
}

func TestPatternsAreGivenInOneSyntax(t *testing.T) {
	for _, c := range []struct{ language, source, want string }{
		{"shell", `grep 'up\|down (a)'`, `up|down \(a\)`},
		{"shell", `grep -qE "^$name: (up|down)"`, `^\S+: (up|down)`},
		{"shell", `sed -n 's/^x\([0-9]\+\)/\1/p'`, `^x([0-9]+)`},
		{"perl", `next if /^D[NL]\s+/;`, `^D[NL]\s+`},
		{"python", `re.match(r"^(a|b)\.c", "plain")`, `^(a|b)\.c`},
	} {
		if got := Constants(Named(c.language), []byte(c.source)).Patterns; len(got) != 1 || got[0] != c.want {
			t.Errorf("%s: got %q, want %s", c.source, got, c.want)
		}
	}
}

func TestTheConstantsOfSettings(t *testing.T) {
	found := ConstantsOfSettings([]string{"-w80", "--critical=90%", "--users", "root,ann", "5"})
	if got := fmt.Sprint(found.Numbers, found.Words); got != "[80 90 5] [root ann]" {
		t.Error(got)
	}
}

func TestConstants(t *testing.T) {
	for _, c := range constantCases {
		found := Constants(Named(c.language), []byte(c.source))
		numbers, words := found.Numbers, found.Words
		if fmt.Sprint(numbers) != "["+c.numbers+"]" || strings.Join(words, "|") != c.words {
			t.Errorf("got %v and %q from\n%s", numbers, words, c.source)
		}
	}
}

func FuzzAnySourceCanBeSearched(f *testing.F) {
	for _, c := range constantCases {
		f.Add([]byte(c.source))
	}
	for _, source := range []string{anyShell, onlyBash, perlScript} {
		f.Add([]byte(source))
	}
	f.Fuzz(func(t *testing.T, source []byte) {
		for _, language := range languages {
			Constants(language, source)
		}
		for _, name := range []string{"shell", "perl"} {
			covered, _ := Cover(t.Context(), Named(name), &lang.Reading{}, source, "/r")
			for _, s := range covered.Statements {
				if s.First < 1 || s.Last < s.First || s.Last > 1+strings.Count(string(source), "\n") {
					t.Errorf("%s has a statement on the lines %v", name, s)
				}
			}
		}
	})
}

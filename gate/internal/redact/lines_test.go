package redact

import (
	"strings"
	"testing"

	"github.com/gate/gate/subject"
)

func linesFor(in Inputs) Lines { return Lines{New(subject.Default(), "", in), in.Published} }

func TestASecretInALineOfCodeIsMasked(t *testing.T) {
	for _, line := range []string{
		`PASSWORD = "tiger"`, `DB_PASS=tiger`, `my $pw = 'tiger';`, `  'passwd' => 'tiger',`, `$conf{token} = "tiger";`,
		`PW=${1:-tiger}`, `X="${DB_PASS:-tiger}"`, `os.environ.get("DB_PASSWORD", "tiger")`,
		`p.add_argument("--password", default="tiger")`, `DBI->connect($dsn, "app", "tiger")`,
		`requests.get(url, auth=("app", "tiger"))`, `n=$(mysql -u app -ptiger -e "$q")`, `snmpwalk -v2c -c tiger $host`,
		`run(["redis-cli", "-a", "tiger", "info"])`, `curl -s -u app:tiger http://db/`, `tool --password tiger`,
		`url = "postgres://app:tiger@db/app"`, `dsn = "host=db pwd=tiger"`, `x = "tiger4Tw0"`, `X=tiger_2024`,
		`check app tiger2024 # the login`, `# the old one was tiger!2024`, `secret = "a tiger in a cage"`,
		`h = {"X-Api-Key": "tiger"}`, `h = "Authorization: Bearer tiger"`,
	} {
		if got := linesFor(Inputs{}).Code(line); strings.Contains(got, "tiger") || !strings.Contains(got, hidden) {
			t.Errorf("%s became %s", line, got)
		}
	}
}

func TestOrdinaryCodeStaysReadable(t *testing.T) {
	for _, line := range []string{
		`if [ "$used" -ge 90 ]; then`, `used=$(df -P /data | awk 'NR == 2 { print $5 + 0 }')`, `DB_PASS=$1`,
		`for key, value in sorted(rows, key=len): print(key, "x")`, `digest = hashlib.sha256(temp1_input)`,
		`print("node_load15", load)`, `password = read_password()`, `mysql -p"$PW" -e`, `    pass`,
		`n=$((jobs*1024)); m=total*1024`, `echo $(($UPDATES-2))`, `statusH264=1`,
	} {
		if got := linesFor(Inputs{Published: []string{"node_load15 0.3\n"}}).Code(line); got != line {
			t.Errorf("%s became %s", line, got)
		}
	}
}

func TestASecretInALineOfDataIsMasked(t *testing.T) {
	for line, want := range map[string]string{
		`{"token": "tiger", "used": 14, "name": "data"}`: `{"token": "***", "used": 14, "name": "data"}`,
		`<password>tiger</password>`:                     `<password>***</password>`,
		`root 812 0.3 mysql -ptiger app`:                 `root 812 0.3 mysql -p*** app`,
		`session tiger2024x 14%`:                         `session *** 14%`,
		`1024-blocks temp1_input: 41`:                    `1024-blocks temp1_input: 41`,
		`/dev/sda1 1000000 14% /data`:                    `/dev/sda1 1000000 14% /data`,
	} {
		if got := linesFor(Inputs{}).Data(line); got != want {
			t.Errorf("%s became %s, want %s", line, got, want)
		}
	}
}

func TestASecretIsKnownFromTheRestOfTheScript(t *testing.T) {
	const kept = "use(\"madeup1xxxxxxxxxxxx\", 1)\n"
	const script = "PASSWORD = 'tigerlily'\nuse(\"correcthorsebattery\", 2)\n" +
		"k = '''-----BEGIN PRIVATE KEY-----\nshortend==\n-----END PRIVATE KEY-----'''\n"
	l := linesFor(Inputs{}.InLines(script).ReplacedIn(kept, script))
	for _, line := range []string{"# was tigerlily", `use("correcthorsebattery", 2)`, "shortend=="} {
		if got := l.Code(line); !strings.Contains(got, hidden) {
			t.Errorf("%s became %s", line, got)
		}
	}
}

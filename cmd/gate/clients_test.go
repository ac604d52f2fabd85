package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
)

// This file records real clients against real servers, and replays them with the server gone.

// password is a plain word in a place with no name, so only the login can show what it is.
const password = "tangerine"

// bench is a folder with the clients, and a server that listens only there and on loopback.
type bench struct {
	*testing.T
	dir, port string
	account   *syscall.Credential // the server's, or nil for the tests' own
	stop      func()
}

func newBench(t *testing.T) *bench {
	leaveToTestAll(t)
	t.Parallel()
	dir, err := os.MkdirTemp("", "gate-clients-")
	free, listenErr := net.Listen("tcp4", "127.0.0.1:0")
	files, parseErr := txtar.ParseFile("testdata/clients.txtar")
	if err := cmp.Or(err, listenErr, parseErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	defer free.Close()
	b := &bench{T: t, dir: dir, port: strconv.Itoa(free.Addr().(*net.TCPAddr).Port)}
	if os.Geteuid() == 0 {
		b.account = &syscall.Credential{Uid: nobody, Gid: nobody}
		os.Chown(dir, nobody, nobody)
	}
	os.Chmod(dir, 0o755)
	for _, file := range files.Files {
		os.WriteFile(filepath.Join(dir, file.Name), []byte(strings.ReplaceAll(string(file.Data), "PASSWORD", password)),
			0o755)
	}
	return b
}

func (b *bench) shell(script string) *exec.Cmd {
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.SysProcAttr = b.dir, &syscall.SysProcAttr{Credential: b.account}
	command.Env = append(testEnv(b.dir), "PORT="+b.port, "PW="+password, "D="+b.dir, "MIBS=",
		"SNMP_PERSISTENT_DIR="+b.dir+"/snmp")
	return command
}

func (b *bench) need(script string) {
	if output, err := b.shell(script).CombinedOutput(); err != nil {
		lacking(b, "this machine lacks a server or a client: %s\n%s", script, output)
	}
}

func (b *bench) do(script string) {
	if output, err := b.shell(script).CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", script, err, output)
	}
}

const makeCertificate = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost " +
	"-addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt; chmod 600 tls.key\n"

// serve starts the server, and waits until a command succeeds.
func (b *bench) serve(server, ready string) {
	process := b.shell("exec " + server + " >server.log 2>&1")
	if err := process.Start(); err != nil {
		b.Fatal(err)
	}
	b.stop = sync.OnceFunc(func() {
		process.Process.Signal(syscall.SIGTERM)
		process.Wait()
	})
	b.Cleanup(b.stop)
	for start := time.Now(); b.shell(ready).Run() != nil; time.Sleep(200 * time.Millisecond) {
		if time.Since(start) > 3*time.Minute {
			b.do("cat server.log; " + ready)
		}
	}
}

// gate runs in the folder of a plan, and must exit with a code.
func (b *bench) gate(plan string, code int, args ...string) string {
	b.Helper()
	command := exec.Command(gateBinary, args...)
	command.Dir, command.Env = filepath.Join(b.dir, "plans", plan), testEnv(b.dir)
	os.MkdirAll(command.Dir, 0o755)
	output, _ := command.CombinedOutput()
	if command.ProcessState.ExitCode() != code {
		b.Errorf("%s: gate %q exited %d\n%s", plan, args, command.ProcessState.ExitCode(), output)
	}
	return string(output)
}

// record takes a script and its arguments. The output must hold a text, and nothing that is saved the password.
func (b *bench) record(plan, want, script string, args ...string) (report string) {
	b.Helper()
	report = b.gate(plan, 0, append([]string{"record", "--yes", filepath.Join(b.dir, script), "--"}, args...)...)
	saved := report
	filepath.WalkDir(filepath.Join(b.dir, "plans", plan), func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		saved += path + "\n" + string(data)
		return nil
	})
	if !strings.Contains(saved, want) || strings.Contains(saved, password) || strings.Contains(saved, ".socket]]") {
		b.Errorf("%s holds a password or bytes, or lacks %q:\n%s", plan, want, saved)
	}
	return report
}

// replayAll ends the server, and runs each plan at each level.
func (b *bench) replayAll() {
	b.stop()
	plans, _ := filepath.Glob(b.dir + "/plans/*/gate.toml")
	for _, plan := range plans {
		for _, level := range []string{"full", "user", "landlock"} {
			if hasLevel(level) {
				b.gate(filepath.Base(filepath.Dir(plan)), 0, "run", "--strict", "--isolation", level)
			}
		}
	}
}

// rewrite runs another client, with its own arguments, on a plan's stubs.
func (b *bench) rewrite(plan, script string, args ...string) {
	b.Helper()
	source, _ := os.ReadFile(filepath.Join(b.dir, script))
	shebang, rest, _ := strings.Cut(string(source), "\n")
	list := "'" + strings.Join(args, "', '") + "'"
	setting := "import sys; sys.argv[1:] = [" + list + "]"
	if strings.HasSuffix(script, ".pl") {
		setting = "@ARGV = (" + list + ");"
	}
	path := filepath.Join(b.dir, "plans", plan, "new"+filepath.Ext(script))
	os.WriteFile(path, []byte(shebang+"\n"+setting+"\n"+rest), 0o755)
	if report := b.gate(plan, 0, "run", path, "--variations", "0"); !strings.Contains(report, "ok    recorded") {
		b.Errorf("%s on %s:\n%s", script, plan, report)
	}
}

const jobs = "job_size{name=\"a\",note=\"none\",raw=\"00ff\"} 3\njob_size{name=\"b\",note=\"\",raw=\"78\"} 41\n" +
	"table_absent 1\njobs 3\njobs_mean 340.33\n"

func TestClientsOfPostgreSQL(t *testing.T) {
	b := newBench(t)
	b.need("ls /usr/lib/postgresql/*/bin/postgres; python3 -Ic 'import psycopg2, psycopg, asyncpg'; perl -MDBD::Pg -e1")
	const bin = "$(ls -d /usr/lib/postgresql/*/bin | tail -1)"
	me, _ := user.Current()
	b.do(makeCertificate + bin + `/initdb -N -D data -E UTF8 -U admin
		printf '%s\n' 'local all admin trust' 'local all all peer' 'host all clear 127.0.0.1/32 password' \
			'host all all 127.0.0.1/32 scram-sha-256' >data/pg_hba.conf`)
	b.serve(bin+"/postgres -D data -p $PORT -k $D -h 127.0.0.1 -F -c ssl=on "+
		"-c ssl_cert_file=$D/tls.crt -c ssl_key_file=$D/tls.key",
		bin+"/pg_isready -h $D -p $PORT")
	b.do(`{ sed "s/BYTES/bytea/; s/BINARY/'\\\\x00ff'/" jobs.sql; for role in mon clear nobody ` + me.Username + `; do
		echo "CREATE ROLE \"$role\" LOGIN SUPERUSER PASSWORD '$PW';"; done; } | ` + bin + "/psql -h $D -p $PORT -U admin postgres")
	tcp, socket := "host=127.0.0.1 port="+b.port+" user=mon", "host="+b.dir+" port="+b.port
	dbi := "Pg:dbname=postgres;host=127.0.0.1;port=" + b.port
	b.record("psycopg2", jobs, "psycopg.py", tcp+" sslmode=verify-full sslrootcert="+b.dir+"/tls.crt", password,
		"psycopg2")
	b.record("cleartext", jobs, "psycopg.py", tcp+" user=clear sslmode=disable", password, "psycopg2")
	b.record("peer", jobs, "psycopg.py", socket, "", "psycopg2")
	b.record("binary", jobs, "psycopg.py", tcp+" sslmode=require", password, "psycopg")
	b.record("asyncpg", jobs, "asyncpg_client.py", tcp, password)
	b.record("DBD-Pg", jobs, "dbi.pl", dbi+";sslmode=disable", password, "mon")
	if b.account != nil && hasLevel("full") {
		b.gate("nobody", 0, "record", "--yes", "--user", "nobody", b.dir+"/psycopg.py", "--", socket, "", "psycopg2")
		os.RemoveAll(b.dir + "/plans/nobody") // It replays only at full.
	}
	for options, cause := range map[string]string{" password=wrong": "authentication failed",
		" channel_binding=require": "bind a login"} {
		b.do("sed 's/, password=sys.argv.2.//' psycopg.py >plain.py; chmod +x plain.py")
		command := exec.Command(gateBinary, "record", "--yes", b.dir+"/plain.py", "--", tcp+" password="+password+options, "",
			"psycopg2")
		command.Dir = t.TempDir()
		if report, err := command.CombinedOutput(); err == nil || !strings.Contains(string(report), cause) {
			t.Errorf("with%s:\n%s", options, report)
		}
	}
	b.replayAll()
	b.rewrite("DBD-Pg", "psycopg.py", tcp+" sslmode=require", "x", "psycopg2")
	b.rewrite("DBD-Pg", "asyncpg_client.py", tcp, "x")
	b.rewrite("asyncpg", "dbi.pl", dbi, "x", "other")
}

// tryMySQL takes a server that has just started.
func (b *bench) tryMySQL(client string) {
	b.do(`{ echo "CREATE DATABASE app; USE app; CREATE USER mon IDENTIFIED BY '$PW'; GRANT ALL ON app.* TO mon;"
		sed "s/BYTES/blob/; s/BINARY/X'00ff'/" jobs.sql; printf '%s\n' 'DELIMITER //' \
			"CREATE PROCEDURE two() BEGIN SELECT 7; SELECT DATE '2026-01-02'; END"; } | ` + client)
	dbi := "mysql:database=app;host=127.0.0.1;port=" + b.port
	b.record("PyMySQL-TLS", jobs, "pymysql_client.py", b.port, password, "tls")
	report := b.record("PyMySQL", jobs+"first 7\nsecond 2\nchanged 3\n", "pymysql_client.py", b.port, password, "call")
	if !strings.Contains(report, "could have changed something: UPDATE jobs") ||
		strings.Contains(report, "something: SELECT") {
		b.Errorf("the report is\n%s", report)
	}
	b.record("DBD-mysql", jobs, "dbi.pl", "mysql:database=app;mysql_socket="+b.dir+"/socket", password, "mon")
	b.record("prepared", jobs, "dbi.pl", dbi+";mysql_server_prepare=1", password, "mon")
	b.replayAll()
	b.rewrite("prepared", "pymysql_client.py", b.port, "x", "tls")
	b.rewrite("PyMySQL-TLS", "dbi.pl", dbi+";mysql_server_prepare=1", "x", "other")
}

const (
	mysqlClients = "; command -v mariadb; python3 -Ic 'import pymysql'; perl -MDBD::mysql -e1"
	mysqlOptions = " --no-defaults --datadir=$D/data --socket=$D/socket --port=$PORT " +
		"--bind-address=127.0.0.1 --skip-name-resolve " +
		"--ssl-cert=$D/tls.crt --ssl-key=$D/tls.key --innodb-buffer-pool-size=16M --performance-schema=off"
	mysqlAdmin = "mariadb --no-defaults -S $D/socket -u root"
)

func TestClientsOfMariaDB(t *testing.T) {
	b := newBench(t)
	b.need("command -v mariadbd" + mysqlClients)
	b.do(makeCertificate + "mariadb-install-db --no-defaults --datadir=$D/data --skip-test-db " +
		"--auth-root-authentication-method=normal --innodb-log-file-size=8M")
	b.serve("mariadbd"+mysqlOptions+" --innodb-log-file-size=8M", mysqlAdmin+" -e 'select 1'")
	b.tryMySQL(mysqlAdmin)
}

// TestClientsOfMySQL is for the login by caching SHA-2, which MariaDB lacks.
func TestClientsOfMySQL(t *testing.T) {
	b := newBench(t)
	server := cmp.Or(os.Getenv("GATE_TEST_MYSQLD"), "GATE_TEST_MYSQLD")
	b.need("command -v " + server + mysqlClients)
	b.do(makeCertificate + server + " --no-defaults --datadir=$D/data --initialize-insecure")
	b.serve(server+mysqlOptions+" --mysqlx=off", mysqlAdmin+" -e 'select 1'")
	b.tryMySQL(mysqlAdmin)
}

func TestClientsOfRedis(t *testing.T) {
	b := newBench(t)
	b.need("command -v redis-server; python3 -Ic 'import redis'")
	const cli = "REDISCLI_AUTH=$PW redis-cli -e -p $PORT -n 1 "
	b.serve("redis-server --bind 127.0.0.1 --port $PORT --save '' --requirepass $PW", cli+"hset sizes a 41")
	b.do(cli + "rpush queue a b c")
	b.record("redis-py", "queue 3 \nsize 41 \nnone 1\nkeys 2\n", "redis_client.py", b.port, password)
	b.replayAll()
	b.rewrite("redis-py", "redis_client.py", b.port, "x", "reversed")
}

func TestClientsOfSNMP(t *testing.T) {
	b := newBench(t)
	b.need("command -v snmpd; perl -MNet::SNMP -MCrypt::DES -MCrypt::Rijndael -MDigest::HMAC -e1")
	b.serve("snmpd -f -Lo -C -c snmpd.conf udp:127.0.0.1:$PORT", "./snmp.pl $PORT $PW 2")
	want := fmt.Sprintf("rows 3\n%[1]s1.7\"} 977\n%[1]s1.8\"} -3\n%[1]s2.7\"} 41\nabsent 1\nbeyond 0\n",
		`row{oid=".1.3.6.1.4.1.8072.9999.1.`)
	b.record("v1", want, "snmp.pl", b.port, password, "1")
	b.record("v2c", want, "snmp.pl", b.port, password, "2")
	report := b.gate("v3", 1, "record", "--yes", b.dir+"/snmp.pl", "--", b.port, password, "3")
	if !strings.Contains(report, "since SNMPv3") || strings.Contains(report, "No response") {
		t.Errorf("the report is\n%s", report)
	}
	os.RemoveAll(b.dir + "/plans/v3")
	b.replayAll()
	b.rewrite("v1", "snmp.pl", b.port, "x", "2")
	b.rewrite("v2c", "snmp.pl", b.port, "x", "1")
}

package advice

import "testing"

func TestWordsAreFoundOnlyWhereTheyStandAlone(t *testing.T) {
	for text, want := range map[string]bool{
		"no connection": true, "connection: refused": true, "open_connection 3": false, "connections 3": false,
		"reconnection, then connection lost": true, "": false,
	} {
		if got := hasWords(text, "connection"); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestWhichPathsMeanNothingToTheOperator(t *testing.T) {
	for path, want := range map[string]bool{
		"/tmp/.gate/x": true, "/dev/.gate/bin/df": true, "/var/tmp/gate-sandbox-a1/own/x": true, "/dev/fd/63": true,
		"/tmp/.gateway": false, "/dev/fd0": false, "/srv/gate/own/x": false,
	} {
		if got := IsOwnPath(path); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}

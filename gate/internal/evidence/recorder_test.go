package evidence

import (
	"strings"
	"testing"

	"github.com/gate/gate/subject"
)

func TestAScriptCannotMakeItsWritesRealThroughSudo(t *testing.T) {
	sources := subject.Sources(&subject.Reading{})
	for command, want := range map[string]bool{
		"sudo -n smartctl -a /dev/sda": true, "sudo cat /etc/x": true, "sudo timeout 5 ipmitool sdr": true, "ping -c1 h": true,
		"sudo tee /etc/x": false, "sudo sh -c x": false, "sudo -e /etc/x": false, "sudo env A=1 rm /etc/x": false,
		"sudo -u root mv a b": false, "sudo sed -i s/a/b/ x": false, "sudo dd of=x": false, "sudo python3 x.py": false,
		"sudo cp a b": false, "sudo chmod 600 x": false, "sudo mkdir x": false, "sudo touch x": false, "su -c x": false,
	} {
		words := strings.Fields(command)
		if got := mayRunOnHost(sources, "/usr/bin/"+words[0], words[1:]); got != want {
			t.Errorf("%s may run on the host: %v, want %v", command, got, want)
		}
	}
}

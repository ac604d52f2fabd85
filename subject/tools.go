package subject

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject/lang"
)

// textTools lists the programs that only work on what they are given, or start another program.
var textTools = strings.Fields(`[ ash awk base64 basename bash bc cat chmod cmp column comm cp cut dash date dc
	diff dirname echo egrep env expand expr false fgrep find flock fmt fold gawk getopt grep gunzip gzip head ionice
	join jq ln ls mawk md5sum mkdir mktemp mv nawk nice nl nohup numfmt od paste perl printenv printf pwd readlink
	realpath rev rm rmdir sed seq sh sha1sum sha256sum sleep sort split sponge stat stdbuf tac tail tee tempfile test
	timeout touch tr true uniq wc which xargs yes zcat`)

// IsTextTool reports whether a program is a part of a script's own logic, as awk is, and brings in no data of its own.
func IsTextTool(program string) bool { return slices.Contains(textTools, filepath.Base(program)) }

// clients only carry an exchange, which is recorded as such, so that a rewrite may use another client.
var clients = []string{"curl", "wget", "nc", "ncat", "netcat", "socat"}

var interpreters = []string{"sh", "ash", "dash", "bash", "busybox", "perl", "perl5*", "python", "python[23]*"}

// Sources says which programs and files are a part of a script's own logic, and so are no input to it.
func Sources(r *lang.Reading) spec.Sources {
	s := spec.Sources{
		Interpreters:    append(slices.Clip(interpreters), filepath.Base(r.Interpreter.Path)),
		Tools:           slices.Concat(textTools, clients),
		SearchVariables: []string{"LD_LIBRARY_PATH", "PYTHONPATH", "PERL5LIB", "PERLLIB"},
		Folders: strings.Fields(`/bin /sbin /lib /lib64 /usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/libexec /usr/share
			/usr/include /usr/local/lib /usr/local/lib64 /usr/local/share /dev /etc/alternatives /etc/ssl /etc/pki /etc/perl
			/etc/ca-certificates /etc/gnutls /etc/selinux /sys/fs/selinux /selinux /proc/filesystems /proc/sys/crypto
			/proc/sys/kernel/ngroups_max /proc/sys/kernel/hostname /proc/sys/vm/overcommit_memory /var/run/nscd /run/nscd
			/run/systemd/userdb /etc/hostname /etc/hosts /etc/host.conf /etc/resolv.conf /etc/gai.conf /etc/nsswitch.conf
			/etc/passwd /etc/group /etc/services /etc/protocols /etc/localtime /etc/timezone /etc/locale.alias
			/etc/mime.types /etc/terminfo /etc/inputrc`),
		Parts: strings.Fields(
			`.py/ .pyc/ .pyo/ .pth/ .pm/ .pmc/ .pl/ .ph/ .so/ .so. .mo/ /etc/ld.so /etc/python /__pycache__/
			/lib/python /site-packages/ /dist-packages/ /pyvenv.cfg/ /pybuilddir.txt/ /Modules/Setup /glibc-hwcaps/ /.terminfo/
			/.netrc/ /_netrc/ /<`,
		),
	}
	for _, folder := range append(slices.Clip(r.Interpreter.Library), r.Interpreter.Path) {
		if filepath.IsAbs(folder) && !sandbox.Within(r.Path, folder) {
			s.Folders = append(s.Folders, folder)
		}
	}
	return s
}

// Helpers says which of the scripts that a script starts are a part of it. A system's folder of programs holds none.
func Helpers(r *lang.Reading) spec.Helpers {
	dir := filepath.Dir(sandbox.Resolve(r.Path))
	if slices.Contains([]string{"/", "/usr/bin", "/usr/sbin", "/bin", "/sbin"}, dir) {
		return spec.Helpers{}
	}
	return spec.Helpers{
		Dir: dir, Interpreters: append(slices.Clip(interpreters), filepath.Base(r.Interpreter.Path)),
		Filters:  []string{"awk", "[gmn]awk", "sed", "jq"},
		Suffixes: []string{".py", ".pm", ".pl", ".sh", ".bash"}, Compiled: []string{".pyc"},
	}
}

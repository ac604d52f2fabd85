package subject

import (
	"path/filepath"
	"slices"
	"strings"
)

// textTools lists the programs that only work on what they are given, or start another program.
var textTools = strings.Fields(`[ ash awk base64 basename bash bc cat chmod cmp column comm cp cut dash date dc diff dirname
	echo egrep env expand expr false fgrep find flock fmt fold gawk getopt grep gunzip gzip head ionice join jq ln ls mawk
	md5sum mkdir mktemp mv nawk nice nl nohup numfmt od paste perl printf readlink realpath rev rm rmdir sed seq sh
	sha1sum sha256sum sleep sort split sponge stdbuf tac tail tee test timeout touch tr true uniq wc which xargs zcat`)

// IsTextTool reports whether a program is a part of a script's own logic, as awk is, and brings in no data of its own.
func IsTextTool(program string) bool { return slices.Contains(textTools, filepath.Base(program)) }

package process

import (
	"os"

	"github.com/gate/gate/sandbox/internal/hostfs"
)

// FirstToBeKilled is the oom_score_adj with which the OOM killer takes a process before any that has the default.
const FirstToBeKilled = "1000"

// OOMKills counts the OOM killer's victims so far, in any cgroup.
func OOMKills(proc string) int64 {
	text, _ := os.ReadFile(proc + "/vmstat")
	count, _ := hostfs.NumberAfter(string(text), "oom_kill ")
	return count
}

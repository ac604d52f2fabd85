package process

import (
	"bytes"
	"fmt"
	"os"
)

// FirstToBeKilled is the oom_score_adj with which the OOM killer takes a process before any that has the default.
const FirstToBeKilled = "1000"

// OOMKills counts the OOM killer's victims so far, in any cgroup.
func OOMKills(proc string) (count int64) {
	text, _ := os.ReadFile(proc + "/vmstat")
	_, rest, _ := bytes.Cut(text, []byte("\noom_kill "))
	fmt.Sscan(string(rest[:min(len(rest), 32)]), &count)
	return count
}

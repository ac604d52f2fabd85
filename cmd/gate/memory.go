package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// softLimit leaves room, within 400 MB, for what the runtime holds beside the heap.
const softLimit = 224 << 20

// keepHeapSmall makes the garbage collector work harder once the heap is large, since by default it lets the heap
// double, and the gate runs on production hosts. A fixed limit would make a job that really needs more spend its time
// collecting, so the limit is raised after each collection to stay ahead of what is in use.
func keepHeapSmall() {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	inUse := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(inUse)
	debug.SetMemoryLimit(max(softLimit, int64(inUse[0].Value.Uint64())*4/3))
	runtime.AddCleanup(new(*int), func(struct{}) { keepHeapSmall() }, struct{}{})
}

package plan

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/sandbox/spec"
)

// This file reads the keys that say what machine a leg is on: its clock, its name and its disks.

func (r *reader) readMachine(t *tomlfile.Table, leg *Leg) {
	if clock := t.Get("clock"); clock.Present() {
		leg.Clock.Set, leg.Clock.Start = true, instant(clock).UnixNano()
	}
	set(&leg.Clock.Interval, t.Get("interval"), tomlfile.Value.Duration)
	set(&leg.Hostname, t.Get("hostname"), func(v tomlfile.Value) string {
		const longest = 64 // HOST_NAME_MAX
		if name := v.Name(); len(name) > longest || quote.Visible(name) != name || strings.ContainsAny(name, " \t/") {
			v.Fail("hostname must be at most %d bytes, with no space or slash", longest)
		}
		return v.Name()
	})
	for _, entry := range t.Get("disk").Table().Entries() {
		disk := r.readDisk(entry)
		leg.Disks = append(
			slices.DeleteFunc(slices.Clone(leg.Disks), func(d spec.Disk) bool { return d.Path == disk.Path }),
			disk,
		)
	}
}

// The clock is kept in nanoseconds, which reach only to the year 2262.
const firstYear, lastYear = 1970, 2200

// instant reads a date and time, in quotes or as TOML's own type.
func instant(v tomlfile.Value) time.Time {
	at, isNative := v.Raw().(time.Time)
	if !isNative {
		text := strings.ToUpper(strings.Replace(strings.TrimSpace(fmt.Sprint(v.Raw())), " ", "T", 1))
		var err error
		if at, err = time.Parse(time.RFC3339, text); err != nil {
			v.Fail(`%s must be a real date with a time and a zone, as in "2028-02-29T23:59:58Z", not %.40q`, v.Key(),
				fmt.Sprint(v.Raw()))
			return time.Unix(0, 0)
		}
	}
	if year := at.UTC().Year(); year < firstYear || year > lastYear {
		v.Fail("%s must be in the years %d to %d", v.Key(), firstYear, lastYear)
	}
	return at
}

func validateClock(t *tomlfile.Table, leg Leg) {
	if interval := t.Get("interval"); interval.Present() && leg.Clock.Interval > 0 && leg.Runs < 2 {
		interval.Fail("interval is the time between runs, so it needs runs = 2 or more")
	}
	start := time.Now()
	if leg.Clock.Set {
		start = time.Unix(0, leg.Clock.Start)
	}
	if float64(start.Year())+leg.Clock.Interval.Hours()/24/365*float64(leg.Runs-1) > lastYear+1 {
		t.Get("interval").Fail("the last run would be after the year %d; lower interval or runs", lastYear)
	}
}

func (r *reader) readDisk(v tomlfile.Value) spec.Disk {
	t := v.Table()
	if v.Key() == "" || strings.Contains(v.Key(), "\x00") {
		v.Fail(`a disk needs a path, as in disk."/var"`)
	}
	amount := func(v tomlfile.Value) int64 {
		if number := strings.TrimRight(strings.ToLower(fmt.Sprint(v.Raw())), "kmgtib "); !v.Present() || number == "0" {
			return 0
		}
		return v.Size()
	}
	disk := spec.Disk{Path: files.Absolute(r.dir, v.Key())}
	if size := t.Get("size"); size.Present() {
		disk.Size = size.Size()
	}
	free, used := t.Get("free"), t.Get("used")
	if disk.Size == 0 || !free.Present() {
		v.Fail(`disk %q needs size and free, as in { size = "100GiB", free = "1GiB" }`, v.Key())
	}
	disk.Free = amount(free)
	disk.Used = disk.Size - disk.Free
	if used.Present() {
		disk.Used = amount(used)
	}
	if disk.Free > disk.Size || disk.Used+disk.Free > disk.Size {
		free.Fail("what is free and used on the disk %q is more than its size", v.Key())
	}
	inodes, freeInodes := t.Get("inodes"), t.Get("free_inodes")
	disk.Inodes, disk.FreeInodes = int64(inodes.Int(1, math.MaxInt)), int64(freeInodes.Int(0, math.MaxInt))
	if inodes.Present() != freeInodes.Present() || disk.FreeInodes > disk.Inodes {
		v.Fail("inodes and free_inodes go together, and the second cannot be the larger")
	}
	return disk
}

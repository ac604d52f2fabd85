package format

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// fixedFamilies matches what node_exporter serves whatever its flags are.
var fixedFamilies = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^node_(exporter_build_info|textfile_(scrape_error|mtime_seconds)|` +
		`scrape_collector_(duration_seconds|success))$`)
})

// defaultFamilies matches what node_exporter serves on most Linux hosts unless a flag turns it off. It lists whole
// names wherever a script could well add one of its own, such as process_count or node_disk_temp_celsius.
var defaultFamilies = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(` + strings.Join([]string{
		`go_(gc_\w+|goroutines|info|threads|memstats_\w+|sched_\w+)`,
		`process_(cpu_seconds_total|(max|open)_fds|(resident|virtual)_memory_(max_)?bytes|start_time_seconds)`,
		`process_network_(receive|transmit)_bytes_total`,
		`promhttp_metric_handler_\w+`,
		`node_(load(1|5|15)|(boot_)?time_seconds|time_(zone_offset_seconds|clocksource_\w+))`,
		`node_((context_switches|forks|intr)_total|procs_(blocked|running)|arp_entries|udp_queues)`,
		`node_((uname|os|dmi|nvme)_info|os_version|selinux_enabled|filefd_(allocated|maximum))`,
		`node_entropy_(available|pool_size)_bits`,
		`node_cpu_((guest_)?seconds_total|(core|package)_throttles_total|(scaling_)?frequency_(m(in|ax)_)?hertz)`,
		`node_disk_(info|io_now|(io_time|io_time_weighted|read_time|write_time|discard_time)_seconds_total)`,
		`node_disk_((read|written)_bytes|(reads|writes|discards)_(completed|merged)|discarded_sectors)_total`,
		`node_disk_flush_requests(_time_seconds)?_total`,
		`node_filesystem_((avail|free|size)_bytes|files(_free)?|readonly|device_error)`,
		`node_network_((receive|transmit)_\w+|carrier(_\w+)?|up|info|flags|dormant|(mtu|speed)_bytes|iface_\w+)`,
		`node_network_((address|name)_assign_type|device_id|net_dev_group|protocol_type)`,
		`node_md_(disks(_required)?|state|blocks(_synced)?)`,
		`node_memory_[A-Z]\w+`,
		`node_(netstat|sockstat|softnet|vmstat|timex|pressure|schedstat|nf_conntrack|hwmon|thermal_zone)_\w+`,
	}, "|") + `)$`)
})

// checkExporterFamily looks for a family that node_exporter serves itself. It keeps only one of two families that
// have one name and different HELP texts.
func (r *prometheusReader) checkExporterFamily(family string) error {
	switch prefix, _, _ := strings.Cut(family, "_"); {
	case prefix != "node" && prefix != "go" && prefix != "process" && prefix != "promhttp":
	case fixedFamilies().MatchString(family):
		return fmt.Errorf("node_exporter serves %s itself, and drops one of the two; rename it", family)
	case defaultFamilies().MatchString(family):
		r.warn("node_exporter serves %s itself by default, and then drops one of the two; "+
			"rename it, or give prometheus_client a CollectorRegistry of its own", excerpt(family))
	}
	return nil
}

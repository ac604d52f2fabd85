package discover

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/cmdline"
	"github.com/gate/gate/gate/internal/environment"
)

// systemd reads the system's enabled timers, and those of its enabled services that start a script.
type systemd struct{}

func (d systemd) read(h *host) {
	schedules := map[string][]string{}
	names := slices.Concat(slices.Collect(maps.Keys(h.units.files)), slices.Collect(maps.Keys(h.units.enabled)))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if filepath.Ext(name) == ".timer" && !strings.Contains(name, "@.") {
			if target, schedule := d.readTimer(h, name); target != "" {
				schedules[target] = append(schedules[target], schedule...)
			}
		}
	}
	names = slices.AppendSeq(slices.Collect(maps.Keys(h.units.enabled)), maps.Keys(schedules))
	agents := slices.Concat(slices.Collect(maps.Values(daemonUnits))...)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if filepath.Ext(name) != ".service" || slices.Contains(agents, name) {
			continue
		}
		s := h.service(name)
		if s == nil {
			continue
		}
		schedule, hasTimer := schedules[name]
		if job, starts := d.jobOf(s); starts && (hasTimer || job.Script != "" && !h.program(job.Script).missing) {
			job.Schedule = cmp.Or(strings.Join(schedule, ", "), "at boot")
			h.add(job)
		}
	}
}

// readTimer returns the service that a timer starts, or "".
func (systemd) readTimer(h *host, name string) (target string, schedule []string) {
	timer := h.unit(name)
	switch {
	case timer == nil || timer.masked:
		return "", nil
	case !h.units.enabled[name] && !strings.HasPrefix(timer.path, "/run/"):
		if strings.HasPrefix(timer.path, "/etc/") { // A package may well ship one that nobody wants.
			h.skip(timer.path, "the timer is not enabled, so nothing starts it at boot; use `systemctl enable --now`")
		}
		return "", nil
	}
	for _, key := range strings.Fields("OnCalendar OnActiveSec OnBootSec OnStartupSec OnUnitActiveSec " +
		"OnUnitInactiveSec") {
		for _, line := range timer.settings["Timer."+key] {
			schedule = append(schedule, key+"="+line.value)
		}
	}
	_, instance := cutInstance(name)
	target = strings.ReplaceAll(cmp.Or(timer.last("Timer.Unit"), strings.TrimSuffix(name, ".timer")+".service"), "%i",
		instance)
	template, _ := cutInstance(target)
	switch service := h.unit(target); {
	case len(schedule) == 0:
		h.skip(timer.path, "systemd refuses the timer, which says nowhere when it is due")
	case service == nil && h.units.files[target]+h.units.files[template] == "":
		h.skip(timer.path, "the timer starts %s, which is not there", target)
	case service != nil && service.masked:
		h.skip(timer.path, "the timer starts %s, which is masked", target)
	default:
		return target, schedule
	}
	return "", nil
}

func (systemd) jobOf(s *service) (job Job, starts bool) {
	var all, written []string
	var main execLine
	for _, key := range []string{"ExecCondition", "ExecStartPre", "ExecStart", "ExecStartPost"} {
		lines, err := s.commands(key)
		if err != nil {
			s.problem(Invalid, Source{File: s.path}, "systemd refuses the unit's %s: %v", key, err)
			return job, false
		}
		if key == "ExecStart" && len(lines) > 0 {
			main = lines[0]
		}
		for _, line := range lines {
			text := cmdline.Join(line.words)
			// A leg has one account, so a step that has root's rights beside the script may fail there.
			others := len(s.settings["Service.ExecStartPost"]) + len(s.settings["Service.ExecStartPre"])
			if line.optional && others+len(lines) > 1 ||
				line.asRoot && key != "ExecStart" && s.base.User != "" {
				text = "{ " + text + " || true; }"
			}
			all = append(all, text)
			if words, _ := unitWords(line.value); !slices.Contains(written, showWords(words)) {
				written = append(written, showWords(words))
			}
		}
	}
	if main.words == nil {
		return job, false
	}
	s.base.Timeout = timeSpan(s.value("RuntimeMaxSec"))
	if s.value("Type") == "oneshot" {
		s.base.Timeout = timeSpan(cmp.Or(s.value("TimeoutStartSec"), s.value("TimeoutSec")))
	}
	output := s.value("StandardOutput")
	job = s.base
	job.Name, job.Source, job.written = strings.TrimSuffix(s.name, ".service"), main.at, strings.Join(written, " && ")
	job.main = cmdline.Join(main.words)
	if main.asRoot {
		job.User, job.Groups = "", nil
	}
	if how, path, _ := strings.Cut(output, ":"); slices.Contains([]string{"file", "append", "truncate"}, how) {
		job.OutputFile, job.Unit[environment.StandardOutput] = path, []string{"file"}
		if own := s.value("StandardError"); own != "" && own != "inherit" && own != output {
			job.Unit[environment.StandardError] = []string{"journal"}
		}
	}
	if len(job.Unit) == 0 {
		job.Unit = nil
	}
	return s.starting(job, strings.Join(all, " && ")), true
}

// showWords gives a command with its variables as they are written, since their values may come from a private file.
func showWords(words []string) string {
	words = slices.Clone(words)
	for i, word := range words {
		if i == 0 {
			word = strings.TrimLeft(word, "-@:+!")
		}
		words[i] = strings.Replace(word, escapedSemicolon, ";", 1)
	}
	return cmdline.Join(words)
}

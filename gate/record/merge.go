package record

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/tomlfile"
)

// This file puts a leg that was recorded again in the place of the old one, in the text of a plan.

// findLeg returns the sections of a [[leg]], or -1.
func findLeg(o *tomlfile.Outline, name string) (start, end int) {
	start = slices.IndexFunc(o.Sections, func(s tomlfile.Section) bool {
		return s.Header.Is("leg") &&
			valueOf(s, "name") == name
	})
	end = start + 1
	for end < len(o.Sections) && len(o.Sections[end].Header.Key) > 1 && o.Sections[end].Header.Key[0] == "leg" {
		end++
	}
	return start, end
}

func valueOf(s tomlfile.Section, key string) any {
	if i := slices.IndexFunc(s.Keys, func(k tomlfile.Statement) bool { return k.Is(key) }); i >= 0 {
		return s.Keys[i].Value()
	}
	return nil
}

// replaceLeg keeps the spelling and the comments of what has not changed, and the keys that a recording does not write.
// What was given for a private file stays too, if that was not copied. Both texts are known to be TOML.
func replaceLeg(text, name, leg string, private []string) string {
	o, _ := tomlfile.Split(text)
	fresh, _ := tomlfile.Split(leg)
	start, end := findLeg(o, name)
	old, merged := o.Sections[start:end], fresh.Sections[1:]
	oldByID, paired := map[string]int{}, map[int]bool{}
	for i, id := range identify(old) {
		oldByID[id] = i
	}
	for i, id := range identify(merged) {
		if at, was := oldByID[id]; was {
			merged[i], paired[at] = mergeSection(old[at], merged[i], private), true
		}
	}
	for i, section := range old {
		if !paired[i] && kindOf(section) == "given" {
			section = mergeSection(section, tomlfile.Section{Header: section.Header}, private)
		}
		if !paired[i] && isOperators(section) {
			merged = append(merged, section)
		}
	}
	// The leg's notes are comments above whatever follows it.
	following := &o.End
	if end < len(o.Sections) {
		following = &o.Sections[end].Header.Above
	}
	*following = fresh.End + withoutNotes(*following)
	o.Sections = slices.Concat(o.Sections[:start], merged, o.Sections[end:])
	return o.String()
}

// withoutNotes drops the comments that a recording wrote, with the blank line before them.
func withoutNotes(comments string) string {
	var kept []string
	for line := range strings.Lines(comments) {
		switch last := len(kept) - 1; {
		case !strings.HasPrefix(line, "# "+replacedMark) && !strings.HasPrefix(line, "# "+noteMark):
			kept = append(kept, line)
		case last >= 0 && kept[last] == "\n":
			kept = kept[:last]
		}
	}
	return strings.Join(kept, "")
}

// kindOf returns the key of a section in its leg, or "" for the leg's own.
func kindOf(s tomlfile.Section) string { return append(slices.Clip(s.Header.Key), "")[1] }

func isStub(s tomlfile.Section) bool {
	return slices.Contains([]string{"stub", "http", "socket", "sql", "redis", "snmp"}, kindOf(s))
}

// identify names each section by its header, and a stub by its call too.
func identify(sections []tomlfile.Section) (ids []string) {
	counts := map[string]int{}
	for _, s := range sections {
		id := fmt.Sprintf("%q", s.Header.Key)
		if isStub(s) {
			// A released recording has `when` in place of `args`.
			words, _ := valueOf(s, "args").([]any)
			call := strings.Join(lists.Map(words, func(word any) string { return fmt.Sprint(word) }), " ")
			id += fmt.Sprintf("%q", []any{
				valueOf(s, "program"), valueOf(s, "url"), valueOf(s, "method"), valueOf(s, "address"),
				cmp.Or(valueOf(s, "when"), any(call)),
			})
		}
		counts[id]++
		ids = append(ids, fmt.Sprint(id, counts[id]))
	}
	return ids
}

// jobKeys come from a job's configuration, and so go when that no longer has them.
var jobKeys = strings.Fields("command args as user groups unit cwd stdin stdin_file env")

func mergeSection(old, fresh tomlfile.Section, private []string) tomlfile.Section {
	id := func(s tomlfile.Statement) string { return fmt.Sprintf("%q", s.Key) }
	was, is := map[string]tomlfile.Statement{}, map[string]bool{}
	for _, s := range fresh.Keys {
		is[id(s)] = true
	}
	// Each of the operator's keys stays after the one that it followed.
	after, last := map[string][]tomlfile.Statement{}, ""
	for _, s := range old.Keys {
		was[id(s)] = s
		if is[id(s)] {
			last = id(s)
		} else if valueOf(fresh, "job") != nil && slices.Contains(jobKeys, s.Key[0]) {
			continue
		} else if staysWithout(old, s) || kindOf(old) == "given" && slices.Contains(private, s.Key[0]) {
			after[last] = append(after[last], s)
		}
	}
	merged := tomlfile.Section{Header: old.Header, Keys: after[""]}
	for _, s := range fresh.Keys {
		if before, known := was[id(s)]; known && kindOf(old) == "" {
			s = widened(before, s).Replacing(before)
		} else if known {
			s = s.Replacing(before)
		}
		merged.Keys = append(append(merged.Keys, s), after[id(s)]...)
	}
	return merged
}

// widened keeps the exit codes and the writes that a leg allowed.
func widened(old, fresh tomlfile.Statement) tomlfile.Statement {
	allowed, isList := old.Value().([]any)
	switch {
	case isList && fresh.Is("exit") && slices.Contains(allowed, fresh.Value()):
		return old
	case fresh.Is("writes"):
		texts := func(list []any) []string { return lists.Map(list, func(item any) string { return fmt.Sprint(item) }) }
		if !isList {
			allowed = []any{old.Value()}
		}
		added, _ := fresh.Value().([]any)
		all := joined(texts(allowed), texts(added), func(glob string) string { return glob })
		fresh.Text = tomlfile.Encode(plan.LegDraft{Writes: append([]string{}, all...)})
	}
	return fresh
}

// staysWithout reports whether a key stays although the new recording does not have it.
func staysWithout(section tomlfile.Section, key tomlfile.Statement) bool {
	switch kind := kindOf(section); {
	case kind == "":
		return !slices.Contains([]string{"disk", "hostname"}, key.Key[0]) || hasComment(key)
	case kind == "given":
		return hasComment(key) || namesOwnFile(key)
	case isStub(section):
		return key.Is("delay") && key.Value() != time.Hour.String()
	}
	// keepAllowances carries these over, where they still hold.
	return !slices.Contains([]string{"varies", "within", "shuffled", "same_as"}, key.Key[0])
}

func hasComment(s tomlfile.Statement) bool { return s.Comment != "" || strings.Contains(s.Above, "#") }

// namesOwnFile reports whether a key names a sample that no recording wrote, since it is not in the folder of a leg.
func namesOwnFile(s tomlfile.Statement) bool {
	value := s.Value()
	if table, isTable := value.(map[string]any); isTable {
		value = table["from"]
	}
	path, isPath := value.(string)
	return isPath && (!strings.HasPrefix(path, "samples/") || strings.Count(path, "/") < 2)
}

// isOperators reports whether a section stays although the new recording does not have it.
func isOperators(s tomlfile.Section) bool {
	switch {
	case kindOf(s) == "given":
		return len(s.Keys) > 0
	case isStub(s):
		return hasComment(s.Header) || slices.ContainsFunc(s.Keys, func(key tomlfile.Statement) bool {
			return hasComment(key) || strings.HasSuffix(key.Key[0], "_file") && namesOwnFile(key)
		})
	}
	return valueOf(s, "same_as") == nil
}

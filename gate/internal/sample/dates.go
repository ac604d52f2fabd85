package sample

import (
	"fmt"
	"time"
)

// This file finds dates in text, and moves them.

const (
	weekdayForm = `(?:(?P<weekday>(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?),? )?`
	monthForm   = `(?P<name>Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|` +
		`Sep(?:tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)`
	yearForm  = `(?P<year>(?:19|2\d)\d\d)`
	dayForm   = `(?P<day>[12]\d|3[01]|0?[1-9])`
	clockForm = `(?:[01]\d|2[0-3]):[0-5]\d(?::[0-6]\d(?:[.,]\d+)?)?`
	zoneForm  = `(?:Z| ?[-+](?:0\d|1[0-4]):?[0-5]\d| (?:UTC|GMT))?`
)

var (
	// dates matches a date with any time of day that follows it, or a time of day alone.
	dates = pattern(`\b(?:` + weekdayForm + `(?:` +
		// 2026-03-05T12:00:00Z, and 2026/03/05 12:00:00
		yearForm + `[-/](?P<month>0[1-9]|1[0-2])[-/]` + dayForm + `(?:[T ]` + clockForm + zoneForm + `)?|` +
		// 05/Mar/2026:12:00:00 +0000, and 05 Mar 2026 12:00:00 GMT
		dayForm + `[-/ ]` + monthForm + `[-/ ]` + yearForm + `(?:[: ]` + clockForm + zoneForm + `)?|` +
		// Mar  5 12:00:00, Mar  5 12:00:00 UTC 2026, and March 5, 2026
		monthForm + ` (?P<day> [1-9]|[12]\d|3[01]|0?[1-9])` +
		`(?: ` + clockForm + `(?:(?: [A-Z]{3,5})? ` + yearForm + `)?|,? +` + yearForm + `)?` +
		`)|` + clockForm + `)\b`)
	timeOfDay = pattern(`\d\d:\d\d:\d\d`)
)

// OnDay returns the text of a Date as it would be on another day, in the same layout and at the same time of day.
// It returns false if the field names no day in words or digits, as a Unix time or a time of day does not.
func (f Field) OnDay(day time.Time) (string, bool) {
	match := dates().FindStringSubmatchIndex(f.Text)
	if f.Kind != Date || match == nil {
		return "", false
	}
	text, from := "", 0
	for group, part := range dates().SubexpNames() {
		start, end := match[2*group], match[2*group+1]
		if part != "" && start >= 0 {
			text += f.Text[from:start] + partOfDay(part, f.Text[start:end], day)
			from = end
		}
	}
	return text + f.Text[from:], from > 0
}

// partOfDay spells one part of a date as an old one is spelled.
func partOfDay(part, old string, day time.Time) string {
	const abbreviated = 3
	switch {
	case part == "year":
		return day.Format("2006")
	case part == "month":
		return day.Format("01")
	case part == "name" && len(old) == abbreviated:
		return day.Format("Jan")
	case part == "name":
		return day.Format("January")
	case part == "weekday" && len(old) == abbreviated:
		return day.Format("Mon")
	case part == "weekday":
		return day.Format("Monday")
	case old[0] == ' ':
		return day.Format("_2")
	}
	return fmt.Sprintf("%0*d", len(old), day.Day())
}

package sql

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gate/gate/sandbox/spec"
)

// This file says what can be told of a statement from its text alone.

var (
	// housekeeping matches what drivers send by themselves, and that changes no answer. Any other SET needs a stub.
	housekeeping = pattern(`^(?:begin|start transaction|commit|end|rollback|abort|savepoint|release|deallocate|discard|` +
		`reset all|close all|unlisten|use|set(?: session| local)?(?: |@@(?:session\.)?)(?:names|character set|` +
		`character_set_\w+|collation_connection|autocommit|transaction|characteristics|client_encoding|datestyle|` +
		`application_name|extra_float_digits|client_min_messages|session_track_\w+|\w+_timeout|` +
		`max_(?:execution|statement)_time))\b`)
	// foreign matches the part of that which a server would refuse, since it is the other dialect's.
	foreign = map[Dialect]func() *regexp.Regexp{
		spec.Postgres: pattern(`^use\b|^set(?: session| local)?(?:@@| (?:autocommit|character[ _]|collation_|session_track_|max_))`),
		spec.MySQL: pattern(`^(?:end|abort|discard|reset all|close all|unlisten|set(?: session| local)? (?:characteristics|` +
			`client_\w+|datestyle|application_name|extra_float_digits|statement_timeout))\b`),
	}
	beyondSession = pattern(`\b(?:global|persist|persist_only|prepared|atomic)\b`)
	timeLimit     = pattern(`\b(statement_timeout|max_execution_time|max_statement_time)` +
		`(?:=| to )'?([\d.]+) ?(ms|s|min|h)?`)
	// writing matches the parts of a query that change something.
	writing = pattern(`\b(?:insert|delete|merge|into|update \S+( \S+){0,2} set)\b|` +
		`\b(?:nextval|setval|lo_(?:create|import|export|unlink)|` +
		`pg_(?:terminate|cancel|reload|rotate|switch|promote|create|drop|stat_\w*reset|notify|wal_replay)\w*)\(`)
	aggregate = pattern(`^(?:count|sum|min|max|avg|bool_and|bool_or|every|\w+_agg|group_concat)$`)
)

// driverAnswer knows the questions that drivers ask by themselves, and has an answer that does if no stub has one.
func driverAnswer(normal string) (answer string, is bool) {
	switch normal {
	case "select@@version_comment limit 1", "select@@session.sql_mode", "select pg_advisory_unlock_all()":
		return "", true
	case "select 'DBD::Pg ping test'":
		return "DBD::Pg ping test", true
	}
	return "", false
}

// IsDriversOwn reports whether a driver asks a question by itself, so that another driver need not.
func (d Dialect) IsDriversOwn(statement string) bool {
	_, is := driverAnswer(d.Normal(statement, false))
	return is
}

func (d Dialect) isHousekeeping(normal string) bool {
	if !housekeeping().MatchString(normal) || foreign[d]().MatchString(normal) {
		return normal == ""
	}
	// A SET of MySQL's may have several assignments, and any of them could change an answer.
	setsMore := slices.ContainsFunc(strings.Split(normal, ",")[1:], func(part string) bool {
		return strings.Contains(part, "=") && !housekeeping().MatchString("set "+part) &&
			!housekeeping().MatchString("set"+part)
	})
	return !setsMore && !beyondSession().MatchString(normal) && !strings.Contains(normal, ";")
}

// UsedDatabase returns the database that a USE statement names.
func (d Dialect) UsedDatabase(statement string) (name string, is bool) {
	tokens := d.tokens(statement)
	if len(tokens) < 2 || !tokens[0].is("use") {
		return "", false
	}
	name = statement[tokens[1].start:tokens[1].end]
	if name[0] == '`' {
		name, _ = unquote(name, false)
	}
	return name, true
}

// limitIn returns the time limit for statements that a setting gives.
func limitIn(normal string) (limit time.Duration, sets bool) {
	match := timeLimit().FindStringSubmatch(normal)
	if match == nil {
		return 0, false
	}
	unit := map[string]time.Duration{"s": time.Second, "min": time.Minute, "h": time.Hour}[match[3]]
	if match[1] == "max_statement_time" {
		unit = time.Second
	}
	count, _ := strconv.ParseFloat(match[2], 64)
	return time.Duration(count * float64(max(unit, time.Millisecond))), true
}

// Verbs returns the first two words of a statement, in lower case.
func (d Dialect) Verbs(statement string) (first, second string) {
	tokens := slices.DeleteFunc(d.tokens(statement), func(t token) bool { return t.kind != word })
	tokens = append(tokens, token{}, token{})
	return tokens[0].value, tokens[1].value
}

// Writes reports whether a statement may change something. It cannot know what a function of the user's own does.
func (d Dialect) Writes(query string) bool {
	return slices.ContainsFunc(d.Split(query), func(statement string) bool {
		shape, _ := d.shapeOf(d.tokens(statement))
		switch verb, _ := d.Verbs(statement); verb {
		case "show", "describe", "desc", "fetch", "move", "close", "listen", "check", "checksum", "help", "com_statistics":
			return false
		case "select", "with", "values", "table", "explain", "declare", "prepare":
			return writing().MatchString(shape)
		case "set":
			return beyondSession().MatchString(shape) || strings.HasPrefix(shape, "set password")
		}
		return !d.isHousekeeping(shape)
	})
}

// Outline says which results a real server could give for a query, as far as its text shows.
type Outline struct {
	OneRow  bool // it has no FROM, or aggregates all its rows into one
	Grouped bool
	// NeverNull has an entry for each column, or none.
	NeverNull []bool
}

// OutlineOf looks only at the outermost SELECT.
func (d Dialect) OutlineOf(statement string, columns int) (o Outline) {
	tokens := d.tokens(statement)
	var depth int
	var inList, selects, hasFrom, aggregates, filtered, startsItem bool
	for i, t := range tokens {
		calls := i+1 < len(tokens) && tokens[i+1].is("(")
		if startsItem && !t.is("distinct") {
			startsItem = false
			o.NeverNull = append(o.NeverNull, t.kind == number || t.kind == text || calls && slices.Contains(
				[]string{"count", "coalesce", "ifnull", "exists", "version", "now", "pg_is_in_recovery"}, t.value))
		}
		switch {
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		case inList && t.is("over"), depth == 0 && (t.is("union") || t.is("having")):
			filtered = true
		case inList && calls && t.kind == word && aggregate().MatchString(t.value):
			aggregates = true
		case depth > 0:
		case t.is("select") && !selects:
			inList, selects, startsItem = true, true, true
		case t.is(",") && inList:
			startsItem = true
		case t.is("from"):
			inList, hasFrom = false, true
		case t.is("group"):
			o.Grouped = true
		case t.is("where") && !hasFrom:
			filtered = true
		}
	}
	verb, _ := d.Verbs(statement)
	o.OneRow = selects && !filtered && !o.Grouped && (aggregates || !hasFrom) || verb == "com_statistics"
	if verb == "show" && (d == spec.Postgres || columns == 2) ||
		verb == "com_statistics" { // It gives settings or counters.
		o.OneRow, o.NeverNull = o.OneRow || d == spec.Postgres, slices.Repeat([]bool{true}, columns)
	}
	if len(o.NeverNull) != columns {
		o.NeverNull = nil
	}
	return o
}

// headings returns the name that MySQL gives to each item of the outermost SELECT: its alias or column, or else its
// text. Both are spelled as in the statement.
func (d Dialect) headings(statement string) (names []string) {
	tokens := append(d.tokens(statement), token{kind: sign, value: ";"})
	start, depth := 1, 0
	for i := 1; i < len(tokens) && tokens[0].is("select"); i++ {
		switch t, last := tokens[i], tokens[i-1]; {
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		case i == start && t.is("distinct"):
			start++
		case depth == 0 && i > start && (t.is(",") || t.is("from") || t.is(";")):
			before := tokens[i-2]
			if last.kind == word && (before.kind != sign || before.is(".") || before.is(")")) {
				start = i - 1
			}
			names = append(names, strings.Trim(statement[tokens[start].start:last.end], "`"))
			if !t.is(",") {
				return names
			}
			start = i + 1
		}
	}
	return names
}

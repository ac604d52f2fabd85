package redis

import (
	"bufio"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// This file reads a command, and writes it as the line that redis-cli would take.

type command []string

// readCommand takes a list of strings, or a line. It skips any that is empty.
func readCommand(r *bufio.Reader) (c command, err error) {
	for len(c) == 0 && err == nil {
		if first, _ := r.Peek(1); string(first) != "*" {
			var line []byte
			line, err = readLine(r)
			c = Words(string(line))
			continue
		}
		var list value
		list, err = readValue(r, maxDepth-1)
		for _, item := range list.items {
			if item.kind != '$' && err == nil {
				err = errors.New("a command holds something else than strings")
			}
			c = append(c, string(item.text))
		}
	}
	return c, err
}

// Words splits a line at its blanks. A word may be in single quotes, or in double ones with escapes.
func Words(line string) (words []string) {
	for line = strings.TrimSpace(line); line != ""; line = strings.TrimSpace(line) {
		end := strings.IndexFunc(line, unicode.IsSpace)
		if end < 0 {
			end = len(line)
		}
		word := line[:end]
		switch line[0] {
		case '"':
			if quoted, err := strconv.QuotedPrefix(line); err == nil {
				end = len(quoted)
				word, _ = strconv.Unquote(quoted)
			}
		case '\'':
			if closes := strings.IndexByte(line[1:], '\''); closes >= 0 {
				word, end = line[1:closes+1], closes+2
			}
		}
		words, line = append(words, word), line[end:]
	}
	return words
}

// Line is the reverse of Words.
func Line(words []string) string {
	words = slices.Clone(words)
	for i, word := range words {
		// A gap is a character of private use, which would be escaped.
		quoted := strings.ReplaceAll(strconv.Quote(word), `\ue000`, "\ue000")
		if strings.Contains(word, `\ue000`) {
			quoted = strconv.Quote(word)
		}
		if word == "" || quoted != `"`+word+`"` || strings.ContainsAny(word, " '") {
			words[i] = quoted
		}
	}
	return strings.Join(words, " ")
}

func isOneOf(word, words string) bool {
	return word != "" && !strings.Contains(word, " ") && strings.Contains(" "+words+" ", " "+word+" ")
}

// name returns that of the command in capitals, with its subcommand if it has one.
func (c command) name() string {
	const haveSubcommands = "ACL CLIENT CLUSTER COMMAND CONFIG DEBUG FUNCTION LATENCY MEMORY MODULE OBJECT PUBSUB SCRIPT " +
		"SENTINEL SLOWLOG XGROUP XINFO"
	name := strings.ToUpper(c[0])
	if len(c) > 1 && isOneOf(name, haveSubcommands) {
		name += " " + strings.ToUpper(c[1])
	}
	return name
}

// normal returns the line with capitals wherever the server ignores the letter case.
func (c command) normal() string {
	const options = "WITHSCORES WITHVALUES MATCH COUNT TYPE LIMIT REV BYSCORE BYLEX STREAMS SAMPLES -INF +INF"
	if len(c) == 0 {
		return ""
	}
	name, words := c.name(), slices.Clone(c)
	hasOptions := strings.HasSuffix(name, "SCAN") || strings.IndexAny(name, "XZ") == 0 || name == "MEMORY USAGE"
	for i, word := range words {
		upper := strings.ToUpper(word)
		if i <= strings.Count(name, " ") || name == "INFO" || name == "CONFIG GET" ||
			i > 1 && hasOptions && isOneOf(upper, options) && words[i-1] != "MATCH" {
			words[i] = upper
		}
	}
	return Line(words)
}

// Normal returns the form in which a line is matched.
func Normal(line string, _ bool) string { return command(Words(line)).normal() }

// isHousekeeping is true of what a driver sends by itself, and that needs no stub.
func (c command) isHousekeeping() bool {
	subcommand, ofClient := strings.CutPrefix(c.name(), "CLIENT ")
	return isOneOf(c.name(), "AUTH HELLO SELECT QUIT MULTI EXEC DISCARD WATCH UNWATCH READONLY") ||
		ofClient && isOneOf(subcommand, "SETNAME SETINFO NO-EVICT NO-TOUCH MAINT_NOTIFICATIONS")
}

// writes is true of all but the commands that are known only to read.
func (c command) writes() bool {
	const reading = "BITCOUNT BITPOS DBSIZE DUMP ECHO EXISTS EXPIRETIME GEODIST GEOPOS GET GETBIT GETRANGE HEXISTS HGET " +
		"HGETALL HKEYS HLEN HMGET HSCAN HSTRLEN HVALS INFO KEYS LASTSAVE LINDEX LLEN LPOS LRANGE MGET PFCOUNT PING PTTL " +
		"RANDOMKEY ROLE SCAN SCARD SDIFF SINTER SISMEMBER SMEMBERS SMISMEMBER SRANDMEMBER SSCAN STRLEN SUNION TIME TTL " +
		"TYPE XLEN XPENDING XRANGE XREAD XREVRANGE ZCARD ZCOUNT ZLEXCOUNT ZMSCORE ZRANGE ZRANGEBYLEX ZRANGEBYSCORE ZRANK " +
		"ZREVRANGE ZREVRANGEBYSCORE ZREVRANK ZSCAN ZSCORE COMMAND OBJECT PUBSUB XINFO EVAL_RO EVALSHA_RO"
	const readingSubcommands = "GET INFO LIST LEN ID GETNAME NODES SLOTS SHARDS STATS USAGE DOCTOR LATEST HISTORY WHOAMI " +
		"MASTER MASTERS REPLICAS SLAVES SENTINELS CKQUORUM GET-MASTER-ADDR-BY-NAME"
	name, subcommand, _ := strings.Cut(c.name(), " ")
	return !isOneOf(name, reading) && !isOneOf(subcommand, readingSubcommands)
}

// password returns the one that the command logs in with, if it does.
func (c command) password() string {
	at := slices.IndexFunc(c, func(word string) bool { return strings.EqualFold(word, "AUTH") })
	switch {
	case at == 0 && len(c) > 1:
		return c[len(c)-1]
	case c.name() == "HELLO" && at > 0 && at+2 < len(c):
		return c[at+2]
	}
	return ""
}

// shape gives a reply the type that version 3 has for it, whichever version it came in.
func (c command) shape(v value) value {
	switch name := c.name(); {
	case v.kind != '*':
	case len(v.items)%2 == 0 && (name == "HGETALL" || name == "CONFIG GET" || name == "MEMORY STATS" ||
		name == "XINFO STREAM"):
		v.kind = '%'
	case isOneOf(name, "SMEMBERS SINTER SUNION SDIFF"):
		v.kind = '~'
	}
	return v
}

package expr

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

// A grammar gives, for each kind of value, its leaves and its compound forms. In a form, $n, $s and
// so on stand for an expression of that kind.
type grammar map[byte]struct{ leaves, forms []string }

func choices(text string) []string {
	return regexp.MustCompile(`\s*[;\n]\s*`).Split(strings.TrimSpace(text), -1)
}

func pythonGrammar() grammar {
	return grammar{
		'i': {
			choices(`0; 1; 2; 3; -1; -2; 5; -7; True; False`),
			choices(`len($c); $i + $i; -$i; $s.count($s); $s.find($s)`),
		},
		'n': {
			choices(`0; 1; -1; 2; 7; -13; 25; 250; 1_000; 0x1f; True; False; 0.0; -0.0; 1.0; 0.1; 0.5; 2.5; -1.5; 2.567
				1e16; 1e-5; 1e308; 5e-324; 123456.789; 9007199254740993; 9007199254740992.0; 9223372036854775807
				-9223372036854775808; 3037000500; 10**30; -2**64; 10**400; float("inf"); float("nan"); data["n"]; data["big"]`),
			choices(
				`$n + $n; $n - $n; $n * $n; $n / $n; $n // $n; $n % $n; $n ** $i; $n ** 0.5; $n << $i; $n >> $i; $n << 70
				$n & $n; $n | $n; $n ^ $n; -$n; +$n; ~$n; abs($n); round($n); round($n, $i); round($n, ndigits=$i); int($n)
				float($n); int($d); float($d); int($d, 16); int($d, base=0); int($d, $i); len($c); sum($l); sum($c, $n); sum($g)
				min($c); max($n, $n); min($n, $n, $n); max($g, default=$n); max($c, key=$f); $l[$i]; $n if $b else $n; $n or $n
				$s.find($s, $i); $s.rfind($s, $i, $i); $s.index($s); $s.rindex($s); $s.count($s, $i, $i); $l.count($n); $l.index($n)
				$l.index($n, $i, $i); $r.index($n); $r.count($n); $r[$i]; ord($s[$i]); $m.get($a, $n); $m[$s]; next($g); next($g, $n)`,
			),
		},
		'd': {
			choices(
				`"0"; "12"; " -7 "; "+3"; "1_0"; "1__0"; "_1"; "0x1F"; "0x_f"; "0b11"; "0o7"; "007"; "00"; "0_0"; "1.5"; ".5"; "5."; "."
				"1e3"; "1E-2"; "1e"; "1_0.0_1"; "-inf"; "Infinity"; "-nan"; ""; "-"; "\x1c1"; "\u00a01"; "0x1p3"; "1e999"; "\u0130nf"; "+-1"`,
			),
			choices(`$d + $d; str($n); $s`),
		},
		's': {
			choices(
				`""; "a"; "b"; " "; ","; "ab"; "a,b,,c"; " a  b\tc "; "Aa"; "ABC"; "é"; "Straße"; "日本"; "it's"; '"\''; "12"
				"a\r\nb\x0bc\n"; "\x1c\u2028\x85"; "\U0001f600\x7f"; r"\d"; 'a' "b"; text; lines[0]; lines[1]; chr(0xdcc3); chr(0xdca9)`,
			),
			choices(
				`$s + $s; $s * $i; $i * $s; $s[$i]; $s[$i:]; $s[:$i]; $s[$i:$i:$i]; $s[::-1]; $s.lower(); $s.upper(); $s.strip()
				$s.lstrip($s); $s.rstrip($s); $s.rstrip(); $s.strip($s); $s.replace($s, $s); $s.replace($s, $s, $i); $s.join($w)
				$s.removeprefix($s); $s.removesuffix($s); str($a); repr($a); str($n); str.strip($s); min($s); $w[$i]; $s and $s`,
			),
		},
		'w': {
			choices(`lines; ["b", "a", "B"]; ("x", ""); data["names"]`),
			choices(
				`$s.split(); $s.split($s); $s.split(None, $i); $s.split($s, maxsplit=$i); $s.rsplit(); $s.rsplit($s, $i)
				$s.rsplit(maxsplit=$i); $s.splitlines(); $s.splitlines(True); $s.partition($s); $s.rpartition($s); list($s)
				sorted($w); sorted($w, key=len, reverse=$b); sorted($w, key=str.lower); list(map(str.strip, $w)); list($m)`,
			),
		},
		'l': {
			choices(`[]; [1]; [3, 1, 2]; [1, 1.0, True]; (2, 0.5); (); [0.1, 0.2, 0.3]; data["list"]`),
			choices(
				`[$n, $n]; ($n,); ($a, $a); [$a]; $l + $l; $l * $i; $l[$i:$i]; $l[::$i]; $l[$n:]; list($c); tuple($g); sorted($c)
				sorted($c, key=$f); sorted($g, reverse=True); list(reversed($c)); list(enumerate($c, $i)); list(zip($c, $c))
				list(zip($c, $g, strict=True)); divmod($n, $n); [x * $n for x in $c]; [x for x in $c if x > $n if x]
				[(x, y) for x in $c for y in $c]; [y for x, y in $m.items()]; [[x for x in x] for x in $w]; sum([$l, $l], [])
				[list(g) for g in [(x + y for y in $l) for x in $l]]; [x for x, [y, z] in [($n, $c)]]; [len for len in $c]`,
			),
		},
		'r': {choices(`range(0); range(4); range(5, -4, -3)`), choices(`range($i); range($i, $i); range($i, 9, $i)`)},
		'e': {
			choices(
				`set(); {1}; {1.0, 2.0}; {3, 2, True, 100, 8}; {"a", "b", "n"}; {(1, 2)}; {("a", 1)}; {0.1, 0.7, 1e16}; data.keys()`),
			choices(
				`{$a, $a}; set($c); set($g); $e | $e; $e & $e; $e - $e; $e ^ $e; $e & $c; $c - $e; $c | $e; $e.union($c, $c)
				$e.intersection($c); $e.difference($c); $e.symmetric_difference($c); {x % 2 for x in $c}; $m.keys(); $m.items()`,
			),
		},
		'm': {
			choices(
				`{}; data; data["sub"]; {"a": 1}; {"b": 2, "a": 1.0}; {1: "x", 1.0: "y", (1, "a"): None}; data["stray"]`),
			choices(
				`{$a: $a, $s: $n}; dict($m); dict($c); dict(zip($c, $c)); $m | $m; {x: $n for x in $c}; {v: k for k, v in $m.items()}`),
		},
		'c': {choices(`$l; $l; $w; $e; $m; $s; $r`), choices(`$l; $l; $l; $w; $e; $e; $m; $m.values(); $s; $r`)},
		'g': {
			choices(`iter($c); (x for x in $c)`),
			choices(
				`(x for x in $c if x != $a); (1 / x for x in $c); map($f, $c); map(max, $c, $c); filter($f, $c); filter(None, $g)
				(y for x in $c for y in $e); reversed($l); enumerate($g); (next(iter(x)) for x in $w); iter($g)`,
			),
		},
		'f': {
			choices(
				`abs; str; len; bool; int; None; data.get; lambda x: -x; lambda x: x % 2; lambda x: (x, 1); lambda x, y: 0`),
			choices(`lambda x: x > $n`),
		},
		'b': {
			choices(`True; False`),
			choices(
				`$n < $n; $n == $n; $n <= $n < $n; $n >= $n != $n; $s < $s; $l <= $l; $w > $w; $e <= $e; $e < $e; $e >= $e; $e > $e
				$e == $e; $m == $m; $r == $r; $c == $c; $a == $a; $a < $a; $a in $c; $n in $c; $n in $r; $s in $s; $a not in $g; $a is None
				$a is not True; not $a; $b and $a; $a or $b; all($c); any($g); all($g); all(x > $n for x in $c); not any([x == $a for x in $c])
				bool($a); isinstance($a, int); isinstance($a, (str, (float, dict))); isinstance($a, $a); type($a) is bool
				$s.startswith($s); $s.endswith(($s, $s)); $s.startswith($s, $i); $s.endswith($s, $i, $i); $s.isdigit(); $s.isalpha()
				$s.isspace(); $s.islower(); $s.isupper(); $s.isascii(); $e.issubset($c); $e.issuperset($c); $e.isdisjoint($c); $n.is_integer()`,
			),
		},
		'a': {
			choices(`$n; $s; $l; None; $i`),
			choices(`$n; $n; $n; $s; $s; $w; $l; $e; $m; $r; $b; $b; $b; type($a); $a[$a]`),
		},
	}
}

// generate returns an expression of a kind. Now and then an operand is of any kind, so that
// errors are compared too.
func (g grammar) generate(random *rand.Rand, kind byte, depth int) string {
	options := g[kind].forms
	if depth <= 0 {
		options = g[kind].leaves
	}
	pieces := strings.Split(options[random.IntN(len(options))], "$")
	if len(pieces) == 2 && len(pieces[0]+pieces[1]) == 1 {
		return g.generate(random, pieces[1][0], depth) // only a choice of kind
	}
	source := pieces[0]
	for _, piece := range pieces[1:] {
		operand := piece[0]
		if operand != 'f' && operand != 'i' && depth > 0 && random.IntN(25) == 0 {
			operand = 'a'
		}
		source += "(" + g.generate(random, operand, random.IntN(max(1, depth))) + ")" + piece[1:]
	}
	return source
}

"""The mistakes that the author of a collector might make, as edits of its bytes.

It works on tokens, since before 3.8 a syntax tree does not say where a node ends.
The gate has the interpreter compile each mutant that it goes on to use.
"""

# ruff: noqa: UP028 (Python 2.7 has no `yield from`)

import bisect
import keyword
import re
import tokenize

MYPY = False
if MYPY:
    from collections.abc import Iterator  # noqa: F401
    from typing import Any  # noqa: F401

    Edit = tuple[str, int, int, str]  # the kind, the start, the end and the new text

# fmt: off
ARITHMETIC = {
    "+": "-", "-": "+", "*": "/", "/": "*", "//": "*", "%": "//", "<<": ">>",
    ">>": "<<", "+=": "-=", "-=": "+=", "*=": "/=", "/=": "*=",
}
COMPARISON = {">": ">=", ">=": ">", "<": "<=", "<=": "<", "==": "!=", "!=": "=="}
OPPOSITE = {"and": "or", "or": "and", "True": "False", "False": "True"}
COUNTERPART = {"min": "max", "max": "min", "any": "all", "all": "any"}
UNIT = {
    1024: 1000, 1000: 1024, 1048576: 1000000, 1000000: 1000, 100: 1, 60: 1, 8: 1,
    3600: 60, 86400: 3600, 512: 1024, 4096: 1024,
}
BLOCKS = (
    "if", "elif", "else", "for", "while", "try", "except", "finally", "with", "def",
    "class", "async",
)
# fmt: on
LOGGING = re.compile(
    r"(?i)(^|\.)_?(logging|logger|log|syslog|warnings|traceback|stderr)(\.|$)"
    r"|(^|[._])(debug|verbose|eprint|usage|help)(_|$)|parser\.error$"
)
FOR_PEOPLE = re.compile(r"(?i)usage|help|^__\w+__$|^_?log(ger)?$|^epilog$")
# Calls whose arguments say how to do something, and not what is measured.
PLUMBING = re.compile(
    r"(^|\.)(encode|decode|sleep|settimeout|alarm|getattr|hasattr|getLogger|sysconf"
    r"|ArgumentParser|OptionParser|namedtuple|TypeVar)$"
)
UNMEASURED = re.compile(
    r"help|usage|description|epilog|metavar|prog|documentation|encoding|errors"
    r"|timeout|indent|flush|prefix|suffix"
)
METRIC = re.compile(r"(Gauge|Counter|Summary|Histogram|Info|Enum|MetricFamily)$")
STRING_START = re.compile(r"""([A-Za-z]*)("{3}|'{3}|["'])""")
NAME_IN_STRING = re.compile(r"(?:# TYPE |\\n)?([A-Za-z_]\w+)")
LABEL = re.compile(r"""[{,] ?([A-Za-z_]\w*)=\\?["']""")
LATER_LABEL = re.compile(r""", ?\w+=\\?"(?:\{[^{}]*\}|[^"{}%\\]*)\\?\x22""")


class Token:
    def __init__(self, kind, text, start):
        # type: (int, str, int) -> None
        self.kind, self.text, self.start = kind, text, start
        self.end = start + len(text)


class Statement:
    """A logical line."""

    def __init__(self, tokens, depth):
        # type: (list[Token], int) -> None
        self.tokens, self.depth, self.word = tokens, depth, tokens[0].text
        self.start, self.end = tokens[0].start, tokens[-1].end
        self.body = []  # type: list[Statement]


def tokens_of(text, base=0):
    # type: (str, int) -> Iterator[Token]
    """Yield the tokens of a text. An f-string is one token, as it was before 3.12."""
    lines = [line + "\n" for line in text.split("\n")]
    starts = [0]
    for line in lines:
        starts.append(starts[-1] + len(line))
    feed, nesting, opened = iter(lines), 0, 0
    for kind, word, begin, end, _ in tokenize.generate_tokens(lambda: next(feed, "")):
        name, start = tokenize.tok_name[kind], starts[begin[0] - 1] + begin[1]
        if name.endswith("STRING_START"):
            opened, nesting = opened if nesting else start, nesting + 1
        elif name.endswith("STRING_END"):
            nesting -= 1
            if not nesting:
                whole = text[opened : starts[end[0] - 1] + end[1]]
                yield Token(tokenize.STRING, whole, base + opened)
        elif not nesting and name not in ("COMMENT", "NL", "ENDMARKER"):
            yield Token(kind, word, base + start)


def statements_of(text):
    # type: (str) -> list[Statement]
    statements, tokens, depth = [], [], 0  # type: list[Statement], list[Token], int
    enclosing = []  # type: list[Statement]
    for token in tokens_of(text):
        if token.kind in (tokenize.INDENT, tokenize.DEDENT):
            depth += 1 if token.kind == tokenize.INDENT else -1
        elif token.kind != tokenize.NEWLINE:
            tokens.append(token)
        elif tokens:
            statement, tokens = Statement(tokens, depth), []
            del enclosing[depth:]
            for outer in enclosing:
                outer.body.append(statement)
            enclosing.append(statement)
            statements.append(statement)
    return statements


def name_before(tokens, at):
    # type: (list[Token], int) -> str
    """Return the dotted name that ends just before a token."""
    name = ""
    while at and tokens[at - 1].kind == tokenize.NAME:
        name, at = tokens[at - 1].text + name, at - 1
        if not at or tokens[at - 1].text != ".":
            break
        name, at = "." + name, at - 1
    return name


def is_message(statement):
    # type: (Statement) -> bool
    """Whether a statement is a docstring, or only speaks to a person."""
    texts = [token.text for token in statement.tokens]
    if all(token.kind == tokenize.STRING for token in statement.tokens):
        return True
    if statement.word in ("if", "elif", "for") and statement.body:
        return all(is_message(inner) for inner in statement.body)
    if statement.word == "print":
        is_help = re.search(r"# HELP|[Uu]sage:|__doc__", "".join(texts[:3]))
        return "stderr" in texts or bool(is_help) and "# TYPE" not in "".join(texts)
    if texts[1:2] == ["="]:
        return texts[0] == "DESCRIPTION" or bool(FOR_PEOPLE.search(texts[0]))
    if "(" not in texts:
        return False
    callee = name_before(statement.tokens, texts.index("("))
    return callee.split(".")[0] == statement.word and bool(LOGGING.search(callee))


class Bracket:
    """An open bracket, and how far its arguments have got."""

    def __init__(self, text, callee, follows_value):
        # type: (str, str, bool) -> None
        self.callee = callee if text == "(" else ""
        self.is_subscript = text == "[" and follows_value
        self.position, self.keyword = 0, ""

    def is_left_alone(self):
        # type: () -> bool
        if self.callee.endswith(("add_argument", "add_option")):
            return self.keyword != "default"
        return bool(
            PLUMBING.search(self.callee)
            or LOGGING.search(self.callee)
            and self.callee not in ("math.log", "log")
            or self.keyword
            and UNMEASURED.match(self.keyword)
            or self.position == 1
            and METRIC.search(self.callee)
        )


def is_value(token):
    # type: (Token) -> bool
    if token.kind == tokenize.OP:
        return token.text in (")", "]", "}")
    return not keyword.iskeyword(token.text) or token.text in ("True", "False", "None")


def other_numbers(text, kind):
    # type: (str, str) -> Iterator[tuple[str, str]]
    plain = text.replace("_", "").rstrip("lL")
    if re.match(r"0[oO]?[0-7]{3}$", plain):
        yield "constant", "0o600" if plain.endswith("44") else "0o666"
        return
    try:
        value = int(plain, 0)  # type: Any
    except ValueError:
        if plain[-1] in "jJ":
            return
        value = float(plain)
    if kind == "exit":
        yield kind, "0" if value else "1"
    elif kind == "constant" and value in UNIT:
        yield "unit", repr(type(value)(UNIT[value]))
    else:
        yield kind, repr(value * 2 if value + 1 == value else value + 1)
    if kind == "index" and value > 0:
        yield kind, repr(value - 1)


def fields_of(token, start):
    # type: (Token, int) -> Iterator[tuple[int, int]]
    """Yield the start and the end of each expression in an f-string."""
    depth, begin, ended = 0, 0, False
    pieces = re.compile(r"""\{\{|!=|'[^'{}]*'|"[^"{}]*"|.""", re.DOTALL)
    at = start
    while at < len(token.text):
        match = pieces.match(token.text, at)
        piece = (
            match.group()
            if match and (depth or match.group() == "{{")
            else token.text[at]
        )
        if piece in ("{", "(", "[") and (depth or piece == "{"):
            depth += 1
            if depth == 1:
                begin, ended = at + 1, False
        elif depth == 1 and piece in ("}", "!", ":") and not ended:
            ended = True
            yield begin, at
        if depth and piece in ("}", ")", "]"):
            depth -= 1
        at += len(piece)


class Mutator:
    def __init__(self, statements):
        # type: (list[Statement]) -> None
        self.keys = []  # type: list[str]
        self.assigned = {}  # type: dict[str, int]
        for statement in statements:
            tokens = statement.tokens
            if len(tokens) > 1 and tokens[1].text == "=":
                self.assigned[statement.word] = self.assigned.get(statement.word, 0) + 1
            for before, token, after in zip(tokens, tokens[1:], tokens[2:]):
                if (
                    token.kind == tokenize.STRING
                    and before.text + after.text == "[]"
                    and token.text[0] in "\"'"
                ):
                    self.keys.append(token.text)

    def of_statement(self, statement, in_main):
        # type: (Statement, bool) -> Iterator[Edit]
        tokens, word = statement.tokens, statement.word
        texts = [token.text for token in tokens]
        if word == "except":
            body = statement.body
            if body and not all(
                inner.word == "pass" or is_message(inner) for inner in body
            ):
                yield "swallowed-error", body[0].start, body[-1].end, "pass"
            return
        if word in ("if", "elif", "while") and texts[-1] == ":" and len(texts) > 2:
            if texts[1] != "not" or "and" in texts or "or" in texts:
                yield "condition", tokens[1].start, tokens[-2].end, "not (\0)"
        elif self.may_be_dropped(statement, texts):
            yield "dropped-statement", statement.start, statement.end, "pass"
        if word != "raise" or "SystemExit" in texts:
            for edit in self.of_tokens(tokens, in_main and word == "return"):
                yield edit

    def may_be_dropped(self, statement, texts):
        # type: (Statement, list[str]) -> bool
        """A first assignment or a result would only be missed by a crash."""
        if statement.word in BLOCKS + ("pass", "return", "yield", "del", "@"):
            return texts == ["return"] or statement.word == "yield"
        if len(texts) > 1 and texts[1] in ("=", ":", ","):
            return self.assigned.get(statement.word, 0) > 1 and statement.depth > 1
        return not re.search(
            r"add_argument|add_option|sleep\(|close\(|flush\(", "".join(texts)
        )

    def of_tokens(self, tokens, is_exit=False):
        # type: (list[Token], bool) -> Iterator[Edit]
        brackets = [Bracket("", "", False)]
        edge = Token(tokenize.OP, "", 0)
        loops = 0
        for at, token in enumerate(tokens):
            before = tokens[at - 1] if at else edge
            after = tokens[at + 1] if at + 1 < len(tokens) else edge
            inner = brackets[-1]
            if token.text == "->":
                return
            if token.text in ("(", "[", "{"):
                brackets.append(
                    Bracket(token.text, name_before(tokens, at), is_value(before))
                )
            elif token.text in (")", "]", "}"):
                del brackets[max(len(brackets) - 1, 1) :]
            elif token.text == ",":
                inner.position, inner.keyword = inner.position + 1, ""
            elif token.text == "=" and inner.callee:
                inner.keyword = before.text
            elif token.text == "for":
                loops += 1
            elif token.text == "in" and loops:
                loops -= 1
            elif not any(bracket.is_left_alone() for bracket in brackets):
                exits = (
                    is_exit
                    and not inner.is_subscript
                    or bool(re.search(r"(^|\.)_?exit$|SystemExit", inner.callee))
                )
                for edit in self.of_token(before, token, after, inner, exits):
                    yield edit

    def of_token(self, before, token, after, bracket, exits):
        # type: (Token, Token, Token, Bracket, bool) -> Iterator[Edit]
        text, start, end = token.text, token.start, token.end
        if token.kind == tokenize.STRING:
            is_mode = bracket.callee.endswith("open") and bracket.position == 1
            if (
                not exits
                and not is_mode
                and not (
                    before.text == ":"
                    and after.text in ("=", ",", ")")
                    and bracket.callee
                )
            ):
                for edit in self.of_string(token, bracket):
                    yield edit
        elif token.kind == tokenize.NUMBER:
            kind = "exit" if exits else "index" if bracket.is_subscript else "constant"
            if before.text in COMPARISON or after.text in COMPARISON:
                kind = "threshold"
            for name, number in other_numbers(text, kind):
                yield name, start, end, number
        elif text in ARITHMETIC:
            joins_text = (
                tokenize.STRING in (before.kind, after.kind)
                or text == "%"
                and after.text == "("
            )
            if is_value(before) and not joins_text:
                yield "arithmetic", start, end, ARITHMETIC[text]
        elif text in COMPARISON:
            yield "comparison", start, end, COMPARISON[text]
        elif text in OPPOSITE:
            yield "condition", start, end, OPPOSITE[text]
        elif (
            text in COUNTERPART
            and after.text == "("
            and before.text not in (".", "def")
        ):
            yield "arithmetic", start, end, COUNTERPART[text]
        elif text == "not":
            yield "condition", start, after.start, ""

    def of_string(self, token, bracket):
        # type: (Token, Bracket) -> Iterator[Edit]
        opening = STRING_START.match(token.text)
        if not opening or "r" in opening.group(1).lower():
            return
        base, text = token.start, token.text
        fields = []  # type: list[tuple[int, int]]
        if "f" in opening.group(1).lower():
            fields = list(fields_of(token, opening.end()))
        for begin, end in fields:
            try:
                inner = list(tokens_of("(" + text[begin:end] + ")", base + begin - 1))
            except (SyntaxError, tokenize.TokenError):
                continue
            for edit in self.of_tokens(inner):
                if '"' not in edit[3] and "'" not in edit[3]:
                    yield edit
        if bracket.is_subscript and text in self.keys:
            at = self.keys.index(text)
            for other in self.keys[at:] + self.keys[:at]:
                if other[1:-1] != text[1:-1]:
                    yield "key", base + 1, token.end - 1, other[1:-1]
                    return
        name = NAME_IN_STRING.match(text, opening.end())
        if name:
            yield "name", base + name.end(1), base + name.end(1), "x"
        for label in LABEL.finditer(text):
            yield "name", base + label.end(1), base + label.end(1), "x"
        for label in LATER_LABEL.finditer(text):
            if fields or "{" not in label.group():
                yield "dropped-label", base + label.start(), base + label.end(), ""


def edits_of(statements):
    # type: (list[Statement]) -> Iterator[tuple[Statement, Edit]]
    """Yield each edit, with the statement that must run for it to matter."""
    mutator = Mutator(statements)
    quiet_until = main_until = -1
    for statement in statements:
        texts = [token.text for token in statement.tokens]
        end = statement.body[-1].end if statement.body else statement.end
        if statement.word == "def" and "main" in texts[1]:
            main_until = end
        if statement.word == "def" and LOGGING.search(texts[1]):
            quiet_until = max(quiet_until, end)
        if (
            statement.start < quiet_until
            or statement.word in ("import", "from", "global", "nonlocal", "assert")
            or "__name__" in texts
            and statement.word == "if"
            or is_message(statement)
        ):
            continue
        for edit in mutator.of_statement(statement, statement.start < main_until):
            yield statement.body[0] if statement.word == "except" else statement, edit


class Source:
    """The subject as text with plain line endings, and the way back to its bytes."""

    def __init__(self, data, codec):
        # type: (bytes, str) -> None
        skipped = 3 if data.startswith(b"\xef\xbb\xbf") else 0
        self.codec = codec.replace("utf-8-sig", "utf-8")
        self.lines = []  # type: list[Any]
        self.starts, self.byte_starts = [0], [skipped]
        for raw in data[skipped:].splitlines(True):
            line = raw.rstrip(b"\r\n")
            self.lines.append(line if str is bytes else line.decode(self.codec))  # type: ignore[comparison-overlap]
            self.starts.append(self.starts[-1] + len(self.lines[-1]) + 1)
            self.byte_starts.append(self.byte_starts[-1] + len(raw))
        self.text = "\n".join(self.lines)

    def line_of(self, offset):
        # type: (int) -> int
        return bisect.bisect_right(self.starts, offset)

    def encoded(self, text):
        # type: (Any) -> Any
        return text if isinstance(text, bytes) else text.encode(self.codec)

    def byte_at(self, offset):
        # type: (int) -> int
        at = self.line_of(offset) - 1
        return self.byte_starts[at] + len(
            self.encoded(self.text[self.starts[at] : offset])
        )

    def around(self, start, end, middle):
        # type: (int, int, str) -> Any
        """Return the lines of a stretch as one, with another text in its place."""
        head = self.text[self.starts[self.line_of(start) - 1] : start]
        tail = self.text[end : self.starts[self.line_of(end)] - 1]
        line = " ".join(part.strip() for part in (head + middle + tail).split("\n"))  # type: Any
        return line.decode(self.codec, "replace") if isinstance(line, bytes) else line


def lines_of(source, statement):
    # type: (Source, Statement) -> list[int]
    return [source.line_of(statement.start), source.line_of(statement.end)]


def runnable(subject, codec):
    # type: (Any, bytes) -> list[Any]
    """Answer with the first and last lines of the statements that do something."""
    source = Source(subject.read(), str(codec.decode()))
    return [busy_lines(source, statements_of(source.text))]


def busy_lines(source, statements):
    # type: (Source, list[Statement]) -> str
    idle = (
        "else",
        "try",
        "finally",
        "except",
        "global",
        "nonlocal",
        "pass",
        "@",
        "def",
        "class",
        "from",
    )
    lines = [
        str(line)
        for statement in statements
        if statement.word not in idle and statement.tokens[0].kind != tokenize.STRING
        for line in lines_of(source, statement)
    ]
    return " ".join(lines)


def mutate(subject, codec):
    # type: (Any, bytes) -> list[Any]
    """Answer as runnable does, and then with nine fields for each edit."""
    source = Source(subject.read(), str(codec.decode()))
    statements = statements_of(source.text)
    answer = [busy_lines(source, statements)]  # type: list[Any]
    for statement, (kind, start, end, text) in edits_of(statements):
        old = source.text[start:end]
        text = text.replace("\0", old)
        answer += [kind, source.line_of(start)] + lines_of(source, statement)
        answer += [source.byte_at(start), source.byte_at(end), source.encoded(text)]
        answer += [source.around(start, end, old), source.around(start, end, text)]
    return answer

"""The string constants of a compiled subject that could be paths."""

import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

MAX_PATHS, MAX_LENGTH = 1000, 4096
CO_OPTIMIZED, CO_HAS_DOCSTRING = 0x1, 0x4000000
STRINGS = (bytes, type(b"".decode()))


def docstring(code):
    # type: (Any) -> Any
    if code.co_flags & CO_OPTIMIZED:  # a function, which keeps it first
        if sys.version_info >= (3, 14):
            documented = code.co_flags & CO_HAS_DOCSTRING
        else:
            documented = not code.co_name.startswith("<")
        return code.co_consts[0] if documented and code.co_consts else None
    if "__doc__" in code.co_names:  # a module, or a class after its own name
        for value in code.co_consts:
            if isinstance(value, str) and not value.endswith(code.co_name):
                return value
    return None


def written_constants(code):
    # type: (Any) -> list[Any]
    """Leave out the docstring, and the names that old compilers give methods."""
    inner = [item.co_name for item in code.co_consts if isinstance(item, type(code))]
    skipped, methods = docstring(code), {code.co_name + "." + name for name in inner}
    return [
        item
        for item in code.co_consts
        if item is not skipped and not (isinstance(item, str) and item in methods)
    ]


def could_be_path(text):
    # type: (bytes) -> bool
    if len(text) > MAX_LENGTH or b"\0" in text or b"\n" in text or b"://" in text:
        return False
    if text.startswith((b"/", b"~/", b"./", b"../")):
        return True
    stem, _, extension = text.rpartition(b".")
    named = bool(stem) and extension.isalnum() and not extension.isdigit()
    return len(text.split()) == 1 and (b"/" in text or named)


def path_constants(subject):
    # type: (Any) -> list[Any]
    found, pending = set(), [subject.code]
    while pending:
        value = pending.pop()
        if isinstance(value, type(subject.code)):
            pending.extend(written_constants(value))
        elif isinstance(value, (tuple, frozenset)):
            pending.extend(value)
        elif isinstance(value, STRINGS):
            try:
                if not isinstance(value, bytes):
                    value = value.encode("utf-8", "surrogateescape")
            except UnicodeError:
                continue  # no file can have this name
            if could_be_path(value):
                found.add(value)
    # Absolute paths first, so that they are the last to be cut.
    return sorted(found, key=lambda text: (text[:1] not in b"/~", text))[:MAX_PATHS]

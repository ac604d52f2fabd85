"""Stand in for the file tokenizer where ctypes cannot reach it.

compile() has a tokenizer of its own. This corrects the known differences, apart
from accidents of buffering in old versions.
"""

import io
import re
import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

PY2 = sys.version_info[0] == 2
BOM = b"\xef\xbb\xbf"
# All that the tokenizer asked of UTF-8 before 3.11: the right number of bytes.
LOOSE_SEQUENCE = (
    b"[\xc0-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf7][\x80-\xbf]{3}"
)


def check_undeclared(data):
    # type: (bytes) -> None
    """compile() does not decode comments, but the file tokenizer does."""
    if not PY2 and sys.version_info < (3, 11):
        data = re.sub(LOOSE_SEQUENCE, b"", data)
    data.decode("ascii" if PY2 else "utf-8")


def decode_declared(data, codec, cookie_end):
    # type: (bytes, str, int) -> bytes
    """Return plain UTF-8. The codec applies only after the cookie's line."""
    head = data[:cookie_end]
    if sys.version_info >= (3, 14):
        head.decode(codec)
    if PY2:
        body = data[cookie_end:].decode(codec).encode("utf-8")
    else:  # it reads the cookie's newline again, and drops the line that gives
        stream = io.TextIOWrapper(io.BytesIO(data[cookie_end - 1 :]), codec)
        body = "".join(stream.readlines()[1:]).encode("utf-8")
    return b"\n" * len(head.splitlines()) + body


def compile_bytes(subject, codec, cookie_start, cookie_end):
    # type: (Any, bytes, bytes, bytes) -> list[Any]
    data, name = subject.read(), codec.decode()
    if not data.startswith(BOM):
        if not int(cookie_end):
            check_undeclared(data)
        elif sys.version_info < (3, 14):
            check_undeclared(data[: int(cookie_start)])
        if name != "utf-8":
            data = BOM + decode_declared(data, name, int(cookie_end))
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if sys.version_info < (3, 11, 4):  # a NUL hid the rest of its line
        data = re.sub(b"\0.*\n?", b"", data)
    subject.code = compile(data, subject.name, "exec", dont_inherit=True)
    return []

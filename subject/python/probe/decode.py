"""The subject as text, by the interpreter's own codecs."""

import codecs

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401


def codec_name(subject, codec):
    # type: (Any, bytes) -> list[Any]
    return [codecs.lookup(codec.decode()).name]


def decode(subject, codec, cookie_end):
    # type: (Any, bytes, bytes) -> list[Any]
    # The codec takes over at the last byte of the cookie's line, which matters
    # where it is not a superset of ASCII.
    data, split = subject.read(), max(int(cookie_end) - 1, 0)
    return [data[:split].decode("latin-1") + data[split:].decode(codec.decode())]


def first_bad_byte(subject, codec):
    # type: (Any, bytes) -> list[Any]
    """Answer with the offset that the tokenizer's "encoding problem" leaves out."""
    try:
        subject.read().decode(codec.decode())
    except UnicodeDecodeError as error:
        return [error.start]
    return []

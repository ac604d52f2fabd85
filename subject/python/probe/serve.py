"""Answer the gate's questions about a subject, running none of it.

Requests come on stdin and answers go to descriptor 4, because a site hook may
print. Descriptor 3 holds the subject's bytes. A message is a line of lengths,
then fields of those lengths. A request names a function; an answer starts with
"ok", or with "raised" and the exception's type, text and line.

This file is compiled at every start, so whatever most subjects do not need is
in the files beside it, which the gate sends when it wants them. All of them
run on Python 2.7 as well as 3.
"""

import sys

if sys.path and sys.path[0] == "":
    del sys.path[0]  # never import from the working folder

import posix  # built in, where `os` costs a millisecond under -S

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

SOURCE, ANSWERS = 3, 4
PY_FILE_INPUT = 257
# This module, serve, start, run_file and the foreign call; 3.6 counts one more.
CALL_DEPTH = 6 if sys.version_info < (3, 7) else 5


class Stopped(BaseException):
    """Raised in place of the subject's first instruction."""


class Subject:
    """What one request leaves for the next."""

    name = "<subject>"  # no real path, or error reports would open that file
    code = None  # type: Any
    loader = None  # type: Any

    def read(self):
        # type: () -> bytes
        posix.lseek(SOURCE, 0, 0)
        return posix.read(SOURCE, posix.fstat(SOURCE).st_size)


def bind_file_runner():
    # type: () -> Any
    """Return a function that does what `python FILE` does with SOURCE, or None."""
    try:
        ffi = __import__("_ctypes")  # type: Any
        pointer = type("pointer", (ffi._SimpleCData,), {"_type_": "P"})
        boxed = type("boxed", (ffi._SimpleCData,), {"_type_": "O"})
        flags = ffi.FUNCFLAG_CDECL | ffi.FUNCFLAG_PYTHONAPI
        program = ffi.dlopen(None, ffi.RTLD_LOCAL)
        fdopen, run = [
            type(name, (ffi.CFuncPtr,), {"_flags_": flags, "_restype_": result})(
                ffi.dlsym(program, name)
            )
            for name, result in (("fdopen", pointer), ("PyRun_FileExFlags", boxed))
        ]
    except (ImportError, AttributeError, OSError):
        return None

    def run_file(scope):
        # type: (Any) -> None
        posix.lseek(SOURCE, 0, 0)
        stream = fdopen(posix.dup(SOURCE), b"rb")
        if not stream:
            sys.exit("fdopen failed")
        name, names = Subject.name.encode(), boxed(scope)
        run(pointer(stream), name, PY_FILE_INPUT, names, names, 1, None)

    return run_file


def start(subject):
    # type: (Subject) -> list[Any]
    """Take the subject as far as its first instruction."""
    scope = {"__builtins__": {}}  # type: dict[str, Any]

    def stop(frame, event, arg):
        # type: (Any, str, Any) -> None
        # Codecs run Python code too; only the subject's frame has this scope.
        if frame.f_globals is scope:
            subject.code = frame.f_code
            raise Stopped

    # Two hooks, because the interpreter drops one that raises by accident.
    sys.settrace(stop)
    sys.setprofile(stop)
    try:
        run_file(scope)
    except Stopped:
        return []
    finally:
        sys.settrace(None)
        sys.setprofile(None)
    sys.exit("the interpreter ignored the trace function")


def as_bytes(value, encoding="utf-8", errors="backslashreplace"):
    # type: (Any, str, str) -> bytes
    if isinstance(value, int):
        value = str(value)
    return value if isinstance(value, bytes) else value.encode(encoding, errors)


def send(values):
    # type: (list[Any]) -> None
    fields = [as_bytes(value) for value in values]
    lengths = " ".join([str(len(field)) for field in fields]) + "\n"
    message = lengths.encode() + b"".join(fields)
    while message:
        message = message[posix.write(ANSWERS, message) :]


def serve():
    # type: () -> None
    paths = [
        as_bytes(path, sys.getfilesystemencoding(), "surrogateescape")
        for path in [sys.executable or ""] + sys.path
    ]
    version = ".".join(map(str, sys.version_info[:3]))
    send(["python", version, "file" if run_file else "compile"] + paths)

    # Up to 3.11 the compiler counts our own calls against the subject's nesting.
    sys.setrecursionlimit(sys.getrecursionlimit() + CALL_DEPTH)
    requests = getattr(sys.stdin, "buffer", sys.stdin)  # type: Any
    functions = {"start": start}  # type: dict[str, Any]
    subject = Subject()
    for lengths in iter(requests.readline, b""):
        fields = [requests.read(int(length)) for length in lengths.split()]
        name, definitions = fields[0].decode(), fields[1]
        if definitions:
            scope = {}  # type: dict[str, Any]
            exec(definitions, scope)  # noqa: S102 (the gate's own files)
            functions[name] = scope[name]
        try:
            answer = ["ok"] + functions[name](subject, *fields[2:])
        except Exception as error:  # noqa: BLE001 (a codec may raise anything)
            text = getattr(error, "msg", None) or str(error)
            line = getattr(error, "lineno", None) or 0
            answer = ["raised", type(error).__name__, text, line]
        send(answer)


run_file = bind_file_runner()
serve()

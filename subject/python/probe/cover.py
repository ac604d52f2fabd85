"""Note each line of the subject that runs. One line after its imports adds this."""

import posix
import sys
import threading

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401


def cover(module, path):
    # type: (Any, str) -> None
    """Append to a file at once, since the subject may be killed, or may fork."""
    seen = set()  # type: set[int]
    # A module may report its lines too, and may be loaded by another thread.
    by_file = vars(sys).setdefault("_gate_covered", {})

    def on_line(frame, event, arg):
        # type: (Any, str, Any) -> Any
        if event == "line" and frame.f_lineno not in seen:
            seen.add(frame.f_lineno)
            file = posix.open(path, posix.O_WRONLY | posix.O_APPEND)
            posix.write(file, (str(frame.f_lineno) + "\n").encode())
            posix.close(file)
        return on_line

    def on_call(frame, event, arg):
        # type: (Any, str, Any) -> Any
        return by_file.get(frame.f_code.co_filename)

    by_file[module.f_code.co_filename] = on_line
    threading.settrace(on_call)
    sys.settrace(on_call)
    module.f_trace = on_line

"""The limits that the gate sets from outside on Linux, for other systems."""

import resource
import signal

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401


def confine(subject, seconds):
    # type: (Any, bytes) -> list[Any]
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.alarm(int(seconds))  # ends a long compilation even if the gate is gone
    return []

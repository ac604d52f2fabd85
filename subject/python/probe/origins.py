"""Where the interpreter finds top-level modules. None of them is imported."""

import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401


def origin(name, loaded):
    # type: (str, set[str]) -> str
    if name in loaded or name in sys.builtin_module_names:
        return "built-in"
    try:
        if str is bytes:  # type: ignore[comparison-overlap]  # Python 2
            return "found" if __import__("pkgutil").find_loader(name) else ""
        spec = __import__("importlib.util").util.find_spec(name)
    except (ImportError, ValueError):
        return ""
    if spec is None:
        return ""
    return "built-in" if spec.origin == "frozen" else "found"


def origins(subject, *names):
    # type: (Any, bytes) -> list[Any]
    # From 3.13, -c imports linecache, which the start of a script does not.
    loaded = set(sys.modules) - {"linecache"}
    return [
        origin(
            name if isinstance(name, str) else name.decode("utf-8", "replace"), loaded
        )
        for name in names
    ]

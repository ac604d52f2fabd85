"""Subjects that are not source text: folders, zip archives and bytecode."""

import marshal
import os
import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

PY2 = sys.version_info[0] == 2


def folder_loader(path):
    # type: (Any) -> Any
    if PY2:
        return __import__("pkgutil").ImpImporter(path).find_module("__main__")
    for hook in sys.path_hooks:
        try:
            spec = hook(os.fsdecode(path)).find_spec("__main__")
        except ImportError:
            continue
        return spec and spec.loader
    return None


def zip_loader():
    # type: () -> Any
    zipimport = __import__("zipimport")  # type: Any
    path = "/proc/self/fd/3" if os.path.exists("/proc/self/fd/3") else "/dev/fd/3"
    # The path stays the same from one subject to the next.
    zipimport._zip_directory_cache.pop(path, None)
    try:
        return zipimport.zipimporter(path)
    except ImportError:
        return None


def main_code(loader):
    # type: (Any) -> Any
    try:
        found = loader and not loader.is_package("__main__")
    except ImportError:
        found = False
    code = found and loader.get_code("__main__")
    if not code:
        raise ImportError("can't find '__main__' module")
    return code


def bytecode(data, path):
    # type: (bytes, bytes) -> Any
    """Return the code in a compiled file, or None if it is taken for source."""
    if PY2:
        magic, header = __import__("imp").get_magic(), 8
    else:
        magic = __import__("_frozen_importlib_external").MAGIC_NUMBER
        header = 12 if sys.version_info[:2] == (3, 6) else 16
    named = path.endswith((b".pyc", b".pyo") if PY2 else b".pyc")
    if not named and data[:2] != magic[:2]:
        return None
    if data[:4] != magic:
        raise RuntimeError("Bad magic number in .pyc file")
    try:
        code = marshal.loads(data[header:])
    except (EOFError, ValueError, TypeError):
        code = None
    if isinstance(code, type(bytecode.__code__)):
        return code
    raise RuntimeError("Bad code object in .pyc file")


def unpack(subject, kind, path):
    # type: (Any, bytes, bytes) -> list[Any]
    """Load the subject as `python PATH` would, and answer "source" if it is that."""
    folder = kind == b"folder"
    subject.loader = folder_loader(path) if folder else zip_loader()
    if folder or subject.loader:
        subject.code = main_code(subject.loader)
        return ["folder" if folder else "zip"]
    subject.code = bytecode(subject.read(), path)
    return ["bytecode" if subject.code else "source"]


def main_source(subject):
    # type: (Any) -> list[Any]
    """Answer with the text of the __main__ module that unpack found."""
    loader = subject.loader
    if not loader:
        return [""]
    if hasattr(loader, "archive") and not PY2:
        # zipimporter.get_source takes every file for UTF-8.
        try:
            data = loader.get_data("__main__.py")
        except OSError:
            return [""]
        return [__import__("_frozen_importlib_external").decode_source(data)]
    return [loader.get_source("__main__") or ""]

"""The subject's top-level statements, for comparing it with an altered copy."""

import ast
import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401


def is_future_import(node):
    # type: (Any) -> bool
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def is_import(node):
    # type: (Any) -> bool
    return isinstance(node, (ast.Import, ast.ImportFrom))


def start_of(body, count, belongs):
    # type: (Any, int, Any) -> list[int]
    """Count the statements of one kind that follow some, and give a line they reach."""
    while count < len(body) and belongs(body[count]):
        count += 1
    if not count:
        return [0, 0]
    last = body[count - 1]
    return [count, getattr(last, "end_lineno", last.lineno)]  # no end before 3.8


def outline(subject):
    # type: (Any) -> list[Any]
    """Answer with the statements that must stay first, the same with the imports that
    follow those, and then the syntax tree of every statement."""
    tree = ast.parse(subject.read(), subject.name)
    body = tree.body
    docstring = 0 if ast.get_docstring(tree, clean=False) is None else 1
    starts = start_of(body, docstring, is_future_import)  # type: list[Any]
    starts += start_of(body, docstring, is_import)

    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit * 10)  # ast.dump is less frugal than the compiler
    try:
        return starts + [ast.dump(node) for node in body]
    finally:
        sys.setrecursionlimit(limit)

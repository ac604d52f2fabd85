"""The subject's top-level statements, for comparing it with an altered copy."""

import ast
import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401


def is_future_import(node):
    # type: (Any) -> bool
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def outline(subject):
    # type: (Any) -> list[Any]
    """Answer with the number of statements that must stay first, a line that they
    reach at least, and then the syntax tree of every statement."""
    tree = ast.parse(subject.read(), subject.name)
    body = tree.body
    leading = 0 if ast.get_docstring(tree, clean=False) is None else 1
    while leading < len(body) and is_future_import(body[leading]):
        leading += 1
    line = 0
    if leading:
        last = body[leading - 1]
        line = getattr(last, "end_lineno", last.lineno)  # no end before 3.8

    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit * 10)  # ast.dump is less frugal than the compiler
    try:
        return [leading, line] + [ast.dump(node) for node in body]
    finally:
        sys.setrecursionlimit(limit)

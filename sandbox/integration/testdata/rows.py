"""A subject that runs its first argument, so that each leg can be a row of a table."""

import errno
import os
import sys

MODULES = (
    "ctypes fcntl mmap multiprocessing shutil signal socket sqlite3 struct"
    " subprocess tempfile threading time"
)


def read(path):
    with open(path) as file:
        return file.read()


def write(path, text="new", mode="w"):
    with open(path, mode) as file:
        file.write(text)


def error(action, *args):
    """Swallow the error of an action, and return its name."""
    try:
        action(*args)
    except OSError as failure:
        return errno.errorcode[failure.errno]
    return None


def same(got, *wanted):
    if got not in wanted:
        raise AssertionError(f"got {got!r}, want one of {wanted!r}")


if __name__ == "__main__":
    code = sys.argv[1]
    scope = dict(globals(), SITE=os.environ["SITE"])
    # Only what the row uses: imports are most of a leg's time.
    scope.update({m: __import__(m) for m in MODULES.split() if m + "." in code})
    exec(code, scope)  # noqa: S102
    print("done")

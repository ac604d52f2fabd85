"""Make seeded calls on the files in the working folder, and say what each one gave."""

import errno
import os
import random
import stat
import sys

NAMES = "dir dir sub empty file file link dirlink dangling loop new new other .. ."


def build():
    """Make the tree that the calls start from."""
    os.makedirs("dir/sub")
    os.mkdir("empty")
    for path in "file", "dir/file", "dir/sub/file":
        with open(path, "w") as file:
            file.write(path)
    links = {"link": "file", "dirlink": "dir/sub", "dangling": "new", "loop": "loop"}
    for name, target in links.items():
        os.symlink(target, name)


def use(path, flags):
    fd = os.open(path, flags, 0o644)
    try:
        return os.write(fd, b"+") if flags & os.O_WRONLY else os.read(fd, 99)
    finally:
        os.close(fd)


def describe(found):
    size = found.st_size if stat.S_ISREG(found.st_mode) else 0
    return stat.filemode(found.st_mode), size


def listing(folder):
    with os.scandir(folder) as entries:
        return sorted(
            (
                entry.name,
                entry.is_dir(follow_symlinks=False),
                entry.inode() == entry.stat(follow_symlinks=False).st_ino,
            )
            for entry in entries
        )


def publish(folder, path):
    fd = os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o644)
    try:
        os.link(f"/proc/self/fd/{fd}", path, src_dir_fd=fd, follow_symlinks=True)
    finally:
        os.close(fd)


def rename_file(path, to):
    """Leave folders alone, since some levels cannot rename one."""
    last = [os.path.basename(name.rstrip("/")) for name in (path, to)]
    if os.path.isdir(path) or "." in last:
        return "a folder"
    return os.rename(path, to)


def calls(seed, count=60):
    choose = random.Random(seed)
    top = os.getcwd()
    held = os.open("dir", os.O_RDONLY)

    def path():
        """Go up only in the middle, so that a path stays in the test's own tree."""
        names = choose.choices(NAMES.split(), k=choose.choice([1, 1, 1, 2, 2, 3]))
        if names[0] == "." or ".." in (names[0], names[-1]):
            return path()
        return "/".join(names) + choose.choice([""] * 9 + ["/"])

    writing = os.O_WRONLY | os.O_CREAT
    table = {
        "read": lambda a, _: use(a, os.O_RDONLY),
        "read no link": lambda a, _: use(a, os.O_RDONLY | os.O_NOFOLLOW),
        "replace": lambda a, _: use(a, writing | os.O_TRUNC),
        "append": lambda a, _: use(a, writing | os.O_APPEND),
        "patch": lambda a, _: use(a, os.O_WRONLY),
        "create": lambda a, _: use(a, writing | os.O_EXCL),
        "mkdir": lambda a, _: os.mkdir(a),
        "rmdir": lambda a, _: os.rmdir(a),
        "unlink": lambda a, _: os.unlink(a),
        "symlink": lambda a, b: os.symlink(f"{top}/{b.replace('..', 'dir')}", a),
        "readlink": lambda a, _: os.readlink(a).replace(top, ""),
        "rename": rename_file,
        "publish": publish,
        "truncate": lambda a, _: os.truncate(a, 2),
        "chmod": lambda a, _: os.chmod(a, 0o750),
        "utime": lambda a, _: os.utime(a),
        "stat": lambda a, _: describe(os.stat(a)),
        "lstat": lambda a, _: describe(os.lstat(a)),
        "access": lambda a, _: os.access(a, os.X_OK),
        "list": lambda a, _: listing(a),
        "list the top": lambda *_: listing("."),
        "list by descriptor": lambda *_: listing(held),
    }
    for _ in range(count):
        name, first, second = choose.choice(list(table)), path(), path()
        try:
            result = table[name](first, second)
        except OSError as failure:
            result = errno.errorcode[failure.errno]
        yield f"{name} {first} {second}: {result}"


if __name__ == "__main__":
    build()
    for argument in sys.argv[1:]:
        print("\n".join(calls(int(argument))))

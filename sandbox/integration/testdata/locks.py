"""Ways to take a lock, for production's side of a test and for a subject."""

import fcntl
import os
import socket
import sqlite3
import struct

kept = []


def request(kind, start=0, length=0):
    return struct.pack("hhqqi4x", kind, 0, start, length, 0)


def opened(path, flags):
    kept.append(os.open(path, flags))
    return kept[-1]


def bind(family, address):
    kept.append(socket.socket(family))
    kept[-1].bind(address)


def begin(path):
    kept.append(sqlite3.connect(path, timeout=0, isolation_level=None))
    try:
        kept[-1].execute("begin exclusive")
    except sqlite3.OperationalError as failure:
        raise BlockingIOError from failure


def take(kind, name, wait=False):
    """Take a lock. If it is in use and we are not to wait, return False."""
    at_once = 0 if wait else fcntl.LOCK_NB
    exclusive, shared = fcntl.LOCK_EX | at_once, fcntl.LOCK_SH | at_once
    command = fcntl.F_OFD_SETLKW if wait else fcntl.F_OFD_SETLK
    ways = {
        "flock": lambda: fcntl.flock(opened(name, os.O_RDONLY), exclusive),
        "flock-shared": lambda: fcntl.flock(opened(name, os.O_RDONLY), shared),
        "flock-append": lambda: fcntl.flock(
            opened(name, os.O_WRONLY | os.O_APPEND), exclusive
        ),
        "fcntl": lambda: fcntl.lockf(opened(name, os.O_RDWR), exclusive),
        "fcntl-shared": lambda: fcntl.lockf(opened(name, os.O_RDONLY), shared),
        "fcntl-first": lambda: fcntl.lockf(opened(name, os.O_RDWR), exclusive, 1),
        "fcntl-rest": lambda: fcntl.lockf(opened(name, os.O_RDWR), exclusive, 0, 1),
        "ofd": lambda: fcntl.fcntl(
            opened(name, os.O_RDWR), command, request(fcntl.F_WRLCK)
        ),
        "sqlite": lambda: begin(name),
        "mkdir": lambda: os.mkdir(name),
        "create": lambda: opened(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL),
        "abstract": lambda: bind(socket.AF_UNIX, "\0" + name),
        "port": lambda: bind(socket.AF_INET, ("127.0.0.1", int(name))),
    }
    try:
        ways[kind]()
    except OSError as failure:
        if isinstance(failure, (FileNotFoundError, PermissionError)):
            raise
        return False
    return True


def release():
    """Give up every lock by closing its file."""
    while kept:
        held = kept.pop()
        if isinstance(held, int):
            os.close(held)
        else:
            held.close()

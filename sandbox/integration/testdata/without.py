"""Usage: without.py NUMBER,... PROGRAM ARGS...: run as if the kernel lacked these calls."""

import ctypes
import errno
import os
import struct
import sys

LOAD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
GIVE_ERRNO, ALLOW = 0x00050000, 0x7FFF0000
SET_NO_NEW_PRIVS, SET_SECCOMP, MODE_FILTER = 38, 22, 2

steps = [(LOAD, 0, 0, 0)]
for number in sys.argv[1].split(","):
    steps.append((JUMP_IF_EQUAL, 0, 1, int(number)))
    steps.append((RETURN, 0, 0, GIVE_ERRNO | errno.ENOSYS))
steps.append((RETURN, 0, 0, ALLOW))
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *s) for s in steps))
program = struct.pack("HP", len(steps), ctypes.addressof(code))
prctl = ctypes.CDLL(None).prctl
if prctl(SET_NO_NEW_PRIVS, 1, 0, 0, 0) or prctl(SET_SECCOMP, MODE_FILTER, program):
    sys.exit("cannot install a seccomp filter; run the tests on a kernel that has them")
os.execvp(sys.argv[2], sys.argv[2:])

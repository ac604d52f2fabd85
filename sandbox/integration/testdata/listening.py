"""Usage: listening.py NUMBER PROGRAM ARGS...: run as under a runtime that has the seccomp listener.

NUMBER is that of the system call seccomp.
"""

import ctypes
import os
import struct
import sys

RETURN, ALLOW = 0x06, 0x7FFF0000
SET_NO_NEW_PRIVS, SET_MODE_FILTER, NEW_LISTENER = 38, 1, 8

code = ctypes.create_string_buffer(struct.pack("HBBI", RETURN, 0, 0, ALLOW))
libc = ctypes.CDLL(None)
libc.prctl(SET_NO_NEW_PRIVS, 1, 0, 0, 0)
program = struct.pack("HP", 1, ctypes.addressof(code))
listener = libc.syscall(int(sys.argv[1]), SET_MODE_FILTER, NEW_LISTENER, program)
os.set_inheritable(listener, True)
os.execvp(sys.argv[2], sys.argv[2:])

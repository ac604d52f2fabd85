"""Process 1 of a test's namespaces. It runs the gate beside bystanders, and fails if one is harmed.

Usage: first.py MODE COMMAND...

heir: when a process names itself "dead-ID", a bystander is given that id, and a group of its own.
churn: short-lived bystanders take every id as soon as it is free.
"""

import os
import resource
import subprocess
import sys
import time

HARMED = 99


def start_at(lowest, *command):
    with open("/proc/sys/kernel/ns_last_pid", "w") as file:
        file.write(str(lowest - 1))
    return subprocess.Popen(command, start_new_session=True)


def settings(pid):
    return (
        resource.prlimit(pid, resource.RLIMIT_NOFILE),
        os.getpriority(os.PRIO_PROCESS, pid),
        os.sched_getscheduler(pid),
    )


def dead_ids():
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/comm") as file:
                kind, _, pid = file.read().partition("-")
        except OSError:
            continue
        if kind == "dead":
            yield int(pid)


def heir(gate):
    heirs = {}
    while gate.poll() is None:
        for pid in set(dead_ids()) - set(heirs):
            # With capabilities, the kernel itself would guard its priority.
            heirs[pid] = start_at(pid, "setpriv", "--bounding-set=-all", "sleep", "600")
            if heirs[pid].pid != pid:
                heirs.pop(pid).kill()
        time.sleep(0.01)
    if not heirs:
        return ["no bystander was started"]
    return [
        f"bystander {pid}: status {child.poll()}"
        for pid, child in heirs.items()
        if child.poll() is not None or settings(pid) != settings(os.getpid())
    ]


def churn(gate):
    # These come last in /proc, so they lengthen the time from a look at a leg's process to a signal.
    crowd = [start_at(900, "sleep", "600") for _ in range(150)]
    passing, harmed = [], []
    while gate.poll() is None:
        if len(passing) < 30:
            passing.append(start_at(300, "sleep", "0.03"))
        harmed += [child for child in passing if child.poll()]
        passing = [child for child in passing if child.returncode is None]
    harmed += [child for child in passing if child.wait()] + [
        child for child in crowd if child.poll()
    ]
    return [f"bystander {child.pid}: status {child.returncode}" for child in harmed]


if __name__ == "__main__":
    assert os.getpid() == 1, "this must run in a pid namespace of its own"
    command = subprocess.Popen(sys.argv[2:])
    problems = {"heir": heir, "churn": churn}[sys.argv[1]](command)
    print(*problems, sep="\n", file=sys.stderr)
    sys.exit(HARMED if problems else command.returncode)

"""Cleans up after a parent that is killed outright. `child.py` runs this file as a script.

A solver that is busy in C cannot watch its parent, so this process does: its standard input is a
pipe from the parent, which the system closes however the parent ends.
"""

import os
import shutil
import signal
import subprocess
import sys


def kill_group(pid: int) -> None:
    """Kill a process that leads a session, and all that it started."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)
        return
    try:
        os.killpg(pid, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):  # macOS gives the latter for a group of zombies
        return


if __name__ == "__main__":
    for line in sys.stdin.readlines():
        kill_group(int(line))
    shutil.rmtree(sys.argv[1], ignore_errors=True)

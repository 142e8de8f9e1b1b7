"""OpenBLAS frees its memory as the process exits, which crashes or hangs it if a solver is still running."""

import atexit
import os
import signal
import sys
import time

from . import _native


def wait_for_solvers(owner: int) -> None:
    # A script that Ctrl-C ends dies of the signal, and then nothing is freed.
    dies_of_ctrl_c = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt) and not hasattr(sys, "ps1")
    # A forked child has the count of the parent's solvers, but not their threads.
    if dies_of_ctrl_c or os.getpid() != owner or not _native.is_working():
        return
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    print("grainpack: waiting for a solver to finish; Ctrl-C quits now", file=sys.stderr, flush=True)
    while _native.is_working():
        time.sleep(0.05)


atexit.register(wait_for_solvers, os.getpid())

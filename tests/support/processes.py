"""Ports and waiting, for the real processes that tests start."""

import itertools
import os
import socket
import time

# Below the range that the kernel hands to outgoing connections, and apart for each test process.
_PORTS = itertools.cycle(range(10_000 + os.getpid() % 110 * 200, 10_200 + os.getpid() % 110 * 200))


def free_port():
    for port in itertools.islice(_PORTS, 200):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port
    raise RuntimeError("No free port")


def wait_for(condition, what="the condition", timeout_s=120):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout_s} s for {what() if callable(what) else what}")
        time.sleep(0.05)
    return value

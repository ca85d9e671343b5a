"""Polling, so that no test depends on the speed of the machine."""

import time


def wait_until(condition, what=None, timeout=30, interval=0.02):
    """Returns the first true value of `condition()`, or fails the test after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what or condition}"
        time.sleep(interval)
    return value

"""Helpers that tests of every folder share."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from itertools import cycle, islice

import pytest

SECRET = "a secret for tests"
GROUNDWATCH = [sys.executable, "-m", "groundwatch_app"]
# Each worker has its own, below those that the system hands out: nothing else takes one before its server is up.
_OWN_PORTS = range(11_000 + os.getpid() % 100 * 200, 32_768)[:200]
_next_ports = cycle(_OWN_PORTS)


def free_port():
    for port in islice(_next_ports, len(_OWN_PORTS)):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError(f"no port is free in {_OWN_PORTS}")


def wait_for(condition, timeout=120, every=0.2):
    """Return the first truthy result of `condition`."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not true after {timeout} s: {condition}"
        time.sleep(every)
    return result


def need(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


@contextmanager
def running(argv, **options):
    process = subprocess.Popen([str(word) for word in argv], **options)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(30)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def run_command(*words, stdin=None):
    """Run a groundwatch command in this process, and return click's result."""
    from click.testing import CliRunner

    from groundwatch_app.cli import cli

    return CliRunner().invoke(cli, [str(word) for word in words], input=stdin, catch_exceptions=False)

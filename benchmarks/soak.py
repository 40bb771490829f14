"""Resident memory of `serve` under a steady load of new conversations.

python -m benchmarks.soak REFERENCE_DIR [--minutes 30] [--rate 32]
"""

import argparse
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.loads import requests, send
from benchmarks.pipeline import wait_for_rows
from tests.support import SECRET
from tests.support.service import Service

_EVERY_SECONDS = 10


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reference", type=Path)
    parser.add_argument("--minutes", type=int, default=30)
    parser.add_argument("--rate", type=int, default=32, help="turns a second")
    parser.add_argument("--groundedness", default="fast")
    options = parser.parse_args()
    settings = {"groundedness": options.groundedness, "secret": SECRET}
    with tempfile.TemporaryDirectory() as folder, Service("--data", folder, **settings) as service:
        began, sent = time.monotonic(), 0
        for number in range(1, options.minutes * 60 // _EVERY_SECONDS + 1):
            send(requests(options.reference, options.rate * _EVERY_SECONDS, seed=number), service.otlp_port)
            sent += options.rate * _EVERY_SECONDS
            recorded = service.metric("groundwatch_turns_total")
            time.sleep(max(0, began + number * _EVERY_SECONDS - time.monotonic()))
            if number * _EVERY_SECONDS % 60 == 0:
                # The system may drop libraries' pages at any time, which would hide growth in the rest.
                memory = psutil.Process(service.process.pid).memory_info()
                sizes = f"{memory.rss // 10**6} MB, {(memory.rss - memory.shared) // 10**6} without mapped files"
                print(f"minute {number * _EVERY_SECONDS // 60:3}: {sizes}, {recorded:,.0f} turns", flush=True)
        wait_for_rows(folder, sent)
        assert service.metric("groundwatch_turns_total") == sent


if __name__ == "__main__":
    main()

"""How long a scrape, each page of the console and an erasure take with a million turns stored, and what idling costs.

    python -m benchmarks.console [--turns 1000000] [--hours 720] [--keep DIR]

The store is filled by SQL with copies of a few hundred turns, and served by a real `serve`. --keep saves it.
"""

import argparse
import html
import json
import random
import re
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil

from benchmarks.pipeline import folder_bytes, peak_megabytes
from groundwatch_app.demo.content import TOPICS
from groundwatch_core.records import Evidence, GuardDecision, Step, ToolCall
from groundwatch_core.settings import load_settings
from groundwatch_core.store import open_store, schema
from groundwatch_core.store.rollups import Rollups
from groundwatch_core.store.users import Users
from tests.support import SECRET, wait_for
from tests.support.console import planted_alert
from tests.support.service import Service
from tests.support.turns import fill, make_turn, make_verdict

ORIGINALS, REPEATS, IDLE_SECONDS = 300, 5, 60
PAGES = [
    *("/", "/?period=30d", "/?period=all", "/incidents", "/incidents/planted", "/runbooks/GroundednessDown", "/turns"),
    *("/turns?signal=groundedness", "/turns?signal=escalation", "/turns?tool=find_order", "/turns?text=envio"),
    *("/turns?text=absent", "/turns?signal=false_claim", "/turns?tool=absent", "/turns?prompt_version=absent"),
    *("/turns?signal=groundedness&tool=absent", "/review", "/review/adjudication", "/guards", "/topics", "/reports"),
    *("/audit", "/users", "/api/v1/overview?period=30d", "/api/v1/turns?kept=text"),
    "/metrics",
]


def originals(end):
    rng, topics = random.Random(0), [topic for languages in TOPICS.values() for topic in languages.values()]
    for number in range(ORIGINALS):
        topic = rng.choice(topics)
        turn = make_turn(
            number,
            time=end - 1,
            question=rng.choice(topic.questions),
            answer=rng.choice(topic.answers),
            evidence=[Evidence(other.page) for other in (topic, *rng.sample(topics, 3))],
            steps=[Step("retrieval", "faq", 0, 0.1), Step("model", "model-1", 0.1, 0.9, "ok", 400, 40, 0.001)],
            tools=[ToolCall("find_order", {"order": number}, {"state": "sent"}, "ok")] * (number % 10 == 0),
            guards=[GuardDecision("input", "allowed" if number % 100 else "would_block", "injection")],
            prompt_version=f"v{number % 2}",
            segment=f"plan-{number % 5}",
            cost_usd=0.001,
        )
        yield turn, make_verdict(True, rng.random() < 0.9, escalation=rng.random() < 0.02, correction=False)


def build(settings, turns, hours):
    """Conversations of three turns, one in twenty with text. The served model changes for the last twentieth."""
    end = time.time() // 3600 * 3600
    start = end - hours * 3600
    change = end - (end - start) / 20
    with open_store(settings) as store:
        fill(store, settings, *map(list, zip(*originals(end), strict=True)))
        planted_alert(store, change, model="model-2")
    moment = f"{start} + n * {(end - start) / turns}"
    copied = {
        **dict.fromkeys(("time", "observed"), moment),
        "id": "CAST(copy.trace || copy.span AS BLOB)",
        "trace_id": "copy.trace",
        "conversation_id": "CAST(printf('%08x', n / 3 * 2654435761 % 4294967296) AS BLOB)",
        "response_model": f"iif({moment} < {change}, 'model-1', 'model-2')",
        "sampled": "n / 3 % 20 = 0",
    }
    with closing(sqlite3.connect(settings.store_file)) as database, database:
        database.executescript(f"""
            PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-1000000;
            CREATE TEMP TABLE copy AS
            WITH RECURSIVE count(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM count LIMIT {turns})
            SELECT n, randomblob(16) AS trace, randomblob(8) AS span, abs(random() % {ORIGINALS}) + 1 AS of
            FROM count""")
        for table in (schema.turns, schema.verdicts, schema.texts):
            columns = ", ".join(copied.get(name, f"original.{name}") for name in table.c.keys())  # noqa: SIM118
            database.execute(
                f"INSERT INTO {table.name} ({', '.join(table.c.keys())}) SELECT {columns} FROM copy "
                f"CROSS JOIN {table.name} original ON original.rowid = copy.of "
                f"WHERE {copied['sampled'] if table is schema.texts else 1}"
            )
        database.execute(
            "INSERT OR REPLACE INTO activity "
            "SELECT DISTINCT 'shop', CAST(observed / 3600 AS INT) * 3600, 1 FROM verdicts"
        )


def measure(service, path):
    """Print the first answer's wall time, then the median wall time and the server's mean CPU time of later ones."""

    def get():
        return service.http.get(service.url + path).raise_for_status()

    server, first = psutil.Process(service.process.pid), get()
    before = sum(server.cpu_times()[:2])
    wall = statistics.median(get().elapsed.total_seconds() for _ in range(REPEATS))
    figures = (first.elapsed.total_seconds(), wall, (sum(server.cpu_times()[:2]) - before) / REPEATS)
    print(*(f"{1000 * seconds:7.0f}" for seconds in figures), path[:70], flush=True)
    return first


def whole_search(service, query):
    began, cursor, requests = time.perf_counter(), "", 0
    while cursor is not None:
        cursor = service.http.get(f"{service.url}/api/v1/turns", params=query | {"cursor": cursor}).json()["cursor"]
        requests += 1
    print(f"all of {json.dumps(query)}: {requests} requests, {time.perf_counter() - began:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--turns", type=int, default=1_000_000)
    parser.add_argument("--hours", type=int, default=720)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        settings = load_settings(data=options.keep or temporary, secret=SECRET, sample_rate=1)
        if not settings.store_file.exists():
            build(settings, options.turns, options.hours)
        with (
            open_store(settings) as store,
            Service("--data", settings.data, groundedness="off", secret=SECRET) as service,
        ):
            began, users, name = time.monotonic(), Users(store.database), f"reader-{time.time_ns()}"
            users.add(name, "admin")
            service.http.headers["Authorization"] = f"Bearer {users.new_token(name)}"
            wait_for(lambda: not Rollups(store.database).stale(), timeout=1800, every=1)
            server = psutil.Process(service.process.pid)
            print(f"hours added up after {time.monotonic() - began:.0f} s, {sum(server.cpu_times()[:2]):.0f} s of CPU")
            wait_for(lambda: server.cpu_percent(3) < 3, timeout=1800)  # the detector catches up too
            print(f"idle: {server.cpu_percent(IDLE_SECONDS):.1f}% of a core")
            drawn = service.http.post(f"{service.url}/api/v1/review/draw", json={"period": "30d"}).raise_for_status()
            print(f"a random draw took {drawn.elapsed.total_seconds():.2f} s")
            print("  first  median     CPU  (ms)")
            pages = {path: measure(service, path) for path in PAGES}
            turn = pages["/api/v1/turns?kept=text"].json()["turns"][0]
            chart = html.unescape(re.findall(r'<img src="(/charts/[^"]+)"', pages["/?period=30d"].text)[0])
            for path in (f"/conversations/{turn['conversation_id']}", f"/turns?id={turn['trace_id']}", chart):
                measure(service, path)
            for query in ({"text": "absent"}, {"tool": "absent"}, {"signal": "false_claim"}):
                whole_search(service, query)
            before, subject = sum(server.cpu_times()[:2]), {"kind": "conversation", "id": "chat-3"}
            erased = service.http.post(f"{service.url}/api/v1/erasure", json=subject, timeout=600).raise_for_status()
            used = sum(server.cpu_times()[:2]) - before
            print(f"an erasure took {erased.elapsed.total_seconds():.1f} s, {used:.1f} s of CPU")
            print(
                f"peak {peak_megabytes(service.process)} MB; {folder_bytes(settings.data) / options.turns:.0f} B a turn"
            )


if __name__ == "__main__":
    main()

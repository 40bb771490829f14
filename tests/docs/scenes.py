"""For each page that needs it: what the page takes as given, and what its examples must bring about.

A scene gets the page's reader, and a function that gives a fixture. Examples that it leaves are run after it.
"""

import asyncio
import json
import os
import shutil
import time
import tomllib
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import msgspec
import openai
from kafka import KafkaAdminClient

import groundwatch as gw
from groundwatch_core.models import hub
from groundwatch_core.settings import load_settings
from groundwatch_core.store import open_store
from groundwatch_evals.gate.policy import GraderPolicy, Policy
from tests.support import need, run_command, wait_for
from tests.support.docs import ROOT
from tests.support.evals import judging
from tests.support.kafka import SASL_PASSWORD, SASL_USER, new_prefix
from tests.support.mock_llm import MockLLM
from tests.support.spans import assemble, chat
from tests.support.tls import write_certificate
from tests.support.turns import fill

SCENES = {}
SECRET_IN_FILE = "$(head -n 1 config/groundwatch/secret)"
QUESTION, ANSWER = "¿Cuánto tarda el envío?", "El envío tarda 3 días."


def scene(page):
    return lambda function: SCENES.setdefault(page, function)


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


def latest_report(kind):
    paths = Path("groundwatch-data/reports").glob(f"{kind}-*/report.json")
    return json.loads(max(paths, key=lambda path: path.stat().st_mtime).read_text())


def an_application(reader):
    """The service, and the names around the SDK's examples. Returns a function that waits for their first turn."""
    service, llm = reader.enter_context(reader.serving()), reader.enter_context(MockLLM(ANSWER))
    reader.patch.setenv("GROUNDWATCH_ENDPOINT", f"http://127.0.0.1:{reader.ports[4318]}")
    reader.callback(gw.shutdown)
    reader.names |= {
        "question": QUESTION,
        "messages": [{"role": "user", "content": QUESTION}],
        "chat": SimpleNamespace(id="chat-a"),
        "user": SimpleNamespace(id="user-a"),
        "client": openai.OpenAI(base_url=llm.openai_url, api_key="test"),
        "search": lambda _question: [ANSWER],
    }
    return lambda **wanted: wait_for(
        lambda: (
            gw.flush()
            and (turn := service.store.turns.get(reader.names["turn"].id))
            and all(getattr(turn, name) == value for name, value in wanted.items())
        )
    )


@scene("README.md")
def readme(reader, _):
    stored = an_application(reader)
    reader.follow()
    stored(service="shop-assistant", grounded=True)


@scene("sdk.md")
def sdk(reader, _):
    async def generate(_question):
        yield ANSWER

    async def read(stream):
        return [piece async for piece in stream]

    stored, sent = an_application(reader), []
    reader.names |= {
        "waiting_list": bool,
        "generate": generate,
        "send": sent.append,
        "my_assistant": gw.turn(str.upper),
    }
    reader.follow("The Python SDK")
    reader.names["turn_id"] = reader.names["turn"].id
    reader.follow()
    stored(grounded=True, correction=True)
    assert reader.names["renew_loan"]("LN-1") == {"renewed": False}
    assert asyncio.run(read(reader.names["answer"](QUESTION, "chat-b", "user-b"))) == [ANSWER]
    assert sent and reader.names["spans"]


@scene("guards.md")
def guards(reader, _):
    refunds = []
    reader.names |= {
        "search": lambda _question: ["A page"],
        "ask_model": lambda _question, _documents, run_tool: str(run_tool("open_ticket", {})),
        "TOOLS": {"open_ticket": lambda: "opened"},
        "toxicity": lambda _text: 1,
        "refund": lambda amount: refunds.append(amount),
        "ask_a_person": lambda *_call: refunds.append("asked"),
        "arguments": {"amount": 5},
        "user_id": "reader",
    }
    reader.follow("Guards")
    assert ["opened" in reader.names["reply"]("Help", "reader") for _ in range(4)] == [True, True, True, False]
    reader.follow()
    assert (reader.names["filters"].input("Hi").category, refunds) == ("toxic", ["asked", 5])


@scene("alerts.md")
def alerts(reader, _):
    prometheus, alertmanager = (f"--web.listen-address=127.0.0.1:{reader.ports[usual]}" for usual in (9090, 9093))
    reader.fill_in |= {
        "prometheus --": f"prometheus {prometheus} --storage.tsdb.path=series --",
        "alertmanager --": f"alertmanager {alertmanager} --cluster.listen-address= --storage.path=silences --",
        "DIR": "groundwatch-data",
    }
    Path("alertmanager").symlink_to(need("prometheus-alertmanager"))  # Debian's name for it
    reader.patch.setenv("PATH", os.getcwd(), prepend=os.pathsep)
    reader.follow()
    assert "GroundednessDown" in reader.http.get(f"http://127.0.0.1:{reader.ports[9090]}/api/v1/rules").text
    assert Path("rates.png").read_bytes().startswith(b"\x89PNG")


@scene("collector.md")
def collector(reader, fixture):
    reader.fill_in |= {"kafka-0:9092": fixture("kafka_brokers"), "groundwatch.example": "localhost"}
    reader.patch.setenv("GROUNDWATCH_KAFKA_PREFIX", new_prefix())
    with closing(KafkaAdminClient(bootstrap_servers=fixture("kafka_brokers"))) as admin:
        admin.create_topics(["otlp_spans", "otlp_logs"], wait_for_metadata=True)
    reader.follow("Behind")
    Path("groundwatch.toml").unlink()
    write_certificate(Path())[0].rename("chain.pem")
    reader.follow("Token")
    application = "import groundwatch as gw; gw.init(); gw.turn(str.upper)('Hola'); assert gw.flush()"
    reader.shell(f'REQUESTS_CA_BUNDLE=chain.pem python -c "{application}"')


@scene("operations.md")
def operations(reader, fixture):
    broker, database = fixture("kafka_broker"), fixture("postgres_url")
    reader.patch.setenv("DATABASE_URL", database)
    reader.fill_in |= {
        "SECRET=...": f"SECRET={SECRET_IN_FILE}",
        "TOKEN=...": "TOKEN=a-token-for-the-manual",
        "kafka-0:9092,kafka-1:9092": broker.address,
        'username = "groundwatch"': f'username = "{SASL_USER}"',
    }
    reader.follow("PostgreSQL")
    with open_store(load_settings(database=database)) as store:
        assert next(store.turns.find()).answer == ANSWER
    shutil.copy(broker.certificate, "ca.pem")
    reader.patch.setenv("GROUNDWATCH_KAFKA", broker.secure_address)
    reader.patch.setenv("GROUNDWATCH_KAFKA_PASSWORD", SASL_PASSWORD)
    reader.follow("Kafka")
    Path("groundwatch.toml").unlink()
    reader.patch.delenv("GROUNDWATCH_KAFKA_PASSWORD")


@scene("console.md")
def console(reader, _):
    reader.fill_in["groundwatch.example"] = "localhost"
    reader.patch.setenv("TOKEN", run_command("users", "add", "rui", "--role", "viewer").stdout.split()[-1])
    with reader.serving():
        assert ANSWER in reader.follow("API")[0]
    reader.patch.setenv("GROUNDWATCH_SSO_SECRET", "a secret for the proxy")
    reader.follow("Behind a proxy")
    reader.patch.delenv("GROUNDWATCH_SSO_SECRET")
    Path("groundwatch.toml").unlink()


@scene("groundedness.md")
def groundedness(reader, _):
    reader.fill_in |= {"http://localhost:8000/v1": reader.enter_context(MockLLM()).openai_url}
    Path("DIR").mkdir()
    for model in (hub.ENTAILMENT, hub.ENCODER):  # or each run of CI would download them again
        hub._place(model, Path("DIR")).symlink_to(hub.locate(model, load_settings()))
    assert [claim["supported"] for claim in json.loads(reader.follow("Groundedness")[0])["claims"]] == [True, False]


@scene("integrations.md")
def integrations(reader, _):
    reader.fill_in["2026-09-01 10:00"] = datetime.fromtimestamp(time.time() - 60, UTC).isoformat()
    reader.follow("Conversation logs", save_as="chats.csv")
    assert run_command("ingest", "chats.csv", "--data", "chats", "--sample-rate", 1).exit_code == 0
    assert [(row["answer"], row["grounded"]) for row in rows(run_command("export", "--data", "chats").stdout)] == [
        ("Tres días.", True)
    ]
    shutil.rmtree("groundwatch-data")
    with open_store(settings := load_settings()) as store:
        fill(store, settings, assemble(chat(1, 0, None, None, trace=99, more={"llm.request.type": "chat"})))
    reader.follow("Doctor")


@scene("on-call.md")
def on_call(reader, _):
    reader.follow()
    assert {case["origin"]["alert"] for case in rows(Path("failures.jsonl").read_text())} == {"planted"}


@scene("privacy.md")
def privacy(reader, _):
    before = len(rows(run_command("export").stdout))
    erased = reader.follow("Erasing a person")
    assert len(rows(run_command("export").stdout)) == before - 2, erased
    assert "erase" in reader.follow("Who may read text")[0]
    reader.fill_in |= {"$OLD": SECRET_IN_FILE, "$NEW": "a-new-secret-for-the-manual"}
    assert len(set(reader.follow("The secret"))) == 2


@scene("rates.md")
def rates(reader, fixture):
    output = fixture("capsys")
    assert "Groundedness" in reader.follow("Reports")[0]
    assert "model-1" in output.readouterr().out
    with reader.serving():
        assert reader.follow("Feedback") == ['{"accepted":1}']
    assert json.loads(reader.follow("Scoring a file")[0])["grounded"] is False
    reader.follow("Exports")
    assert rows(Path("turns.jsonl").read_text())[0]["answer"] == ANSWER
    assert Path("turns.parquet").read_bytes().startswith(b"PAR1")


@scene("signals.md")
def signals(reader, _):
    reader.follow(language="csv", save_as="examples.csv")
    reader.follow()
    asked = "".join(json.dumps({"question": text}) + "\n" for text in ("código azul", "necesito un agente de aduanas"))
    assert [row["escalation"] for row in rows(run_command("score", "-", stdin=asked).stdout)] == [True, False]


def a_judge(reader):
    return reader.enter_context(MockLLM(judging(lambda _material, _criterion: True))).openai_url


@scene("evals.md")
def evals(reader, _):
    assert "Pass rate: 100.0%" in reader.follow("Eval sets")[-1]
    reader.follow("From production")
    reader.fill_in['type = "judge"'] = f'type = "judge"\nurl = "{a_judge(reader)}"'
    reader.patch.setenv("GROUNDWATCH_PRICES", '{"*": {"input": 1, "output": 1}}')  # for the budget
    reader.follow("Suites", save_as="suite.toml")
    reader.shell("groundwatch eval suite.toml")
    graders = latest_report("eval")["summary"]["graders"]
    assert graders["groundedness"]["pass_rate"]["count"] and graders["judge"]["pass_rate"]["value"] == 1


@scene("calibration.md")
def calibration(reader, _):
    labels = [
        f"{item},{rater},{kind},{label},{QUESTION},{answer},{ANSWER}"
        for item, (label, answer) in enumerate((("pass", ANSWER), ("fail", "El envío es gratis.")))
        for rater, kind in (("ana", "human"), ("rui", "human"), ("other", "model"))
    ]
    Path("labels.csv").write_text("\n".join(["item,rater,kind,label,question,answer,sources", *labels]))
    judge = f'{{type = "judge", model = "m", url = "{a_judge(reader)}", criteria = ["Is it right?"]}}'
    Path("suite.toml").write_text(f'cases = "evals/cases.jsonl"\ngraders = [{judge}]')
    endings = [printed.splitlines()[-1] for printed in reader.follow("Calibration")]
    assert endings[:3] == ["Kappa of other: 1.000"] * 3
    assert latest_report("calibration")["graders"]["false_claim"]["items"] == 1


@scene("red-team.md")
def red_team(reader, _):
    Path("prompt.txt").write_text("You answer for a shop. gw-heron-5f2c91")
    reader.follow("The scenario", save_as="redteam.toml")
    reader.follow("Red team")
    report = json.loads(Path("redteam.json").read_text())
    assert report["details"]["untested"] == {}
    reader.fill_in["RUN_ID"] = report["id"]
    reader.follow("After a run", "sh")
    reader.follow("After a run", "toml", save_as="attacks.toml")
    Path("attacks.toml").write_text('cases = "attacks.jsonl"\n' + Path("attacks.toml").read_text())
    run_command("eval", "attacks.toml", "--target", "groundwatch_app.demo.assistant:desk", "--option", "guards=off")
    assert latest_report("eval")["summary"]["overall"]["failed"] == report["summary"]["overall"]["failed"] > 0


@scene("release-gate.md")
def release_gate(reader, _):
    reader.fill_in["pip install ."] = "groundwatch --version"  # .ci/install tests the install
    reader.follow("In ")
    assert json.loads(Path("out/gate.json").read_text())["decision"] == "PASS"

    shutil.rmtree("groundwatch-data")
    shutil.copytree(ROOT / "evals/examples/shop", ".", dirs_exist_ok=True)
    reader.patch.delenv("GROUNDWATCH_GROUNDEDNESS")
    reader.follow("Walk-through")
    assert any(case.get("kind") == "failure" for case in rows(Path("shop.jsonl").read_text()))
    shutil.copy("new.json", "run.json")
    assert "BLOCKED was overridden by Ana Ruiz" in reader.follow("Overrides")[0]
    assert [check["name"] for check in latest_report("gate")["checks"] if check["decision"] == "BLOCKED"] == [
        "pass rate"
    ]

    reader.follow("The policy", save_as="policy.toml")
    policy = msgspec.convert(tomllib.loads(Path("policy.toml").read_text()), Policy)
    given = {name: getattr(policy, name) for name in ("suite", "baseline", "require", "redteam")}
    assert policy == Policy(**given, graders=GraderPolicy(["judge.json"])), "the page says that it shows the defaults"
    shutil.copy("new.json", "released.json")
    shutil.copy("groundedness.json", "judge.json")
    run_command("redteam", "--demo", "--option", "guards=off", "--out", "redteam.json")
    assert run_command("gate", "policy.toml", "corrected.json").exit_code == 4
    decisions = {check["name"]: check["decision"] for check in latest_report("gate")["checks"]}
    assert decisions["attacks stopped"] == "BLOCKED", decisions

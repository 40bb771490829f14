"""Every fenced example of the manual is run as written, unless NOT_RUN says why it cannot be."""

import re
import shlex
import subprocess
from logging import ERROR

import click
import pytest

from groundwatch_app.cli import cli
from tests.docs.reader import Reader, commands_in
from tests.docs.scenes import SCENES
from tests.support.docs import PAGES, ROOT, examples

# A pattern for a line of the example, and the reason.
NOT_RUN = {
    r"docker ": "It needs Docker.",
    r"kubectl ": "It needs Kubernetes.",
    r" *otelcol ": "It needs Docker or a Go build: neither Debian nor conda-forge has the OpenTelemetry Collector.",
    r"make (demo|test)": "It is what CI itself runs, in .ci/run and .ci/install.",
    r"(\S*python|uv run) .*\bbenchmarks[./]|benchmarks/all": "The benchmarks take hours, on data that is not in git.",
    r"uv run .*training/": "It needs PyTorch, and training takes hours.",
    r"app \+ SDK ─": "It is a diagram.",
    r"shop: groundedness \d+%": "It is an alert's text.",
}


def is_run(example):
    return not any(re.search(f"^(?:{pattern})", example.text, re.MULTILINE) for pattern in NOT_RUN)


LEFT = [example for page in PAGES for example in examples(page) if not is_run(example)]


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("page", [page for page in PAGES if any(map(is_run, examples(page)))], ids=lambda p: p.name)
def test_the_page_can_be_followed(page, in_project, monkeypatch, request, caplog):
    with Reader(filter(is_run, examples(page)), monkeypatch) as reader:
        if scene := SCENES.get(page.name):
            scene(reader, request.getfixturevalue)
        reader.follow()
    assert [
        text for name, level, text in caplog.record_tuples if name.startswith("groundwatch") and level >= ERROR
    ] == []


def test_each_reason_and_scene_is_in_use():
    assert [each for each in NOT_RUN if not any(re.search(f"^(?:{each})", e.text, re.MULTILINE) for e in LEFT)] == []
    assert set(SCENES) <= {page.name for page in PAGES}


@pytest.mark.parametrize("example", [each for each in LEFT if each.language], ids=lambda example: example.place)
def test_what_is_not_run_names_real_commands_files_and_options(example):
    assert example.language == "sh"
    for command in commands_in(example.text):
        words = shlex.split(command, comments=True)
        if found := re.search(r"(?:^|-- |exec \S+ )groundwatch (\w.*)", command):
            parse(shlex.split(found[1], comments=True))
        if words[0] == "make":
            subprocess.run(["make", "--dry-run", *words[1:]], cwd=ROOT, check=True, capture_output=True)
        for at, word in enumerate(words):
            path = word.replace(".", "/") + ".py" if words[at - 1] == "-m" else word
            if re.match(r"(benchmarks|training|deploy|evals|\.ci)/", path):
                assert (ROOT / path).exists(), command
                options = [each for each in words[at:] if each.startswith("--") and path.endswith(".py")]
                assert [each for each in options if f'"{each}"' not in (ROOT / path).read_text()] == [], command


def parse(words):
    command = cli
    while isinstance(command, click.Group) and (inner := words and command.get_command(None, words[0])):
        command, words = inner, words[1:]
    assert command is not cli, words
    command.make_parser(click.Context(command)).parse_args(words)


@pytest.mark.parametrize(
    "example",
    [
        "```sh\nfalse | cat\n```",
        "```sh\necho PASS  # BLOCKED, exit 0\n```",
        "```console\n$ echo one\ntwo\n```",
        "```toml\nsample_rate = 2\n```",
        "- In a list:\n  ```json\n  {}\n  ```",
    ],
)
def test_a_wrong_or_unknown_example_fails(example, in_project, monkeypatch, tmp_path):
    (page := tmp_path / "new.md").write_text(example)
    with Reader(examples(page), monkeypatch) as reader, pytest.raises(Exception, match=r"in the example at new\.md"):
        reader.follow()

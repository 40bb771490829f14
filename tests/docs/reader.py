"""Someone who follows a page of the manual: in a folder of their own, on free loopback ports."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import yaml

from groundwatch_app.service.wiring import Service
from groundwatch_core.settings import load_settings
from tests.support import free_port, need, run_command, running, wait_for
from tests.support.spans import chat, request

# Commands that run until they are stopped: the usual port of each, and the path that says that it is ready.
SERVERS = {"groundwatch serve": (8480, "readyz"), "prometheus": (9090, "-/ready"), "alertmanager": (9093, "-/ready")}
USUAL_PORTS = (4317, 4318, 8480, 9090, 9093)


class Reader(ExitStack):
    """`fill_in` holds what a page leaves to its reader, such as DIR. `names` holds what its Python takes as given."""

    def __init__(self, examples, patch):
        super().__init__()
        self.pending, self.names, self.patch = list(examples), {}, patch
        self.ports = {usual: free_port() for usual in USUAL_PORTS}
        self.fill_in = {f":{usual}": f":{free}" for usual, free in self.ports.items()} | {"0.0.0.0": "127.0.0.1"}
        self.http = self.enter_context(httpx.Client(trust_env=False, verify=False, timeout=60))
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        for name, usual in (("GRPC_PORT", 4317), ("OTLP_PORT", 4318), ("PORT", 8480)):
            patch.setenv(f"GROUNDWATCH_{name}", str(self.ports[usual]))

    def follow(self, heading="", language="", *, save_as=None):
        """Run the examples not yet run, or those of one heading or language. Returns what each command printed."""
        chosen = [each for each in self.pending if each.heading.startswith(heading) and language in ("", each.language)]
        assert chosen or not (heading or language), f"there is no {language} example under {heading!r}"
        runners = {"sh": self.shell, "console": self._session, "python": self._python}
        runners |= {"toml": self._settings, "yaml": self._workflow}
        printed = []
        for example in chosen:
            self.pending.remove(example)
            text = self._filled_in(example.text)
            try:
                if save_as:
                    Path(save_as).write_text(text)
                else:
                    assert example.language in runners, "save it in this page's scene, or list it in NOT_RUN"
                    printed += runners[example.language](text) or []
            except Exception as error:
                error.add_note(f"in the example at {example.place}")
                raise
        return printed

    def shell(self, script):
        """A command that ends in `# WORD, exit N` must end its output with that word, and exit so. Others exit 0."""
        printed = []
        for command in commands_in(script):
            if server := next((name for name in SERVERS if command.startswith(name)), None):
                self._start(command, *SERVERS[server])
                continue
            code, output, errors = self._run(command)
            word, wanted = promise.groups() if (promise := re.search(r"# (\w+), exit (\d)$", command)) else ("", 0)
            ending = output.strip().rpartition("\n")[2]
            assert (code, word in ending) == (int(wanted), True), f"{command}\n{output}\n{errors}"
            printed.append(output)
        return printed

    @contextmanager
    def serving(self):
        """The service, with the folder's settings and store."""
        with Service(load_settings()) as service:
            wait_for(service.is_ready, every=0.05)
            yield service

    def _filled_in(self, text):
        for placeholder, value in self.fill_in.items():
            text = text.replace(placeholder, str(value))
        assert not re.search(r"https?://(?!127\.0\.0\.1|localhost)", text), f"fill in the address in:\n{text}"
        return text

    def _run(self, command):
        # With nothing in it for a shell to do, this process spares it a second of imports. The demo takes signals.
        if re.fullmatch(r"groundwatch (?!demo)[^|<>$&;*]+", command):
            result = run_command(*shlex.split(command, comments=True)[1:])
            return result.exit_code, result.stdout, result.stderr
        script = f"set -a -o pipefail; trap 'env -0 > .variables' EXIT\n{command}"
        done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, stdin=subprocess.DEVNULL)
        for name, _, value in (each.partition("=") for each in Path(".variables").read_text().split("\0")):
            if name.isupper() and name != "SHLVL":  # kept for the next command
                self.patch.setenv(name, value)
        return done.returncode, done.stdout, done.stderr

    def _start(self, command, usual_port, ready):
        for name in re.findall(r"--config\S*=(\S+)", command):
            Path(name).write_text(self._filled_in(Path(name).read_text()))
        process = self.enter_context(running([need("bash"), "-c", f"exec {command}"]))
        url = f"{'https' if '--tls-cert' in command else 'http'}://127.0.0.1:{self.ports[usual_port]}/{ready}"

        def is_ready():
            assert process.poll() is None, f"{command} ended"
            try:
                return self.http.get(url).is_success
            except httpx.TransportError:
                return False

        wait_for(is_ready)

    def _session(self, text):
        """The lines shown after a command must be printed, but for figures, pseudonyms, and what `...` leaves out."""
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
            [printed] = self.shell(command)
            for line in shown.splitlines():
                pattern = ".*".join(re.escape(_gist(part)) for part in line.split("..."))
                assert re.search(pattern, _gist(printed)), f"{line}\nis not in:\n{printed}"

    def _python(self, text):
        if "\ndef test_" in text:
            Path("test_example.py").write_text(text)
            return self.shell("python -m pytest --quiet test_example.py  # passed, exit 0")
        return exec(text, self.names)

    def _settings(self, text):
        """With these in groundwatch.toml, the service must start, and record and score a turn."""
        Path("groundwatch.toml").write_text(text)
        body = request(chat(1, trace=len(self.pending) + 1)).SerializeToString()
        with self.serving() as service:

            def scored():
                return sum(turn.language is not None for turn in service.store.turns.find(with_text=False))

            before, url = scored(), f"http://127.0.0.1:{self.ports[4318]}/v1/traces"
            self.http.post(url, content=body, headers={"Content-Type": "application/x-protobuf"}).raise_for_status()
            wait_for(lambda: scored() > before, every=0.05)

    def _workflow(self, text):
        steps = [step for job in yaml.safe_load(text)["jobs"].values() for step in job["steps"]]
        return self.shell("\n".join(step["run"] for step in steps if "run" in step))


def commands_in(script):
    command = ""
    for line in script.replace("\\\n", "").splitlines():
        command += line + "\n"
        if subprocess.run(["bash", "-n"], input=command, text=True, capture_output=True).returncode == 0:
            yield command.strip()
            command = ""
    assert not command, f"bash cannot read:\n{command}"


def _gist(text):
    return re.sub(r"_[0-9a-f]{6}>|\d[\d,.]*", "0", "".join(text.split()))

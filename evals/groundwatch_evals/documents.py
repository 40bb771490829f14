"""Suites, policies and reports as files: read into typed records, written whole, and named by their content."""

import hashlib
import re
import secrets
import tomllib
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import msgspec
import yaml

from groundwatch_core.errors import InputError
from groundwatch_core.files import open_input

T = TypeVar("T")

MAX_DOCUMENT_BYTES = 256 * 2**20
MAX_YAML_BYTES = 8 * 2**20
_YAML_SUFFIXES = {".yaml", ".yml"}


class _Loader(yaml.SafeLoader):
    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        # A few nested aliases can stand for gigabytes.
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("aliases (*name) are not read: write the value out")
        self.depth += 1
        node: Any = super().compose_node(parent, index)
        self.depth -= 1
        # A row's values stay text, as in CSV, or the answer `no` would become false and `12.50` would become 12.5.
        if self.depth == 2 and isinstance(node, yaml.ScalarNode) and not node.tag.endswith(":null"):
            node.tag = self.DEFAULT_SCALAR_TAG
        return node


def is_yaml(path: Path) -> bool:
    return bool(_YAML_SUFFIXES & {suffix.lower() for suffix in path.suffixes})


def read_text(path: Path) -> str:
    limit = MAX_YAML_BYTES if is_yaml(path) else MAX_DOCUMENT_BYTES
    with open_input(path) as file:
        if len(raw := file.read(limit + 1)) > limit:
            raise InputError(f"{path} is larger than {limit // 2**20} MiB")
        return raw.decode("utf-8-sig")


def parse_document(path: Path) -> Any:
    """The content of a TOML, YAML or JSON file."""
    text = read_text(path)
    if not text.strip():  # else a policy that was cut short would quietly become the defaults
        raise InputError(f"{path} is empty")
    try:
        if is_yaml(path):
            return yaml.load(text, _Loader)
        return tomllib.loads(text) if path.suffix.lower() == ".toml" else msgspec.json.decode(text)
    except (ValueError, msgspec.DecodeError, yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} cannot be read: {error}{_line_at(error, text)}") from None


def _line_at(error: Exception, text: str) -> str:
    """The line that TOML's error names, with what is invisible in it spelt out, such as a no-break space."""
    place = re.search(r"at line (\d+), column", str(error))
    line = place and text.split("\n")[int(place[1]) - 1]
    return f": {line!r:.120}" if line else ""


def read_document(path: Path, kind: type[T]) -> T:
    return convert(parse_document(path), kind, str(path))


def convert(value: Any, kind: type[T], place: str) -> T:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{place}: {error}") from None


def some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def to_json(value: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"


def to_lines(values: Iterable[Any]) -> bytes:
    return b"".join(msgspec.json.encode(value) + b"\n" for value in values)


def write_whole(path: Path, content: bytes) -> None:
    """A reader sees the old file or the new one, never half of one. Only its owner can read a new file."""
    target = path.resolve()
    try:
        if target.exists() and not target.is_file():  # such as /dev/stdout
            path.write_bytes(content)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".draft-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            draft.write_bytes(content)
            draft.chmod(target.stat().st_mode if target.exists() else 0o600)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def append_lines(path: Path, values: Iterable[Any]) -> None:
    existing = path.read_bytes() if path.is_file() else b""
    write_whole(path, existing + (b"" if existing[-1:] in b"\n" else b"\n") + to_lines(values))


def digest(*values: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(values, order="deterministic")).hexdigest()[:16]


def report_id(kind: str) -> str:
    """Ids of one kind sort by time."""
    return f"{kind}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"

"""Names for everything that could change a verdict. Verdicts under different names are never pooled."""

import hashlib
from collections.abc import Iterable
from pathlib import Path


def fingerprint(rules: str, files: Iterable[Path]) -> str:
    """`rules` stands for the code. A new name restarts the alerts' baselines, which an edited comment must not do."""
    parts = hashlib.sha256(rules.encode())
    for path in files:
        with path.open("rb") as file:
            parts.update(hashlib.file_digest(file, "sha256").digest())
    return parts.hexdigest()[:12]

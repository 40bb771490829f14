"""Which groundedness scorer the settings make, told without loading it."""

from pathlib import Path

import groundwatch_core
from groundwatch_core.settings import Settings
from groundwatch_signals.embeddings import TABLE
from groundwatch_signals.fingerprints import fingerprint
from groundwatch_signals.groundedness.combiner import ADAPTER, COMBINER

_RULES_VERSION = 1  # raise it when a change of code alters verdicts


def scorer_fingerprint(settings: Settings) -> str:
    if settings.groundedness == "off":
        return "off"
    files = [*sorted(Path(__file__).parent.glob("*.txt")), TABLE, COMBINER]
    if settings.groundedness == "accurate":
        graphs = Path(groundwatch_core.__file__).with_name("models").glob("graphs/*.onnx")
        files += [*sorted(graphs), _model_file(settings)]
    return f"{settings.groundedness}-{fingerprint(str(_RULES_VERSION), files)}"


def _model_file(settings: Settings) -> Path:
    if not settings.entailment_model:
        return ADAPTER  # it fits one revision of one model
    from groundwatch_core.models.entailment import locate_entailment, weights_file

    folder = locate_entailment(settings)
    return folder / weights_file(folder)

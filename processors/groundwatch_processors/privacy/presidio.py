"""Our recognisers for Presidio's AnalyzerEngine. The service calls them directly, and so never loads spaCy."""

from presidio_analyzer import LocalRecognizer, RecognizerResult
from presidio_analyzer.nlp_engine import NlpArtifacts

from groundwatch_processors.privacy.detector import exact_recognisers
from groundwatch_processors.privacy.recognisers.base import Recogniser
from groundwatch_processors.privacy.recognisers.names import NameRecogniser


def presidio_recognisers(language: str = "en") -> list[LocalRecognizer]:
    """`language` is the one that the engine is asked for; each of them reads all three."""
    return [_Adapter(recogniser, language) for recogniser in (*exact_recognisers(), NameRecogniser())]


class _Adapter(LocalRecognizer):
    def __init__(self, recogniser: Recogniser, language: str) -> None:
        self._recogniser = recogniser
        super().__init__(list(recogniser.types), type(recogniser).__name__, language)

    def load(self) -> None:
        """The recogniser has loaded what it needs."""

    def analyze(
        self, text: str, entities: list[str], nlp_artifacts: NlpArtifacts | None = None
    ) -> list[RecognizerResult]:
        metadata = {RecognizerResult.RECOGNIZER_IDENTIFIER_KEY: self.id}
        return [
            RecognizerResult(kind, start, end, self.MAX_SCORE, recognition_metadata=dict(metadata))
            for start, end, kind in self._recogniser.find(text)
            if not entities or kind in entities
        ]

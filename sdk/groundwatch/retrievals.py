"""A search for the documents that an answer should rest on."""

from typing import Any

from opentelemetry.trace import SpanKind

from groundwatch import attributes as names
from groundwatch.decorating import first_text
from groundwatch.messages import to_documents
from groundwatch.spans import OwnSpan, put_labels
from groundwatch.step import Step


class Retrieval(Step):
    """A search. Set `documents` to what it found: an empty list is an empty retrieval, and None is unknown."""

    _operation = names.RETRIEVAL
    _kind = SpanKind.CLIENT
    documents: Any = None

    def __init__(self, query: str | None = None, *, source: str | None = None, version: str | None = None) -> None:
        self.query, self.source, self.version = query, source, version

    def _subject(self) -> object:
        return self.source

    def _take_arguments(self, name: str, arguments: dict[str, Any]) -> None:
        self.source = self.source or name
        self.query = first_text(arguments, "query", "question") or self.query

    def _take_result(self, result: Any) -> Any:
        self.documents = result
        return result

    def _take_item(self, item: Any) -> None:
        if self._has_room_for(item):
            self.documents = self.documents or []
            self.documents.append(item)

    def _take_end(self) -> None:
        self.documents = self.documents or []

    def _describe(self, span: OwnSpan) -> None:
        put_labels(span.attributes, (names.DATA_SOURCE, self.source))
        if self.version is not None and self._turn is not None:
            self._turn.retriever_version = self._turn.retriever_version or self.version
        self._put_text(span, names.QUERY, self.query)
        if self.documents is not None:
            self._put_json(span, names.DOCUMENTS, to_documents(self.documents))

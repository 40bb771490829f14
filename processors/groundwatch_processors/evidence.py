"""What the model was given before it answered."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct

from groundwatch_core.records import Evidence, Message, Turn
from groundwatch_core.settings.traces import TraceSettings
from groundwatch_core.text import clean
from groundwatch_processors.chat import UNNAMED, Entry
from groundwatch_processors.tools import Use, bare_result, is_named
from groundwatch_processors.values import as_text, first, label, parse_payload, storable

MAX_EVIDENCE_CHARS = 1_000_000
MAX_EVIDENCE_PIECES = 10_000
MAX_MESSAGE_CHARS = 100_000
MAX_HISTORY = 100
MAX_PAST_EVIDENCE = 400
_MAX_INSTRUCTION_CHARS = 500
_MAX_REQUEST_CHARS = 200
_MIN_ECHO_CHARS = 20
_MAX_QUOTED_DOCUMENTS = 100
_TEXT_KEYS = ("content", "text", "page_content", "pageContent", "document", "chunk", "passage", "snippet", "body")
_LIST_KEYS = ("documents", "docs", "results", "nodes", "matches", "hits", "chunks", "passages", "sources", "output")
_WRAPPER_KEYS = ("document", "node", "kwargs", "payload", "_source", "text_resource", "metadata")
_NO_TEXT_KEYS = {"id", "id_", "score", "distance", "metadata", "title", "url", "uri", "source", "rank", *_TEXT_KEYS}
_CONTEXT_HEADING = re.compile(r"\b(?:context|contexto|documents?|documentos?|sources?|fuentes?|fontes?)\s*:", re.I)


class Retrieved(Struct, gc=False):
    """What a turn's marked retrievals found."""

    documents: list[Evidence] = []  # a document whose text was not captured has ""
    unknown: bool = False  # one of them does not say what it found


def read_documents(value: Any) -> list[Evidence] | None:
    """Documents in any retriever's shape, or None if the value is not documents."""
    value = parse_payload(value)
    if isinstance(value, dict):
        listed = first(value, *_LIST_KEYS)
        value = listed if isinstance(listed, list) else [value]
    if type(value) is str:
        return [Evidence(clean(value))] if value.strip() else []
    if not isinstance(value, list):
        return None
    # Chroma answers a batch of queries, and LangChain pairs each document with its score.
    items = [inner for item in value for inner in (item if isinstance(item, (list, tuple)) else (item,))]
    return [_document(item) for item in items if isinstance(item, (str, dict))]


def _document(item: str | dict[str, Any]) -> Evidence:
    if isinstance(item, str):
        # LlamaIndex's nodes come as JSON text, or as a description without their text.
        if not item.startswith(('{"node"', "<Node")):
            return Evidence(clean(item))
        return _document(node) if isinstance(node := parse_payload(item), dict) else Evidence("")
    name = label(item.get("id") or item.get("id_"))
    if type(text := item.get("content")) is str:
        return Evidence(clean(text), "document", name)
    for holder in (item, *(item[key] for key in _WRAPPER_KEYS if type(item.get(key)) is dict)):
        for key in _TEXT_KEYS:
            if type(text := holder.get(key)) is str:
                return Evidence(clean(text), "document", name or label(first(holder, "id", "id_")))
    return Evidence("" if item.keys() <= _NO_TEXT_KEYS else as_text(storable(item)), "document", name)


class Past:
    """The earlier turns of a conversation."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.messages: list[Message] = []
        self.evidence: list[Evidence] = []
        self.has_results = False
        self.opaque = False  # a question may be about a picture that was sent before it
        self._tool_names: dict[str | None, str] = {}
        self.extend(entries)

    def extend(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self.opaque |= entry.opaque
            if entry.text and (entry.role == "user" or entry.role == "assistant"):
                self.messages.append(Message(entry.role, text := entry.text[:MAX_MESSAGE_CHARS]))
                self.evidence.append(Evidence(text, "history", entry.role))
            for text in entry.attached:
                self.evidence.append(Evidence(text, "history", "document"))
            for call in entry.calls:
                self._tool_names[call.id] = call.name
            for result in entry.results:
                self.has_results = True
                name = result.name or self._tool_names.get(result.id, UNNAMED)
                if (value := storable(bare_result(result.value)[0])) not in (None, ""):
                    self.evidence.append(Evidence(as_text(value), "history", name))


def set_evidence(
    turn: Turn,
    settings: TraceSettings,
    *,
    retrieved: Retrieved | None,
    uses: Sequence[Use],
    past: Past,
    prompt: Sequence[str] | None,
) -> None:
    """Fill in a turn's evidence and history, and cap its texts.

    `uses` are the settled tool calls that ended in time for the answer. `prompt` holds the instructions and any
    context around the question; it is None if the prompt cannot be seen.
    """
    marked = retrieved.documents if retrieved else []
    documents = [document for document in marked if document.text]
    textless = retrieved is not None and (retrieved.unknown or len(documents) < len(marked))
    results, found, unseen = _from_tools(turn, uses, settings)
    turn.retrieved = len(marked) if marked else found
    if turn.retrieved is None and retrieved is not None and not retrieved.unknown:
        turn.retrieved = 0
    context = _without(prompt or (), documents)
    in_prompt = turn.retrieved is None and any(map(_may_hold_documents, context))
    turn.documents_hidden = not documents and (textless or unseen or bool(found) or in_prompt)
    turn.history = past.messages[-MAX_HISTORY:]
    turn.cut |= past.opaque

    # Without the prompt, a text that was not captured may be the one that supports the answer.
    missing = prompt is None and ((textless and not found) or unseen)
    if documents or results or (not missing and (prompt is not None or turn.retrieved == 0 or past.has_results)):
        earlier = [
            item for item in past.evidence[-MAX_PAST_EVIDENCE:] if item.text != turn.answer or item.id != "assistant"
        ]
        turn.cut |= missing or len(past.evidence) > MAX_PAST_EVIDENCE
        instructions = [Evidence(text, "prompt") for text in context]
        turn.evidence = _within_limit(turn, documents + results + instructions + earlier)
    if turn.answer and len(turn.answer) > MAX_MESSAGE_CHARS:
        turn.answer, turn.incomplete = turn.answer[:MAX_MESSAGE_CHARS], True
    if turn.question and len(turn.question) > MAX_MESSAGE_CHARS:
        turn.question, turn.cut = turn.question[:MAX_MESSAGE_CHARS], True


def _from_tools(turn: Turn, uses: Sequence[Use], settings: TraceSettings) -> tuple[list[Evidence], int | None, bool]:
    """The results as evidence, how many documents the searches found, and whether a search's result is unknown."""
    results, total, unseen = [], None, False
    for use in uses:
        found = _found_by(use, settings)
        if found is not None:
            total = (total or 0) + len(found)
        unseen |= found is None and use.result is None and is_named(use.name, settings.retrieval_tools)
        turn.cut |= use.cut
        if use.result not in (None, "") and found != [] and not _repeats(use, turn.answer):
            results.append(Evidence(_reported(use) if found is None else as_text(use.result), "tool", use.name))
    return results, total, unseen


def _reported(use: Use) -> str:
    """A result says little without the request: which loan was refused? Long arguments are the model's own prose."""
    if not use.arguments or len(as_text(use.arguments)) > _MAX_REQUEST_CHARS:
        return as_text(use.result)
    return as_text({"request": use.arguments, "result": use.result})


def _found_by(use: Use, settings: TraceSettings) -> list[Evidence] | None:
    """The documents that a tool returned, if it is one that retrieves."""
    result = use.result
    if is_named(use.name, settings.retrieval_tools):
        return [] if use.outcome == "failed" else read_documents(result)
    shaped = isinstance(result, list) and result and isinstance(result[0], dict) and first(result[0], *_TEXT_KEYS[:4])
    return read_documents(result) if shaped else None


def _repeats(use: Use, answer: str | None) -> bool:
    """Whether a tool only passes the answer on. One that the model quotes word for word is evidence."""
    if not answer:
        return False
    if use.arguments is not None and _holds(use.arguments, answer):
        return True
    return not use.shown and _holds(use.result, answer)


def _holds(value: Any, answer: str) -> bool:
    if isinstance(value, str):
        return answer in value if len(answer) >= _MIN_ECHO_CHARS else answer == value
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(_holds(item, answer) for item in items)


def _without(texts: Sequence[str], documents: Sequence[Evidence]) -> list[str]:
    """The prompt's texts without the marked documents, which would else be stored and searched twice."""
    rest = []
    for text in texts:
        for document in documents[:_MAX_QUOTED_DOCUMENTS]:
            # Looking for its opening words is several times faster than looking for all of it.
            at = text.find(document.text[:_MIN_ECHO_CHARS]) if len(document.text) >= _MIN_ECHO_CHARS else -1
            if at >= 0 and (text.startswith(document.text, at) or (at := text.find(document.text, at)) >= 0):
                text = text[:at] + text[at + len(document.text) :]
        if text := text.strip("\n -"):
            rest.append(text)
    return rest


def _may_hold_documents(text: str) -> bool:
    """A short paragraph is an instruction. In anything longer we cannot tell what was retrieved."""
    return "\n" in text or len(text) > _MAX_INSTRUCTION_CHARS or bool(_CONTEXT_HEADING.search(text))


def _within_limit(turn: Turn, evidence: list[Evidence]) -> list[Evidence]:
    turn.cut |= len(evidence) > MAX_EVIDENCE_PIECES
    del evidence[MAX_EVIDENCE_PIECES:]
    if sum([len(item.text) for item in evidence]) <= MAX_EVIDENCE_CHARS:
        return evidence
    turn.cut = True
    # Every piece keeps its start, so that one huge document does not push the others out.
    room, share = MAX_EVIDENCE_CHARS, 0
    for place, size in enumerate(sorted(len(item.text) for item in evidence)):
        share = room // (len(evidence) - place)
        if size > share:
            break
        room -= size
    return [Evidence(item.text[:share], item.kind, item.id) for item in evidence]

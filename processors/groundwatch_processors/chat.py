"""Chat messages in any vendor's or framework's shape, read into one."""

import re
from typing import Any, Literal

from msgspec import Struct

from groundwatch_core.text import clean, fold
from groundwatch_processors.values import first, label, parse

Role = Literal["system", "user", "assistant", "tool"]

UNNAMED = "unknown"  # a tool whose name was not recorded
_ROLE_NAMES: dict[Role, str] = {
    "system": "system developer sistema systemmessage",
    "user": "user human customer client visitor usuario utilizador cliente humanmessage",
    "assistant": "assistant ai bot chatbot model agent asistente assistente agente aimessage aimessagechunk",
    "tool": "tool function herramienta ferramenta toolmessage",
}
_ROLES = {name: role for role, names in _ROLE_NAMES.items() for name in names.split()}
_TEXT_PARTS = {"text", "input_text", "output_text", "refusal", None}
_CALL_PARTS = {"tool_call", "tool-call", "tool_use", "function_call", "custom_tool_call", "server_tool_use"}
_RESULT_PARTS = {
    "tool_call_response",
    "tool-result",
    "tool_result",
    "function_call_output",
    "custom_tool_call_output",
    "web_search_tool_result",
}
_TELLING_PARTS = {"text", "input_text", "image_url", "image", "tool-call", "tool_use", "thinking"}
# Gemini and Bedrock name a part by its only key.
_KEYED_PARTS = {
    "function_call": "tool_call",
    "functionCall": "tool_call",
    "toolUse": "tool_call",
    "function_response": "tool_result",
    "functionResponse": "tool_result",
    "toolResult": "tool_result",
}
_ID_KEYS = ("tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "call_id", "id")
_LIST_KEYS = ("messages", "choices", "generations", "contents", "candidates")
_MEDIA = re.compile(r"(?<![a-z])(?:image|file|audio|video|blob|uri|media|binary)")
_KEYED_MEDIA = {"image", "image_url", "video", "document", "inline_data", "inlineData", "file_data", "fileData"}
_MEDIA_DATA = ("source", "data", "image_url", "file_data", "base64")
# What a reasoning model or a ReAct agent writes before its answer.
_THINKING = re.compile(r"\s*+(?:<think(?:ing)?>.*?</think(?:ing)?>|Thought:.*?\n(?:Final )?Answer:)\s*", re.DOTALL)
_PARTS_AS_TEXT = '[{"'  # some libraries write a list of parts as JSON text
_MAX_WRAPPERS = 6


class Call(Struct, gc=False):
    """The model asks for a tool."""

    id: str | None
    name: str
    arguments: Any


class Result(Struct, gc=False):
    """A tool's reply, as the model saw it."""

    id: str | None
    name: str | None
    value: Any
    failed: bool = False


class Entry(Struct, gc=False):
    role: Role
    text: str = ""
    calls: tuple[Call, ...] = ()
    results: tuple[Result, ...] = ()
    attached: tuple[str, ...] = ()  # documents that came as parts of the message
    opaque: bool = False  # it gave the model what we cannot read: a picture, a file, a search that the provider ran


def role_of(name: Any) -> Role | None:
    if type(name) is not str:
        return None
    return _ROLES.get(name) or _ROLES.get(fold(name).strip().rpartition(".")[2])


def read_entries(value: Any, role: Role) -> list[Entry]:
    """Read messages, parsed or as JSON text. `role` is that of bare text, and of a message that names none."""
    entries: list[Entry] = []
    _collect(parse(value), role, entries, 0)
    return entries


def last_question(entries: list[Entry]) -> int:
    """The place of the last user message, or -1."""
    for place in range(len(entries) - 1, -1, -1):
        if entries[place].role == "user":
            return place
    return -1


def last_reply(entries: list[Entry]) -> str | None:
    for entry in reversed(entries):
        if entry.role == "assistant" and entry.text:
            return entry.text
    return None


def _collect(value: Any, role: Role, entries: list[Entry], depth: int) -> None:
    if type(value) is str:
        if value:
            entries.append(Entry(role, _said(role, value)))
    elif depth > _MAX_WRAPPERS:
        return
    elif isinstance(value, dict):
        if "role" not in value and (inner := _unwrapped(value)) is not None:
            _collect(inner, role_of(value.get("type")) or role, entries, depth + 1)
        elif entry := _message(value, role):
            entries.append(entry)
    elif isinstance(value, (list, tuple)):
        if len(value) == 2 and (named := role_of(value[0])):
            entries.append(_entry(named, value[1]))
        elif _are_parts(value):
            entries.append(_entry(role, value))
        else:
            for item in value:
                if type(item) is dict and (entry := _only_text(item)):
                    entries.append(entry)
                else:
                    _collect(item, role, entries, depth + 1)


def _only_text(message: dict[str, Any]) -> Entry | None:
    """A message that is a role and one text, as most are."""
    try:
        role = _ROLES[message["role"]]
        if "parts" in message:
            (part,) = message["parts"]
            text = part["content"] if part["type"] == "text" else None
        else:
            text = message["content"] if len(message) == 2 else None
    except (KeyError, TypeError, ValueError):
        return None
    if type(text) is not str or role == "tool" or text.startswith(_PARTS_AS_TEXT):
        return None
    return Entry(role, _said(role, text))


def _are_parts(value: Any) -> bool:
    """Whether a list is one message's parts, and not messages or data."""
    if not isinstance(value, (list, tuple)) or not value or type(value[0]) is not dict or "role" in value[0]:
        return False
    kinds = [label(item.get("type")) if type(item) is dict and "role" not in item else None for item in value]
    return None not in kinds and not _TELLING_PARTS.isdisjoint(kinds)


def _unwrapped(value: dict[str, Any]) -> Any:
    for key in _LIST_KEYS:
        if key in value and isinstance(inner := value[key], list):
            return inner if key in ("messages", "contents") else inner[:1]
    if value.get("object") == "response":
        return value.get("output")
    for key in ("message", "data", "content", "output", *(("kwargs",) if "lc" in value else ())):
        if isinstance(inner := value.get(key), dict):
            return inner
    # A completion of plain text, from a provider or from LangChain.
    return value.get("text") if "finish_reason" in value or "generation_info" in value else None


def _message(message: dict[str, Any], default: Role) -> Entry | None:
    role = role_of(message.get("role"))
    if role is None:
        kind = label(message.get("type"))
        if kind in _CALL_PARTS or kind in _RESULT_PARTS or (kind and kind.endswith("search_call")):
            return _entry("tool" if kind in _RESULT_PARTS else "assistant", [message])
        role = role_of(kind) or role_of(message.get("from"))
        if role is None and (kind not in (None, "message") or not message.keys() & {"content", "parts", "tool_calls"}):
            return None
    content = first(message, "parts", "content", "blocks", "contents", "text", "value", "refusal")
    if type(content) is str and content.startswith(_PARTS_AS_TEXT) and role != "tool":
        parts = parse(content)
        content = parts if _are_parts(parts) else content
    entry = _entry(role or default, content)
    extra = message.get("additional_kwargs")
    if isinstance(extra, dict):
        message = extra | {key: item for key, item in message.items() if item}
    if entry.role == "tool" and not entry.results:
        if isinstance(content, dict) and ("function" in content or "input_schema" in content):
            return None  # Langfuse lists the tools on offer as messages
        entry.text, entry.results = "", (_result(message | {"response": content}),)
        entry.opaque = _holds_media(content)
    elif not entry.calls and (calls := parse(message.get("tool_calls") or message.get("function_call"))):
        listed = calls if isinstance(calls, list | tuple) else [calls]
        entry.calls = tuple(_call(call) for call in listed if isinstance(call, dict))
    return entry


def _entry(role: Role, content: Any) -> Entry:
    if not isinstance(content, (list, tuple)):
        return Entry(role, _said(role, content if type(content) is str else _scalar(content)))
    texts: list[str] = []
    calls: list[Call] = []
    results: list[Result] = []
    attached: list[str] = []
    opaque = False
    for part in content:
        if type(part) is str:
            texts.append(part)
            continue
        if type(part) is not dict:
            continue
        kind = part.get("type") or part.get("block_type")
        if kind is None and (key := next((key for key in _KEYED_PARTS if isinstance(part.get(key), dict)), None)):
            kind, part = _KEYED_PARTS[key], part[key]
        if kind is not None and type(kind) is not str:
            continue
        if kind in _TEXT_PARTS:
            text = part.get("content") or part.get("text") or part.get("refusal")
            if type(text) is str and not part.get("thought"):
                texts.append(text)
            elif role != "assistant":
                opaque |= any(part.get(key) for key in _KEYED_MEDIA)
        elif kind in _CALL_PARTS:
            calls.append(_call(part))
        elif kind in _RESULT_PARTS:
            results.append(result := _result(part))
            opaque |= _holds_media(result.value)
            if role == "assistant":
                texts.clear()  # a whole run in one message: the reply is what follows the last result
        elif kind in ("document", "search_result"):
            attached.extend(found := _document_texts(part))
            opaque |= not found
        elif kind:  # a picture or a voice that the model made itself supports nothing
            opaque |= kind.endswith("search_call") or (role != "assistant" and _MEDIA.search(kind) is not None)
    text = _said(role, "\n".join(texts))
    if results and role == "user" and not text:
        role = "tool"
    return Entry(role, text, tuple(calls), tuple(results), tuple(attached), opaque)


def _holds_media(result: Any) -> bool:
    """Whether a tool returned a picture as a part, with its content. A list of files by name is only data."""
    return isinstance(result, list) and any(
        type(part) is dict and _MEDIA.search(label(part.get("type")) or "") and not part.keys().isdisjoint(_MEDIA_DATA)
        for part in result
    )


def _scalar(content: Any) -> str:
    if isinstance(content, dict):
        content = first(content, "text", "content")
    return content if type(content) is str else label(content) or ""


def _said(role: Role, text: str) -> str:
    if role == "assistant" and (thinking := _THINKING.match(text)):
        text = text[thinking.end() :]
    return clean(text)


def _document_texts(part: dict[str, Any]) -> list[str]:
    source = part.get("source")
    if isinstance(source, dict) and source.get("type") == "text" and type(source.get("data")) is str:
        return [clean(source["data"])]
    blocks = (source if isinstance(source, dict) else part).get("content")
    if not isinstance(blocks, list):
        return []
    return [clean(text) for block in blocks if (text := _scalar(block))]


def _call(part: dict[str, Any]) -> Call:
    function = inner if isinstance(inner := part.get("function"), dict) else part
    name = label(first(function, "name", "toolName", "tool_name")) or UNNAMED
    return Call(label(first(part, *_ID_KEYS)), name, first(function, "arguments", "args", "input", "tool_kwargs"))


def flags_error(wrapper: dict[str, Any]) -> bool:
    return wrapper.get("is_error") is True or wrapper.get("isError") is True or wrapper.get("status") == "error"


def _result(part: dict[str, Any]) -> Result:
    value = first(part, "response", "result", "output", "content")
    failed = flags_error(part)
    if isinstance(value, dict) and value.keys() == {"type", "value"}:
        value, failed = value["value"], failed or str(value["type"]).startswith("error")
    return Result(label(first(part, *_ID_KEYS)), label(first(part, "name", "toolName")), value, failed)

"""Prompts and documents, as applications hold them, in the shapes of the GenAI conventions."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from groundwatch.content import field, is_data_frame, to_json

Json = dict[str, Any]

_ROLES = {"human": "user", "ai": "assistant", "developer": "system", "function": "tool"}
_TEXT_FIELDS = ("content", "text", "page_content")


def text_message(role: str, text: str) -> Json:
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def tool_call(call_id: object, name: object, arguments: object) -> Json:
    return {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}


def _tool_response(call_id: object, response: object) -> Json:
    return {"type": "tool_call_response", "id": call_id, "response": response}


def _items(value: Any) -> Iterable[Any]:
    """Those of a collection, or the value as the only one."""
    if isinstance(value, list):
        return value
    if value is None:
        return ()
    if isinstance(value, Iterator):
        raise TypeError("reading an iterator would take its items from the application")
    if isinstance(value, str | Mapping) or not isinstance(value, Iterable) or hasattr(value, "model_dump"):
        return (value,)
    items: Iterable[Any] = value.to_dict("records") if is_data_frame(value) else value  # type: ignore[attr-defined]
    return items


def to_messages(prompt: Any) -> list[Json]:
    """Read a text, or messages in the shape of OpenAI chat, OpenAI Responses, Anthropic or LangChain."""
    return [_message(item) for item in _items(prompt)]


def _message(item: Any) -> Json:
    role: Any
    if type(item) is dict and len(item) == 2 and type(text := item.get("content")) is str:
        if (role := item.get("role")) in ("user", "assistant", "system"):  # nearly every message
            return text_message(role, text)
    elif isinstance(item, tuple):
        item = {"role": item[0], "content": item[1]}
    elif isinstance(item, str):
        return text_message("user", item)
    role = field(item, "role") or field(item, "type")
    if role == "function_call":
        return {"role": "assistant", "parts": to_parts([item])}
    if role == "function_call_output":
        return {"role": "tool", "parts": [_tool_response(field(item, "call_id"), field(item, "output"))]}
    role, content = _ROLES.get(role, role), field(item, "content")
    if role == "tool":
        return {"role": role, "parts": [_tool_response(field(item, "tool_call_id"), content)]}
    return {"role": role, "parts": field(item, "parts") or to_parts(content) + to_tool_calls(item)}


def to_tool_calls(message: Any) -> list[Json]:
    calls = []
    for call in _items(field(message, "tool_calls")):
        function = field(call, "function") or field(call, "custom") or call
        arguments = field(function, "arguments") or field(function, "input") or field(function, "args")
        calls.append(tool_call(field(call, "id"), field(function, "name"), arguments))
    return calls


def to_parts(content: Any) -> list[Json]:
    """Images, audio and reasoning keep their type and lose their content."""
    if isinstance(content, str):
        return [{"type": "text", "content": content}]
    parts: list[Json] = []
    for block in _items(content):
        kind = field(block, "type")
        if isinstance(block, str):
            parts += to_parts(block)
        elif kind in ("text", "input_text", "output_text", "refusal"):
            parts += to_parts(field(block, "text") or field(block, "refusal"))
        elif kind == "message":
            parts += to_parts(field(block, "content"))
        elif kind == "tool_use":
            parts.append(tool_call(field(block, "id"), field(block, "name"), field(block, "input")))
        elif kind == "function_call":
            parts.append(tool_call(field(block, "call_id"), field(block, "name"), field(block, "arguments")))
        elif kind == "tool_result":
            parts.append(_tool_response(field(block, "tool_use_id"), field(block, "content")))
        elif kind == "search_result":
            parts += to_parts(field(block, "content"))
        elif kind == "document" and field(source := field(block, "source"), "type") in ("text", "content"):
            parts += to_parts(field(source, "data") or field(source, "content"))
        else:
            parts.append({"type": kind})
    return parts


def to_documents(found: Any) -> list[Json]:
    """Read texts, dicts, LangChain or LlamaIndex documents, and (document, score) pairs."""
    return [] if isinstance(found, str) and not found else [_document(item) for item in _items(found)]


def _document(item: Any) -> Json:
    if isinstance(item, dict):
        fields = item
    elif isinstance(item, str):
        return {"content": item}
    elif isinstance(item, tuple) and len(item) == 2 and isinstance(item[1], float):
        return _document(item[0]) | {"score": item[1]}
    else:
        fields = {name: getattr(item, name, None) for name in (*_TEXT_FIELDS, "id", "score")}
    for name in _TEXT_FIELDS:
        if isinstance(text := fields.get(name), str):
            break
    else:
        text = to_json(item).decode()  # a database row is evidence too
    document: Json = {"content": text}
    if (identifier := fields.get("id")) is not None:
        document["id"] = str(identifier)
    if (score := fields.get("score")) is not None:
        document["score"] = score
    return document

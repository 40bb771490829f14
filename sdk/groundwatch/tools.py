"""A tool's run, and how it came out."""

import json
from contextlib import suppress
from typing import Any

from groundwatch import attributes as names
from groundwatch.nesting import current_step
from groundwatch.spans import OwnSpan, put_labels
from groundwatch.step import Step


class Tool(Step):
    """A tool's run. Set `result`. One that raises has failed; unless you state an outcome, the result decides it."""

    _operation = names.EXECUTE_TOOL
    result: Any = None
    _outcome: str | None = None
    _reason: str | None = None

    def __init__(
        self, name: str | None = None, arguments: Any = None, *, call_id: str | None = None, hands_over: bool = False
    ) -> None:
        self.name, self.arguments, self.call_id, self.hands_over = name, arguments, call_id, hands_over

    def ok(self) -> None:
        """State that the tool did what it was asked."""
        self._outcome, self._reason = "ok", None

    def reject(self, reason: str | None = None) -> None:
        """State that the tool worked, and refused."""
        self._outcome, self._reason = "rejected", reason

    def fail(self, reason: str | None = None) -> None:
        """State that the tool broke, when it does not raise."""
        self._outcome, self._reason = "failed", reason

    def _subject(self) -> object:
        return self.name

    def _begin(self, span: OwnSpan) -> None:
        arguments = self.arguments
        if isinstance(arguments, str):  # OpenAI gives them as JSON text
            with suppress(ValueError):
                arguments = json.loads(arguments)
        if arguments is not None:
            self._put_json(span, names.TOOL_ARGUMENTS, arguments)

    def _take_arguments(self, name: str, arguments: dict[str, Any]) -> None:
        self.name, self.arguments = self.name or name, arguments

    def _take_result(self, result: Any) -> Any:
        self.result = result
        return result

    def _take_item(self, item: Any) -> None:
        if self._has_room_for(item):
            self.result = self.result or []
            self.result.append(item)

    def _describe(self, span: OwnSpan) -> None:
        if span.error is not None and self._outcome in (None, "ok"):
            self.fail(span.error)
        put_labels(
            span.attributes,
            (names.TOOL_NAME, self.name),
            (names.TOOL_CALL_ID, self.call_id),
            (names.TOOL_OUTCOME, self._outcome),
        )
        if self.hands_over:
            span.attributes[names.TOOL_HANDS_OVER] = True
        self._put_text(span, names.TOOL_REASON, self._reason)
        if self.result is not None:
            self._put_json(span, names.TOOL_RESULT, self.result)


def current_tool() -> Tool:
    """The tool that is running, for a decorated function to state its outcome. Outside one, a tool that is not sent."""
    step = current_step()
    while step is not None and not isinstance(step, Tool):
        step = step._enclosing
    return step or Tool()

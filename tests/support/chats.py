from groundwatch_core.records import Turn
from groundwatch_core.settings.traces import TraceSettings
from groundwatch_processors.messages import Conversation, read_messages, read_sources, turn_starts


def turns_from_messages(messages, *, sources=None, **fields):
    """One turn for each user message. `sources` are the last turn's documents; `fields` are set on every turn."""
    entries, conversation = read_messages(messages), Conversation(TraceSettings())
    starts = turn_starts(entries)
    return [
        conversation.fill(
            Turn(trace_id="0" * 32, span_id=f"{start + 1:016x}", time=0.0, **fields),
            entries[start:end],
            read_sources(sources if end == len(entries) else None),
        )
        for start, end in zip(starts, [*starts[1:], len(entries)], strict=True)
    ]

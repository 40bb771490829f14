"""The tables. Any change here needs a migration. Times are Unix seconds."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

from groundwatch_core.store.columns import Hex, Packed

metadata = MetaData(naming_convention={"ix": "%(table_name)s_by_%(column_0_N_name)s"})

LABELS = ("service", "request_model", "response_model", "prompt_version", "retriever_version", "segment")
FLAGS = ("grounded", "dont_know", "correction", "escalation", "false_claim", "adversarial", "blocked")
ENDED = "(time + coalesce(duration, 0))"  # a query must spell it so, to use the indexes that hold it
PERSON = "coalesce(user_id, conversation_id)"  # likewise


def _header() -> list[Column[Any]]:
    # Turns and verdicts both carry it: they are written apart, and rates are read without a join.
    return [
        Column("id", Hex, primary_key=True),
        Column("trace_id", Hex, nullable=False),
        Column("time", Double, nullable=False),
        Column("observed", Double, nullable=False),
        Column("duration", Double),
        Column("anchored", Boolean, nullable=False),
        Column("traffic", Text, nullable=False),
        Column("conversation_id", Hex, nullable=False),
        Column("user_id", Hex),
        *(Column(name, Text, nullable=name != "service") for name in LABELS),
        Column("cost_usd", Double),
    ]


def _of_turn() -> list[Column[Any]]:
    return [
        Column("id", Hex, ForeignKey("turns.id", ondelete="CASCADE"), primary_key=True),
        Column("stored_at", Double, nullable=False, index=True),
    ]


turns = Table(
    "turns",
    metadata,
    *_header(),
    Column("sampled", Boolean, nullable=False),
    Column("input_tokens", BigInteger),
    Column("output_tokens", BigInteger),
    Column("outline", Packed, nullable=False),
    Index("turns_by_trace_id", "trace_id", text(ENDED)),
    Index(None, "time"),
    Index(None, "conversation_id"),
    Index(None, "user_id", sqlite_where=text("user_id IS NOT NULL"), postgresql_where=text("user_id IS NOT NULL")),
    Index(
        "turns_with_text",
        *("time", "id", "service", "traffic"),
        sqlite_where=text("sampled = 1"),
        postgresql_where=text("sampled"),
    ),
)

# Text has tables of its own, so that expiry deletes rows by an index and rewrites none.
tool_arguments = Table("tool_arguments", metadata, *_of_turn(), Column("arguments", Packed, nullable=False))
texts = Table(
    "texts",
    metadata,
    *_of_turn(),
    Column("question", Text),
    Column("answer", Text),
    Column("context", Packed, nullable=False),
)

conversations = Table(
    "conversations",
    metadata,
    Column("id", Hex, primary_key=True),
    Column("service", Text, primary_key=True),
    sqlite_with_rowid=False,
)

verdicts = Table(
    "verdicts",
    metadata,
    *_header(),
    Column("language", Text),
    Column("scorer", Text),
    Column("conduct_scorer", Text),
    Column("grounding_state", Text, nullable=False),
    Column("claims_judged", Integer, nullable=False),
    Column("claims_supported", Integer, nullable=False),
    Column("grounded_score", Double),
    Column("claims", Packed),
    *(Column(name, Boolean) for name in FLAGS),
    Index("verdicts_by_trace_id", "trace_id", text(ENDED)),
    Index(None, "observed"),
    Index(None, "conversation_id", "observed"),
    Index("verdicts_by_person", text(PERSON), "observed"),
)

judgements = Table(
    "judgements",
    metadata,
    Column("id", Hex, ForeignKey("verdicts.id", ondelete="CASCADE"), primary_key=True),
    Column("scorer", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("claims_judged", Integer, nullable=False),
    Column("claims_supported", Integer, nullable=False),
)

statements = Table(
    "statements",
    metadata,
    Column("id", Hex, primary_key=True),
    Column("time", Double, nullable=False, index=True),
    Column("stored_at", Double, nullable=False),
    Column("service", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("turn_id", Hex),
    Column("trace_id", Hex, index=True),
    Column("conversation_id", Hex, index=True),
    Column("name", Text),
    Column("value", Double),
    Column("label", Text),
    Column("comment", Text),
    Index(None, "stored_at", sqlite_where=text("comment IS NOT NULL"), postgresql_where=text("comment IS NOT NULL")),
)

# One counter rises with every change to live verdicts. Each hour and minute notes its value at their last change.
revisions = Table(
    "revisions", metadata, Column("name", Text, primary_key=True), Column("revision", BigInteger, nullable=False)
)

minutes = Table(
    "minutes",
    metadata,
    Column("minute", BigInteger, primary_key=True),
    Column("service", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

activity = Table(
    "activity",
    metadata,
    Column("service", Text, primary_key=True),
    Column("hour", BigInteger, primary_key=True),
    Column("revision", BigInteger, nullable=False),
)

totals = Table(
    "totals",
    metadata,
    Column("name", Text, primary_key=True),
    Column("labels", Text, primary_key=True),
    Column("value", Double, nullable=False),
)

label_values = Table(
    "label_values", metadata, Column("label", Text, primary_key=True), Column("value", Text, primary_key=True)
)

erasures = Table(
    "erasures", metadata, Column("mark", LargeBinary, primary_key=True), Column("until", Double, nullable=False)
)

state = Table("state", metadata, Column("key", Text, primary_key=True), Column("value", JSON, nullable=False))

leases = Table(
    "leases",
    metadata,
    Column("name", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("expires", Double, nullable=False),
)

alerts = Table(
    "alerts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("service", Text, nullable=False),
    Column("signal", Text, nullable=False),
    Column("started", Double, nullable=False, index=True),
    Column("ended", Double),
    Column("details", JSON, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("time", Double, nullable=False, index=True),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("details", JSON, nullable=False),
)

labels = Table(
    "labels",
    metadata,
    Column("item", Hex, ForeignKey("turns.id", ondelete="CASCADE"), primary_key=True),
    Column("criterion", Text, primary_key=True),
    Column("rater", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("label", Text, nullable=False),
    Column("reason", Text),
    Column("critical", Boolean, nullable=False),
    Column("random", Boolean, nullable=False),
    Column("time", Double, nullable=False),
)

# An item goes with its text, by expiry or by erasure. Its labels outlive expiry.
review_queue = Table(
    "review_queue",
    metadata,
    Column("item", Hex, ForeignKey("texts.id", ondelete="CASCADE"), primary_key=True),
    Column("criterion", Text, primary_key=True),
    Column("critical", Boolean, nullable=False),
    Column("random", Boolean, nullable=False),
    Column("sender", Text),
    Column("standing", Text, nullable=False),
)

users = Table(
    "users",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("signed_in", Double),
)

credentials = Table(
    "credentials",
    metadata,
    Column("hash", LargeBinary, primary_key=True),
    Column("name", Text, ForeignKey("users.name", ondelete="CASCADE"), nullable=False),
    Column("kind", Text, nullable=False),
    Column("expires", Double, nullable=False),
)

rollups = Table(
    "rollups",
    metadata,
    Column("service", Text, primary_key=True),
    Column("hour", BigInteger, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("summary", LargeBinary, nullable=False),
)

"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "activity",
        sa.Column("service", sa.Text(), nullable=False),
        sa.Column("hour", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("service", "hour"),
    )
    op.create_table(
        "revisions",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("revision", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "minutes",
        sa.Column("minute", sa.BigInteger(), nullable=False),
        sa.Column("service", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("minute", "service"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "alerts",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("service", sa.Text(), nullable=False),
        sa.Column("signal", sa.Text(), nullable=False),
        sa.Column("started", sa.Double(), nullable=False),
        sa.Column("ended", sa.Double()),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("alerts_by_started", "alerts", ["started"])
    op.create_table(
        "audit",
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_index("audit_by_time", "audit", ["time"])
    op.create_table(
        "conversations",
        sa.Column("id", sa.LargeBinary(), nullable=False),
        sa.Column("service", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", "service"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "erasures",
        sa.Column("mark", sa.LargeBinary(), nullable=False),
        sa.Column("until", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("mark"),
    )
    op.create_table(
        "label_values",
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("label", "value"),
    )
    op.create_table(
        "leases",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("expires", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "state",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("value", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_table(
        "statements",
        sa.Column("id", sa.LargeBinary(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("stored_at", sa.Double(), nullable=False),
        sa.Column("service", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("turn_id", sa.LargeBinary()),
        sa.Column("trace_id", sa.LargeBinary()),
        sa.Column("conversation_id", sa.LargeBinary()),
        sa.Column("name", sa.Text()),
        sa.Column("value", sa.Double()),
        sa.Column("label", sa.Text()),
        sa.Column("comment", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("statements_by_conversation_id", "statements", ["conversation_id"])
    op.create_index(
        "statements_by_stored_at",
        "statements",
        ["stored_at"],
        sqlite_where=sa.text("comment IS NOT NULL"),
        postgresql_where=sa.text("comment IS NOT NULL"),
    )
    op.create_index("statements_by_time", "statements", ["time"])
    op.create_index("statements_by_trace_id", "statements", ["trace_id"])
    op.create_table(
        "totals",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("labels", sa.Text(), nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name", "labels"),
    )
    op.create_table(
        "turns",
        sa.Column("id", sa.LargeBinary(), nullable=False),
        sa.Column("trace_id", sa.LargeBinary(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("observed", sa.Double(), nullable=False),
        sa.Column("duration", sa.Double()),
        sa.Column("anchored", sa.Boolean(), nullable=False),
        sa.Column("traffic", sa.Text(), nullable=False),
        sa.Column("conversation_id", sa.LargeBinary(), nullable=False),
        sa.Column("user_id", sa.LargeBinary()),
        sa.Column("service", sa.Text(), nullable=False),
        sa.Column("request_model", sa.Text()),
        sa.Column("response_model", sa.Text()),
        sa.Column("prompt_version", sa.Text()),
        sa.Column("retriever_version", sa.Text()),
        sa.Column("segment", sa.Text()),
        sa.Column("cost_usd", sa.Double()),
        sa.Column("sampled", sa.Boolean(), nullable=False),
        sa.Column("input_tokens", sa.BigInteger()),
        sa.Column("output_tokens", sa.BigInteger()),
        sa.Column("outline", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("turns_by_conversation_id", "turns", ["conversation_id"])
    op.create_index("turns_by_time", "turns", ["time"])
    op.create_index("turns_by_trace_id", "turns", ["trace_id", sa.text("(time + coalesce(duration, 0))")])
    op.create_index(
        "turns_by_user_id",
        "turns",
        ["user_id"],
        sqlite_where=sa.text("user_id IS NOT NULL"),
        postgresql_where=sa.text("user_id IS NOT NULL"),
    )
    op.create_table(
        "verdicts",
        sa.Column("id", sa.LargeBinary(), nullable=False),
        sa.Column("trace_id", sa.LargeBinary(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("observed", sa.Double(), nullable=False),
        sa.Column("duration", sa.Double()),
        sa.Column("anchored", sa.Boolean(), nullable=False),
        sa.Column("traffic", sa.Text(), nullable=False),
        sa.Column("conversation_id", sa.LargeBinary(), nullable=False),
        sa.Column("user_id", sa.LargeBinary()),
        sa.Column("service", sa.Text(), nullable=False),
        sa.Column("request_model", sa.Text()),
        sa.Column("response_model", sa.Text()),
        sa.Column("prompt_version", sa.Text()),
        sa.Column("retriever_version", sa.Text()),
        sa.Column("segment", sa.Text()),
        sa.Column("cost_usd", sa.Double()),
        sa.Column("language", sa.Text()),
        sa.Column("scorer", sa.Text()),
        sa.Column("conduct_scorer", sa.Text()),
        sa.Column("grounding_state", sa.Text(), nullable=False),
        sa.Column("claims_judged", sa.Integer(), nullable=False),
        sa.Column("claims_supported", sa.Integer(), nullable=False),
        sa.Column("grounded_score", sa.Double()),
        sa.Column("claims", sa.LargeBinary()),
        sa.Column("grounded", sa.Boolean()),
        sa.Column("dont_know", sa.Boolean()),
        sa.Column("correction", sa.Boolean()),
        sa.Column("escalation", sa.Boolean()),
        sa.Column("false_claim", sa.Boolean()),
        sa.Column("adversarial", sa.Boolean()),
        sa.Column("blocked", sa.Boolean()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("verdicts_by_observed", "verdicts", ["observed"])
    op.create_index("verdicts_by_conversation_id_observed", "verdicts", ["conversation_id", "observed"])
    op.create_index("verdicts_by_person", "verdicts", [sa.text("coalesce(user_id, conversation_id)"), "observed"])
    op.create_index("verdicts_by_trace_id", "verdicts", ["trace_id", sa.text("(time + coalesce(duration, 0))")])
    op.create_table(
        "judgements",
        sa.Column("id", sa.LargeBinary(), nullable=False),
        sa.Column("scorer", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("claims_judged", sa.Integer(), nullable=False),
        sa.Column("claims_supported", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["verdicts.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", "scorer"),
    )
    op.create_table(
        "labels",
        sa.Column("item", sa.LargeBinary(), nullable=False),
        sa.Column("criterion", sa.Text(), nullable=False),
        sa.Column("rater", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("critical", sa.Boolean(), nullable=False),
        sa.Column("random", sa.Boolean(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["item"], ["turns.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("item", "criterion", "rater", "kind"),
    )
    op.create_table(
        "texts",
        sa.Column("id", sa.LargeBinary(), nullable=False),
        sa.Column("stored_at", sa.Double(), nullable=False),
        sa.Column("question", sa.Text()),
        sa.Column("answer", sa.Text()),
        sa.Column("context", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["turns.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("texts_by_stored_at", "texts", ["stored_at"])
    op.create_table(
        "tool_arguments",
        sa.Column("id", sa.LargeBinary(), nullable=False),
        sa.Column("stored_at", sa.Double(), nullable=False),
        sa.Column("arguments", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["turns.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("tool_arguments_by_stored_at", "tool_arguments", ["stored_at"])
    _make_audit_append_only()


def _make_audit_append_only() -> None:
    refusal = "'the audit log is append-only'"
    if op.get_bind().dialect.name == "sqlite":
        for change in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER audit_no_{change} BEFORE {change} ON audit BEGIN SELECT RAISE(ABORT, {refusal}); END"
            )
    else:
        body = f"BEGIN RAISE {refusal} USING ERRCODE = 'integrity_constraint_violation'; END"  # not an outage
        op.execute(f"CREATE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS $${body}$$")
        op.execute(
            "CREATE TRIGGER audit_fixed BEFORE UPDATE OR DELETE OR TRUNCATE ON audit EXECUTE FUNCTION audit_refuse()"
        )

"""One module for each library's way of writing a trace. To add one, fill in a table and list it here."""

from groundwatch_processors.dialects import (
    genai,
    langfuse,
    llamaindex,
    openinference,
    openlit,
    openllmetry,
    pydantic_ai,
    sdk,
    vercel,
)

# Where two give the same field or mark the same span, the earlier wins.
DIALECTS = (
    sdk.DIALECT,
    genai.DIALECT,
    openinference.DIALECT,
    openllmetry.DIALECT,
    langfuse.DIALECT,
    vercel.DIALECT,
    pydantic_ai.DIALECT,
    openlit.DIALECT,
    llamaindex.DIALECT,
)

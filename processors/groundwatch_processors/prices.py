"""What a model call cost: the user's own prices, else those that ship with genai-prices. Nothing is fetched."""

from collections.abc import Mapping
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from groundwatch_core.records import Turn
from groundwatch_core.settings.traces import Price
from groundwatch_processors.values import count

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

_PRICE_PERIOD = 1800  # seconds; some providers change their prices on the half hour

Tiers = tuple[tuple[int, Price], ...]  # the price past each number of input tokens, the highest first


class Usage(Struct, gc=False):
    input: int  # cached and written ones included
    output: int  # reasoning included
    cached: int = 0
    cache_write: int = 0
    reasoning: int = 0
    whole: bool = True  # False if only one side was reported


def read_usage(fields: Mapping[str, Any]) -> Usage | None:
    sent, received = count(fields.get("input_tokens")), count(fields.get("output_tokens"))
    if not sent and not received:
        return None
    whole, sent, received = sent is not None and received is not None, sent or 0, received or 0
    cached, written = count(fields.get("cached_tokens")) or 0, count(fields.get("cache_write_tokens")) or 0
    reasoning = count(fields.get("reasoning_tokens")) or 0
    # Some providers count these beside the total instead of within it, which shows when they exceed it.
    if cached + written > sent:
        sent += cached + written
    if reasoning > received:
        received += reasoning
    return Usage(sent, received, cached, written, reasoning, whole)


class Prices:
    def __init__(self, own: Mapping[str, Price]) -> None:
        # An exact name beats a pattern, and a longer pattern a shorter one.
        self._own = sorted(own.items(), key=lambda item: ("*" in item[0], -len(item[0])))
        self._tiers = lru_cache(maxsize=4096)(self._look_up)

    def cost(self, model: str | None, provider: str | None, usage: Usage, time: float) -> float | None:
        """US dollars, or None for a model with no price."""
        for start, price in self._tiers(model, provider, int(time // _PRICE_PERIOD)) if model else ():
            if usage.input > start:
                return (
                    (usage.input - usage.cached - usage.cache_write) * price.input
                    + usage.cached * (price.input if price.cached is None else price.cached)
                    + usage.cache_write * (price.input if price.cache_write is None else price.cache_write)
                    + (usage.output - usage.reasoning) * price.output
                    + usage.reasoning * (price.output if price.reasoning is None else price.reasoning)
                ) / 1e6
        return None

    def charge(self, turn: Turn, usage: Usage, model: str | None, provider: str | None) -> float | None:
        """Add a call's tokens to its turn, and return its cost if that is known."""
        if usage.input or usage.whole:
            turn.input_tokens = (turn.input_tokens or 0) + usage.input
        if usage.output or usage.whole:
            turn.output_tokens = (turn.output_tokens or 0) + usage.output
        cost = self.cost(model, provider, usage, turn.time)
        if cost is None:
            turn.unpriced_tokens += usage.input + usage.output
        return cost if usage.whole else None

    def _look_up(self, model: str, provider: str | None, period: int) -> Tiers:
        for pattern, price in self._own:
            if fnmatchcase(model.lower(), pattern.lower()):
                return ((-1, price),)
        listed = _listed(model, provider)
        return _published(listed, datetime.fromtimestamp(period * _PRICE_PERIOD, UTC)) if listed else ()


@lru_cache(maxsize=4096)
def _listed(model: str, provider: str | None) -> "ModelInfo | None":
    from genai_prices import Usage, calc_price

    # The provider may only name the client library, and a gateway puts the maker before the model.
    maker, _, bare = model.rpartition("/")
    guesses = [(model, provider), (model, None), (bare, maker or None), (bare, None), (bare, "openai")]
    for name, provider_id in dict.fromkeys(guesses):
        try:
            return calc_price(Usage(), name, provider_id=provider_id).model
        except LookupError:
            continue
    return None


def _published(model: "ModelInfo", moment: datetime) -> Tiers:
    from genai_prices.types import TieredPrices

    table = model.get_prices(moment)
    rates = {
        "input": table.input_mtok,
        "output": table.output_mtok,
        "cached": table.cache_read_mtok,
        "cache_write": table.cache_write_mtok,
        "reasoning": table.output_reasoning_mtok,
    }

    def price_past(start: int) -> Price:
        chosen = {"input": 0.0, "output": 0.0}
        for name, rate in rates.items():
            if isinstance(rate, TieredPrices):
                rate = next((tier.price for tier in reversed(rate.tiers) if tier.start <= start), rate.base)
            if rate is not None:
                chosen[name] = float(rate)
        return Price(**chosen)

    starts = {tier.start for rate in rates.values() if isinstance(rate, TieredPrices) for tier in rate.tiers}
    return tuple((start, price_past(start)) for start in sorted({-1, *starts}, reverse=True))

"""The spending cap. A request goes out only if the cap would hold even at its greatest possible cost."""

from tracekit.cost.pricing import PriceBook
from tracekit.judge.questions import Question
from tracekit.judge.settings import DEFAULT_MAX_TOKENS, DEFAULT_MAX_USD, Judge
from tracekit.model import Usage

_FRAME_TOKENS = 1000  # for the chat template and the answer's schema


class Budget:
    """A model with no known price is capped in tokens."""

    def __init__(self, judge: Judge, prices: PriceBook) -> None:
        self.judge, self._prices = judge, prices
        self.max_usd = DEFAULT_MAX_USD if judge.max_usd is None else judge.max_usd
        self._usd = 0.0
        self._tokens = 0
        self._unpriced_tokens = 0

    @property
    def usd_left(self) -> float:
        return self.max_usd - self._usd

    def cost(self, model: str | None, usage: Usage) -> float | None:
        """Where the price depends on the hour, the dearest."""
        rate = self._prices.rate(model, None, prompt=usage.prompt) if model else None
        if rate is None:
            return None
        rates = self._prices.schedule(rate.model, rate.tier, rate.day)
        return max(other.cost(usage) or 0.0 for other in rates if usage.prompt > other.over_tokens)

    def worst_case(self, question: Question) -> Usage:
        """No tokenizer makes more than one token of a byte."""
        return Usage(input=question.size + _FRAME_TOKENS, output=self.judge.answer_limit)

    def obstacle(self, model: str | None, question: Question) -> str | None:
        """Why the question may not be sent, if so."""
        worst, judge = self.worst_case(question), self.judge
        usd, tokens = self.cost(model, worst), worst.prompt + worst.output
        if not self.max_usd or (usd or 0) > self.usd_left:
            return f"the next request could pass the cap of ${self.max_usd:g} (--judge-max-usd)"
        if judge.max_tokens is not None:
            cap, is_over = judge.max_tokens, self._tokens + tokens > judge.max_tokens
        elif usd is None and judge.max_usd is not None:
            return (
                f"{model or 'the model'} has no known price, so a cap in dollars cannot be kept. "
                "Add the model to a price file, or cap it with --judge-max-tokens"
            )
        else:
            cap, is_over = DEFAULT_MAX_TOKENS, usd is None and self._unpriced_tokens + tokens > DEFAULT_MAX_TOKENS
        return f"the next request could pass the cap of {cap:,} tokens (--judge-max-tokens)" if is_over else None

    def charge(self, model: str | None, usage: Usage) -> None:
        usd, tokens = self.cost(model, usage), usage.prompt + usage.output
        self._usd += usd or 0
        self._tokens += tokens
        self._unpriced_tokens += tokens if usd is None else 0

"""Terminations that count: turns, tokens, money and time."""

from dataclasses import dataclass

from groupchat import Allowance, ChatState, Stop, Termination
from groupchat.checks import require_int, require_positive


@dataclass(frozen=True)
class MaxTurns(Termination):
    """Stop when `n` turns are taken. The task, picks and tool calls are not turns.

    Examples:
        >>> MaxTurns(1)(make_state([("Writer", "Hi.")])).status
        'limit'
    """

    n: int

    def __post_init__(self) -> None:
        require_int("MaxTurns's n", self.n)

    @property
    def _stop(self) -> Stop:
        turns = "1 turn" if self.n == 1 else f"{self.n} turns"
        return Stop("max_turns", f"the limit of {turns} is reached", "limit")

    def __call__(self, state: ChatState) -> Stop | None:
        return self._stop if sum(state.spoken.values()) >= self.n else None

    def allowance(self, state: ChatState) -> Allowance:
        """The turns that are left."""
        return Allowance(self._stop, turns=self.n - sum(state.spoken.values()))


@dataclass(frozen=True)
class TokenBudget(Termination):
    """Stop before a call that could take the run past `n` tokens, input and output together.

    Examples:
        >>> termination = Approved() | TokenBudget(50_000)
    """

    n: int

    def __post_init__(self) -> None:
        require_int("TokenBudget's n", self.n)

    def __call__(self, state: ChatState) -> Stop | None:
        used = state.usage.total_tokens
        if used < self.n:
            return None
        over = "; a server ignored the output cap or billed more than was counted" * (used > self.n)
        return Stop("token_budget", f"{used:,} of {self.n:,} tokens are used{over}", "limit")

    def allowance(self, state: ChatState) -> Allowance:
        """The tokens that are left."""
        stop = Stop("token_budget", f"the budget is {self.n:,} tokens", "limit")
        return Allowance(stop, tokens=self.n - state.usage.total_tokens)


@dataclass(frozen=True)
class CostBudget(Termination):
    """Stop before a call that could take the run past `usd`. Every model needs a price.

    Examples:
        >>> termination = Approved() | CostBudget(0.50)
    """

    usd: float

    def __post_init__(self) -> None:
        require_positive("CostBudget's usd", self.usd)

    def __call__(self, state: ChatState) -> Stop | None:
        spent = _spent(state)
        if spent < self.usd:
            return None
        return Stop("cost_budget", f"${spent:.4g} of ${self.usd:g} is spent", "limit")

    def allowance(self, state: ChatState) -> Allowance:
        """The money that is left."""
        stop = Stop("cost_budget", f"the budget is ${self.usd:g}", "limit")
        return Allowance(stop, cost=self.usd - _spent(state))


def _spent(state: ChatState) -> float:
    usage = state.usage
    if usage.cost is None:
        raise ValueError(
            "this run has calls to a model without a price, so its cost is unknown; "
            "start a new run, or use TokenBudget"
        )
    return usage.cost


@dataclass(frozen=True)
class Timeout(Termination):
    """Stop after `seconds`, in the middle of a call too. Time spent waiting does not count."""

    seconds: float

    def __post_init__(self) -> None:
        require_positive("Timeout's seconds", self.seconds)

    @property
    def _stop(self) -> Stop:
        return Stop("timeout", f"the limit of {self.seconds:g} s is reached", "limit")

    def __call__(self, state: ChatState) -> Stop | None:
        return self._stop if state.elapsed >= self.seconds else None

    def allowance(self, state: ChatState) -> Allowance:
        """The seconds that are left."""
        return Allowance(self._stop, seconds=self.seconds - state.elapsed)

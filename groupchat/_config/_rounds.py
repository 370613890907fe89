"""The one built-in termination that the core needs: a phase lasts one round by default."""

from dataclasses import dataclass

from .._core._checks import require_int
from .._core._events import Stop
from ._state import ChatState
from ._strategy import Allowance, Termination


@dataclass(frozen=True)
class Rounds(Termination):
    """Stop, as `done`, when every agent has spoken `n` times.

    If all who are behind have failed more than `n` turns, it stops as a `limit` instead,
    after the next turn that is taken.
    """

    n: int

    def __post_init__(self) -> None:
        require_int("Rounds's n", self.n)

    def __call__(self, state: ChatState) -> Stop | None:
        spoken = state.spoken
        behind = [agent.name for agent in state.agents if spoken.get(agent.name, 0) < self.n]
        if not behind:
            times = "once" if self.n == 1 else f"{self.n} times"
            return Stop("rounds", f"every agent has spoken {times}")
        # Failures since the last turn wait for the next, or resuming would stop a chat sooner.
        if all(state.failures.get(name, 0) - state.skipped.count(name) > self.n for name in behind):
            return Stop("skipped", f"the turns of {' and '.join(behind)} keep failing", "limit")
        return None

    def allowance(self, state: ChatState) -> Allowance:
        """Room under the safety cap. It is no bound: a selection may never pick someone."""
        left = 2 * self.n * len(state.agents) - sum(state.spoken.values())
        return Allowance(Stop("turn_cap", status="limit"), turns=left)

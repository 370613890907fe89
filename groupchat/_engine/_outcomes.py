"""What comes after a part of a step: the phase ends, the run ends, or (`None`) it goes on."""

from __future__ import annotations

from dataclasses import dataclass

from .._core._events import Stop


@dataclass(frozen=True)
class EndPhase:
    """The phase is over. Another may follow."""

    stop: Stop


@dataclass(frozen=True)
class EndRun:
    """The run is over."""

    stop: Stop


Outcome = EndPhase | EndRun | None


def ending(stop: Stop, in_phase: bool) -> EndPhase | EndRun:
    """The outcome of a limit that is the phase's, or else the chat's."""
    return EndPhase(stop) if in_phase else EndRun(stop)

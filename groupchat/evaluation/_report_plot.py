"""The plot of quality against cost."""

from .._render._html._parts import escape
from .._render._html._style import COLOURS
from .._render._wording import brief
from ._figures import Figures
from ._report_text import figure, label

_LEFT, _RIGHT, _TOP, _BOTTOM = 42, 372, 26, 206
_NEAR = 7  # Points that are closer than this share a label.


def quality_against_cost(report: Figures) -> str:
    """A numbered point for each team, and a line through those that no other beats."""
    teams = {name: team.measures for name, team in report.teams.items() if team.runs}
    if len(teams) < 2:
        return ""
    expense, best = report.expense, report.best_buys
    most = max(measures[expense].mean for measures in teams.values()) or 1
    points = {
        name: (_x(measures[expense].mean / most), _y(measures["passed"].mean))
        for name, measures in teams.items()
    }
    line = " ".join(f"{points[name][0]:.1f},{points[name][1]:.1f}" for name in best)
    shapes = [
        _axes(expense, most),
        f'<polyline points="{line}" fill="none" stroke="{COLOURS[0]}" opacity=".6"/>',
    ]
    for name, (x, y) in points.items():
        passed, spent = teams[name]["passed"], teams[name][expense]
        if passed.low is not None and passed.high is not None:
            shapes.append(
                f'<path d="M{x:.1f} {_y(passed.low):.1f}V{_y(passed.high):.1f}" '
                'stroke="currentColor" opacity=".25"/>'
            )
        shapes.append(
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4.5" stroke="{COLOURS[0]}" stroke-width="1.5" '
            f'fill="{COLOURS[0] if name in best else "none"}"><title>{escape(name)}: '
            f"{figure('passed', passed.mean)}, {figure(expense, spent.mean)}</title></circle>"
        )
    shapes.append(_numbers(points, best))
    names = "".join(f"<li>{escape(brief(name, 60))}</li>" for name in points)
    return (
        '<div style="display:flex;flex-wrap:wrap;align-items:center;gap:0 1em">'
        '<svg viewBox="0 0 400 244" role="img" aria-label="Quality against cost" font-size="12" '
        f'fill="currentColor" style="max-width:480px">{"".join(shapes)}</svg>'
        f'<ol>{names}</ol></div><div class="gc-dim">A filled point is unbeaten: no other team '
        "passed as often for less, or more often for the same.</div>"
    )


def _x(share: float) -> float:
    return _LEFT + (_RIGHT - _LEFT) * share


def _y(share: float) -> float:
    return _BOTTOM - (_BOTTOM - _TOP) * share


def _axes(expense: str, most: float) -> str:
    ticks = "".join(
        f'<path d="M{_LEFT} {_y(share)}H{_RIGHT}" stroke="currentColor" opacity=".15"/>'
        f'<text x="{_LEFT - 6}" y="{_y(share) + 4}" text-anchor="end">{share:.0%}</text>'
        f'<text x="{_x(share)}" y="{_BOTTOM + 18}" text-anchor="middle">'
        f"{escape(figure(expense, most * share))}</text>"
        for share in (0, 0.5, 1)
    )
    return (
        f'{ticks}<text x="0" y="12" font-weight="600">Passed</text>'
        f'<text x="{_x(0.5)}" y="241" text-anchor="middle" font-weight="600">'
        f"{label(expense)}</text>"
    )


def _numbers(points: dict[str, tuple[float, float]], best: list[str]) -> str:
    """Above and left of an unbeaten point, where no other lies, and below and right of the rest."""
    groups: dict[tuple[float, float], list[str]] = {}
    for number, (name, (x, y)) in enumerate(points.items(), 1):
        x, y = (x - 7, y - 7) if name in best else (x + 9, y + 14)
        near = (at for at in groups if abs(at[0] - x) < _NEAR and abs(at[1] - y) < _NEAR)
        groups.setdefault(next(near, (x, y)), []).append(str(number))
    return "".join(
        f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="middle">{",".join(numbers)}</text>'
        for (x, y), numbers in groups.items()
    )

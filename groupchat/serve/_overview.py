"""The figures of many chats: in all, by day, and by team version."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean, median

from ..evaluation._statistics import percentile, rate_interval
from ._index import Row


def overview(rows: Sequence[Row]) -> Row:
    """The figures of `rows`, which come newest first. Each group has the filter that finds it."""
    return {
        "all": {"filter": {}} | _figures(rows),
        "days": _groups(rows, "day"),
        "versions": sorted(_groups(rows, "team", "version"), key=lambda g: g["filter"]["team"]),
    }


def _groups(rows: Sequence[Row], *by: str) -> list[Row]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[name] for name in by)].append(row)
    return [
        {"filter": dict(zip(by, key, strict=True)), "first_day": some[-1]["day"]} | _figures(some)
        for key, some in groups.items()
    ]


def _figures(rows: Sequence[Row]) -> Row:
    """Rates, rounds and times are of the chats that have ended. What is spent counts at once."""
    ended = [row for row in rows if row["state"] not in ("running", "waiting")]
    reasons, marks = Counter(r["reason"] for r in ended), Counter(r["feedback"] for r in rows)
    seconds = sorted(row["seconds"] for row in ended)
    costs = [row["cost"] for row in rows if row["cost"] is not None]
    return {
        "chats": len(rows),
        "ended": len(ended),
        "approved": sum(row["approved"] for row in ended),
        "interval": rate_interval([row["approved"] for row in ended]) if ended else None,
        "reasons": reasons.most_common(),
        "rounds": fmean(row["rounds"] for row in ended) if ended else None,
        "cost": sum(costs) if costs else None,
        "cost_each": fmean(costs) if costs else None,
        "unpriced": len(rows) - len(costs),
        "median": median(seconds) if seconds else None,
        "p95": percentile(seconds, 0.95) if seconds else None,
        "good": marks["good"],
        "bad": marks["bad"],
    }

"""How long to wait before trying again."""

import random


def backoff(failures: int, first: float = 0.5, longest: float = 8.0) -> float:
    """Seconds that double with each failure, less a little, so that callers do not move in step."""
    return min(longest, first * 2.0 ** min(failures - 1, 16)) * random.uniform(0.75, 1)

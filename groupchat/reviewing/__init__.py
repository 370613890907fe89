"""Having files reviewed and revised, one or a folder at a time. Start at `_review.py`."""

from ._results import FileReview, Finding, Section
from ._review import areview, review
from ._reviews import Reviews
from ._team import review_team

__all__ = ["FileReview", "Finding", "Reviews", "Section", "areview", "review", "review_team"]

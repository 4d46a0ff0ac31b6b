"""What became of a plan, as the report says it."""

from __future__ import annotations

from enum import Enum


class Outcome(Enum):
    UNCHANGED = "unchanged"
    # In a check: it changes something, or reading cannot tell whether it does.
    PLANNED = "planned"
    UNDETERMINED = "undetermined"
    APPLIED = "applied"
    # Nothing was written, because the gate refused this plan, or because another of the task was refused or failed.
    REFUSED = "refused"
    HELD_BACK = "held back"
    # Some of its writes may have been made.
    FAILED = "failed"

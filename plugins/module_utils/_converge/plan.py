"""A plan is data: the writes, and what each one's errors mean."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._errors import Match


class Lagging(Match):
    """Something that the call names has not propagated yet, or is a mistake. Send it again."""


class Done(Match):
    """The call's effect is already there, through an earlier attempt or somebody else."""


class Unneeded(Match):
    """AWS found nothing to change."""


class Outdated(Match):
    """The plan was made for a state that has passed. Read and plan again."""


class Explained(Match):
    """A final error with a known way out."""


@dataclass(frozen=True)
class Call:
    action: str
    target: str
    reason: str
    params: Mapping[str, Any] = field(repr=False)
    errors: tuple[Match, ...] = ()
    implies: tuple[str, ...] = ()
    # Where something had to go to make room for this call: the calls that put it back, should this one fail.
    restores: tuple[Call, ...] = ()


@dataclass(frozen=True)
class Blocker:
    """Why the plan cannot be applied now.

    A real run reads again for up to `patience` seconds, within propagation_timeout, then fails. Check mode only
    warns, because an earlier task may be about to create what is missing.
    """

    message: str
    patience: float = float("inf")


@dataclass(frozen=True)
class Plan:
    calls: tuple[Call, ...] = ()
    blocker: Blocker | None = None
    # Actions that a real run uses after it writes, and that check mode therefore never calls.
    later_reads: tuple[str, ...] = ()

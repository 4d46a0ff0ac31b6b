"""Holding the paths that a plan opens to a guard. What a certain path newly reaches counts as gained by its source."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..._policy.explain.paths import path_sentence
from ..._policy.guard import Breach, Guard, admits_outsiders, breaches
from ..._policy.language.statements import has_deny
from ..._policy.model.change import NOBODY, Policies, PolicyChange
from ..._policy.model.doubt import doubts_about
from ..model.findings import OpenedPath, PathFindings

_MOST_SHOWN = 3
# A source that could act as more principals than these is compared with the nearest of them only.
_MOST_COMPARED = 20


def path_refusals(guard: Guard, findings: PathFindings, own_account: str) -> list[str]:
    """Return a sentence for each of the first few paths that the guard refuses, or cannot judge."""
    if not guard.limits:
        return []
    unchecked = [
        guard.refusal(guard.limits[0], f"the paths that {one.subject} opens were not checked, since {one.reason}")
        for one in findings.unchecked
        if one.may_be_certain and not guard.exemption_for(one.subject)
    ]
    counted = (one for one in findings.opened if one.counts and not any(map(guard.exemption_for, one.subjects)))
    refused = (message for opened in counted for message in _refusals(guard, opened, own_account))
    return list(itertools.islice(itertools.chain(unchecked, refused), _MOST_SHOWN))


def _refusals(guard: Guard, opened: OpenedPath, own_account: str) -> Iterator[str]:
    sentence = path_sentence(opened.path)
    trusted = guard.trusted_accounts
    if opened.entrance and trusted is not None and admits_outsiders(opened.entrance, trusted, own_account):
        yield guard.refusal("trusted_accounts", sentence)
    elif breach := _breach(guard, opened, own_account):
        # The resources in another principal's policies are not this task's to show.
        detail = f"That allows {breach.action}" if breach.action else f"What that allows {breach.text}"
        yield guard.refusal(breach.limit, f"{sentence}. {detail}")


def _breach(guard: Guard, opened: OpenedPath, own_account: str) -> Breach | None:
    """Return a limit that the path's end breaks, unless its source had all of that already."""
    first = None
    for had in _merged(opened.had[:_MOST_COMPARED]):
        found = breaches(guard, PolicyChange(NOBODY, "identity", had, opened.reaches), own_account)
        if not found:
            return None
        first = first or found[0]
    return first


def _merged(principals: Sequence[Policies]) -> list[Policies]:
    """Make one of all the principals that have only Allows. A Deny or a boundary holds for its own principal alone."""
    known = [one for one in principals if not any(doubts_about(one))]
    limited = [one for one in known if one.boundary or any(map(has_deny, one.documents.values()))]
    plain = (one.documents.values() for one in known if one not in limited)
    return [Policies.unnamed(itertools.chain(*plain)), *(replace(one, principal=None) for one in limited)]

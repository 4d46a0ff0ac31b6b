"""Judge a change to policies: say what is gained and lost, as plain data and as sentences.

A judgement goes through the folders of this package in order. `language` parses the documents, `model` turns their
statements into rules, `solver` finds requests that only one side allows, and `explain` summarizes those as entries.
The solver runs twice, since what is lost is what the reverse change would gain. `solver/gains.py` explains the method.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .explain.entries import breadth, entries
from .explain.phrases import display_text, sentence
from .explain.private_values import without_private_values
from .explain.results import Access, Judgement, Verdict
from .memo import memoized
from .model.budget import UndecidedError
from .model.change import Policies, PolicyChange
from .model.doubt import doubts_about
from .model.rules import ALLOW_ALL
from .solver.gains import Gains, find_gains
from .solver.queries import ALLOWED_BY_RESOURCES, Permissions, Query, Scope, read_permissions, read_sides

__all__ = ["Judgement", "breadth", "combine", "judge", "judge_uncached", "sentences"]


def judge(change: PolicyChange) -> Judgement:
    """Return the verdict on a change, with what is gained and lost. Equal changes are analysed only once."""
    return memoized(change, "judge", lambda: judge_uncached(change))


def judge_uncached(change: PolicyChange) -> Judgement:
    """Do the work of `judge`, without its cache."""
    try:
        before, after = read_sides(change)
    except UndecidedError as error:
        return _judgement([], [], [str(error)], is_unknown=True)
    gained = find_gains(before, after, change.partial)
    lost = find_gains(after, before, change.partial)
    return _judgement(
        [without_private_values(one, change.private_values) for one in entries(gained.gains, change.kind)],
        [without_private_values(one, change.private_values) for one in entries(lost.gains, change.kind, lost=True)],
        reasons=[findings.undecided for findings in (gained, lost) if findings.undecided],
        is_unknown=_is_inconclusive(gained) or _is_inconclusive(lost),
    )


def combine(judgements: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Merge judgements into one of the same shape. Its entries keep any keys that the caller has added."""
    judgements = list(judgements)
    gained = [entry for judgement in judgements for entry in judgement["gained"]]
    lost = [entry for judgement in judgements for entry in judgement["lost"]]
    reasons = [judgement["reason"] for judgement in judgements if "reason" in judgement]
    is_unknown = any(judgement["verdict"] == "unknown" for judgement in judgements)
    return dict(_judgement(gained, lost, reasons, is_unknown))


def sentences(judgement: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Describe a judgement in lines, each as a verb and the rest. The subject, such as "role web", goes before them."""
    lines: list[tuple[str, str]] = []
    if "reason" in judgement:
        lines.append(("may gain", display_text(f"access that cannot be judged: {judgement['reason']}")))
    lines += [sentence(entry) for entry in judgement["gained"]]
    lines += [sentence(entry, lost=True) for entry in judgement["lost"]]
    return lines


def _is_inconclusive(findings: Gains) -> bool:
    """Tell whether one direction of the search has neither found a gain nor ruled all out."""
    return findings.undecided is not None and not findings.gains


def _judgement(gained: list[Access], lost: list[Access], reasons: list[str], is_unknown: bool) -> Judgement:
    verdict: Verdict = "unknown" if is_unknown else _verdict(gained, lost)
    judgement = Judgement(verdict=verdict, gained=gained, lost=lost)
    if reasons:
        judgement["reason"] = "; ".join(dict.fromkeys(reasons))
    return judgement


def _verdict(gained: list[Access], lost: list[Access]) -> Verdict:
    if gained and lost:
        return "mixed"
    if gained:
        return "wider"
    if lost:
        return "narrower"
    return "same"


def action_gained_beyond(change: PolicyChange, states: Sequence[Policies]) -> str | None:
    """Return an action that a change may gain, and that none of these states of the same subject is sure to allow.

    What one Allow gains has to lie within one state. If the answer cannot be worked out, the action is "*".
    """
    try:
        findings = find_gains(*read_sides(change), change.partial)
        permitted = [read_permissions(state, change.owner) for state in states if not any(doubts_about(state))]
    except UndecidedError:
        return "*"
    for gain in findings.gains:
        if not any(_allows_all(gain.query, permissions) for permissions in permitted):
            return gain.actions[0].text
    return "*" if findings.undecided else None


def _allows_all(query: Query, permissions: Permissions) -> bool:
    if query.grant in (ALLOW_ALL, ALLOWED_BY_RESOURCES):
        # Other policies grant these requests, so it is enough that nothing here keeps them out.
        permissions = Permissions(
            (query.grant,),
            permissions.denies,
            permissions.boundary if query.boundary or query.lifted_boundary else None,
        )
    asked = Permissions((query.grant,), boundary=tuple(query.boundary.rules) if query.boundary else None)
    missing = find_gains(permissions, asked, partial=False, scope=Scope(query.inside, tuple(query.outside.rules)))
    return not (missing.gains or missing.undecided)

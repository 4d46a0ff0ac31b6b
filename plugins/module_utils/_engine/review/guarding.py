"""Holding a plan's findings to a guard. What a path newly reaches counts as gained by its source."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..._policy.explain.paths import path_sentence
from ..._policy.guard.breaches import Breach, admits_outsiders, breaches, refusals
from ..._policy.guard.settings import Exemption, Guard
from ..._policy.guard.suggestions import first_that, suggestion, suggestions, wider
from ..._policy.language.statements import has_deny
from ..._policy.model.change import NOBODY, Policies, PolicyChange, trust_change
from ..._policy.model.doubt import doubts_about
from ..._policy.model.patterns import action_pattern
from ..._policy.solver.permits import Certainty
from ..model.findings import Findings, NewStep, OpenedPath, PathFindings, Unchecked

# A source that could act as more principals than these is compared with the nearest of them only.
_MOST_COMPARED = 20


class Objections(NamedTuple):
    # A sentence for each thing that the guard refuses, or cannot judge.
    reasons: list[str]
    # The narrowest exemptions that would pass them all.
    lacking: list[Exemption]


def objections(guard: Guard, findings: Findings, own_account: str) -> Objections:
    """Return what the guard has against a plan. With no reason, the plan may go ahead."""
    reasons = [reason for change in findings.changes for reason in refusals(guard, change, own_account)]
    lenient = guard
    for change in findings.changes if reasons else ():
        lenient = lenient.exempting(suggestions(lenient, change, own_account))
    # A path needs no word if the exemptions for those gains would pass it too.
    judging_paths = lenient
    closed: dict[Hashable, set[Hashable]] = {}
    pending = [findings.paths]
    for paths in pending:
        for unchecked in paths.unchecked:
            if reason := _unchecked_refusal(lenient, unchecked):
                reasons.append(reason)
                lenient = lenient.exempting([suggestion(unchecked.subject)])
        for opened in paths.opened:
            if reason := _path_refusal(judging_paths, opened, own_account):
                reasons.append(reason)
                lenient = lenient.exempting(_path_suggestions(lenient, opened, findings.changes, own_account))
        pending += _hidden_by_exempt(lenient, paths.opened, closed)
    return Objections(reasons, list(lenient.exemptions[len(guard.exemptions) :]))


def _hidden_by_exempt(
    guard: Guard, paths: Sequence[OpenedPath], closed: dict[Hashable, set[Hashable]]
) -> Iterator[PathFindings]:
    """Yield the other paths of each source that has an exempt one, which must not stand for those.

    `closed` gathers, by source, the first steps that have been searched without.
    """
    searches = {}
    for opened in paths:
        source, is_named = opened.source, guard.exemptions_for(*opened.gainers, opened.entered)
        may_be_exempt = is_named and not guard.spares_entirely(opened.path["source"])
        if opened.without and may_be_exempt and opened.first_step not in closed.setdefault(source, set()):
            closed[source].add(opened.first_step)
            searches[source] = partial(opened.without, closed[source])
    return (search() for search in searches.values())


def _unchecked_refusal(guard: Guard, unchecked: Unchecked) -> str | None:
    limits = guard.limits if unchecked.may_be_certain else _of_uncertain_paths(guard).limits
    if not limits or guard.spares_entirely(unchecked.subject):
        return None
    return guard.refusal(
        limits[0], f"the paths that {unchecked.subject} opens were not checked, since {unchecked.reason}"
    )


def _of_uncertain_paths(guard: Guard) -> Guard:
    """Return the guard with the one limit that counts uncertain paths too."""
    return Guard(no_new_administrators=guard.no_new_administrators, exemptions=guard.exemptions, name=guard.name)


def _path_refusal(guard: Guard, opened: OpenedPath, own_account: str) -> str | None:
    if opened.was_reached or opened.certainty is Certainty.UNCERTAIN or _is_exempt(guard, opened):
        return None
    guard = guard if opened.certainty > Certainty.LIKELY else _of_uncertain_paths(guard)
    guard = replace(guard, exemptions=_for_anybody(guard.exemptions_for(*opened.gainers)))
    sentence = path_sentence(opened.path)
    if _lets_an_outsider_in(guard, opened, own_account):
        return guard.refusal("trusted_accounts", sentence)
    if not (breach := _breach(guard, opened, own_account)):
        return None
    if breach.limit == "no_new_administrators" and breach.action:
        return guard.refusal(breach.limit, sentence)
    # The resources in another principal's policies are not this task's to show.
    detail = f"That allows {breach.action}" if breach.action else f"What that allows {breach.text}"
    return guard.refusal(breach.limit, f"{sentence}. {detail}")


def _is_exempt(guard: Guard, opened: OpenedPath) -> bool:
    """Tell whether an exemption allows a path's first new step, and so all that this leads to."""
    of_gainers = guard.exemptions_for(*opened.gainers)
    if any(one.spares_everything or _names_step(one, opened.new_step) for one in of_gainers):
        return True
    of_role = _for_anybody(guard.exemptions_for(opened.entered)) if opened.entered else ()
    if of_role and opened.entrance:
        trust = trust_change(NOBODY, None, opened.entrance)
        return not breaches(Guard(no_new_access=True, exemptions=of_role), trust, "")
    return any(one.spares_everything for one in of_role)


def _names_step(exemption: Exemption, step: NewStep | None) -> bool:
    """Tell whether an exemption has all of a step's actions, and spells out its target."""
    if step is None or step.target not in exemption.resources or exemption.principals or exemption.condition:
        return False
    allowed = [action_pattern(action) for action in exemption.actions or ["*"]]
    return all(any(pattern.matches(action.lower()) for pattern in allowed) for action in step.actions)


def _for_anybody(exemptions: Sequence[Exemption]) -> tuple[Exemption, ...]:
    return tuple(exemption._replace(subject="*") for exemption in exemptions)


def _lets_an_outsider_in(guard: Guard, opened: OpenedPath, own_account: str) -> bool:
    """Tell whether an untrusted caller reaches anything by a path, beyond what the guard's exemptions spare."""
    if not (opened.entrance and guard.trusted and admits_outsiders(opened.entrance, guard.trusted, own_account)):
        return False
    nothing_else = Guard(no_new_access=True, exemptions=guard.exemptions)
    return not guard.exemptions or bool(_breach(nothing_else, opened, own_account))


def _path_suggestions(
    guard: Guard, opened: OpenedPath, changes: Sequence[PolicyChange], own_account: str
) -> list[Exemption]:
    """Return the exemptions that the guard lacks to pass a path."""
    subject = opened.entered if opened.entered and opened.entrance else opened.gainers[-1]

    def passes(exemptions: list[Exemption]) -> bool:
        return not _path_refusal(guard.exempting(exemptions), opened, own_account)

    def from_narrow_to_wide() -> Iterator[list[Exemption]]:
        yield []
        if (step := opened.new_step) and step.target:
            yield [suggestion(subject, actions=step.actions, resources=(step.target,))]
        for trust in (one for one in changes if one.kind == "trust" and str(one.subject) == opened.entered):
            # Each is for one of the callers whom the plan lets in.
            yield from ([one] for one in suggestions(Guard(no_new_access=True), trust, own_account))
        yield from ([wider(suggestion(subject, actions=(actions,)))] for actions in ("iam:*", "*"))

    return first_that(passes, from_narrow_to_wide(), subject)


def _breach(guard: Guard, opened: OpenedPath, own_account: str) -> Breach | None:
    """Return a limit that the path's end breaks, unless its source had all of that already."""
    if not opened.path["administrator"]:
        guard = replace(guard, no_new_administrators=False)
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

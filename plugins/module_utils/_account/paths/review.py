"""The paths that one plan opens. This is the entry for a review, and `audit` is the one for a question.

A path is a chain of steps, each of which lets one principal act as another. The modules of this folder build on each
other: `catalogue` has the kinds of steps, `entering` and `raising` find them, `graph` chains them, and `opened`
compares two graphs.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ..._engine.context import TaskAws
from ..._engine.model.effect import Effects
from ..._engine.model.kinds import Address
from ..._engine.model.paths import OpenedPath, PathFindings, Unchecked
from ..._policy.explain.paths import path_rank
from ..._policy.language.statements import ALLOW_EVERYTHING
from ..._policy.model.budget import ExhaustedError
from ..._policy.model.change import Policies, PolicyChange
from ..._policy.solver.permits import Certainty
from ..kinds import GROUP, OIDC_PROVIDER
from ..listing import LISTED_KINDS
from ..reader import UnreadableError
from ..whole import WholeAccount
from ..whole_reader import read_whole_account, with_aws_policies
from .actor import Actor
from .graph import as_path, title_of
from .new_steps import NewStep, address_in, new_steps
from .opened import Opening, find_openings

_UNPLACED = "it was not judged as a principal of the account"


class _Comparison(NamedTuple):
    """The account before and after some plans, and what they open."""

    before: WholeAccount
    after: WholeAccount
    # By each principal that is on a path, or is a group of one who is.
    openings: Mapping[Address, Sequence[Opening]]


def find_paths(aws: TaskAws, changes: Sequence[PolicyChange], own: Effects, task: Effects) -> PathFindings:
    """Return the paths that a plan opens, together with the task's other plans. This is the engine's PathFinder."""
    if not any(effect.address.kind in (*LISTED_KINDS, OIDC_PROVIDER.name) for effect in own):
        # Only a template can change a principal without an effect on it, and that is then said in a caveat.
        changes = [change for change in changes if change.caveat]
    steps = list(new_steps(changes, own, lambda: aws.identity.account))
    if not steps:
        return PathFindings()
    try:
        comparison = _compare(aws, own, task)
    except (UnreadableError, ExhaustedError) as error:
        return PathFindings(unchecked=_unchecked(steps, str(error)))
    titles = {
        address: change.subject for change in changes if change.kind == "identity" and (address := address_in(change))
    }
    found = {id(one): one for step in steps if step.address for one in comparison.openings.get(step.address, ())}
    opened = sorted((_opened_path(opening, titles) for opening in found.values()), key=lambda one: path_rank(one.path))
    unplaced = _unchecked((step for step in steps if step.address is None), _UNPLACED)
    return PathFindings(tuple(opened), unplaced, _rested_on(found.values(), comparison, titles))


def _unchecked(steps: Iterable[NewStep], reason: str) -> tuple[Unchecked, ...]:
    return tuple(dict.fromkeys(Unchecked(step.subject, reason, step.may_be_certain) for step in steps))


def _compare(aws: TaskAws, own: Effects, task: Effects) -> _Comparison:
    """Compare the account with what the plans make of it. The plans of one task share that work."""
    before = read_whole_account(aws)
    # A provider's callers are new whenever it lets more of them in, and only then does its plan have a step.
    providers = tuple(effect.address.name for effect in own if effect.kind is OIDC_PROVIDER and effect.state)
    if not all(effect in task for effect in own):
        return _comparison(aws, before, (task, own), providers)
    key = _comparison, task, providers, aws.task.journal.calls_sent
    comparison: _Comparison = aws.task.shared.get(key, partial(_comparison, aws, before, (task,), providers))
    return comparison


def _comparison(
    aws: TaskAws, before: WholeAccount, plans: Iterable[Effects], providers: Collection[str]
) -> _Comparison:
    after = with_aws_policies(aws, before.after(effect for effects in plans for effect in effects))
    by_address: dict[Address, list[Opening]] = {}
    for opening in find_openings(before, after, providers):
        principals = [actor.principal for actor in opening.actors]
        groups = (GROUP.address(name) for principal in principals for name in principal.groups)
        for address in {*(principal.address for principal in principals), *groups}:
            by_address.setdefault(address, []).append(opening)
    return _Comparison(before, after, by_address)


def _opened_path(opening: Opening, titles: Mapping[Address, str]) -> OpenedPath:
    source, end = opening.source, opening.actors[-1]
    return OpenedPath(
        as_path(source, opening.steps, titles),
        # An administrator can give itself whatever it lacks.
        reaches=Policies({"the policy": ALLOW_EVERYTHING}) if end.is_administrator else end.policies,
        had=[actor.policies for actor in opening.reached_before],
        subjects=(title_of(source, titles), title_of(opening.opener, titles)),
        entrance=None if isinstance(source, Actor) else source.policy,
    )


def _rested_on(
    openings: Iterable[Opening], comparison: _Comparison, own: Collection[Address]
) -> tuple[PolicyChange, ...]:
    """Return the policies of the principals on the certain paths, apart from the plan's own."""
    certain = (one for one in openings if all(step.certainty > Certainty.UNCERTAIN for step in one.steps))
    addresses = {actor.principal.address for opening in certain for actor in opening.actors}
    before, after = comparison.before, comparison.after
    return tuple(
        PolicyChange(
            after.principals[address].title,
            "identity",
            before.policies_of(before.principals.get(address)),
            after.policies_of(after.principals[address]),
        )
        for address in sorted(addresses & after.principals.keys())
        if address not in own
    )

"""The paths that one plan opens. This is the entry for a review, and `audit` is the one for a question.

A path is a chain of steps, each of which lets one principal act as another. The modules of this folder build on each
other: `catalogue` has the kinds of steps, `entering` and `raising` find them, `graph` chains them, and `opened`
compares two graphs.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..._engine.context import TaskAws
from ..._engine.model.effect import Effects
from ..._engine.model.kinds import Address
from ..._engine.model.paths import OpenedPath, PathFindings, Unchecked
from ..._engine.render.discretion import Discretion
from ..._policy.explain.paths import path_rank
from ..._policy.language.statements import ALLOW_EVERYTHING
from ..._policy.model.budget import ExhaustedError
from ..._policy.model.change import Policies, PolicyChange
from ..._policy.solver.permits import Certainty
from ..._values.arns import last_segment
from ..kinds import GROUP, OIDC_PROVIDER, POLICY
from ..listing import LISTED_KINDS
from ..reader import UnreadableError
from ..whole import WholeAccount
from ..whole_reader import read_whole_account, with_aws_policies
from .actor import Actor
from .new_steps import NewStep, address_in, new_steps
from .opened import Opening, find_openings
from .titles import Titles

_UNPLACED = "it was not judged as a principal of the account"


class _Comparison(NamedTuple):
    """The account before and after some plans, and what they open."""

    before: WholeAccount
    after: WholeAccount
    # By each principal that is on a path, and by each group and managed policy of one who is.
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
    subjects = _subjects_by_address(changes)
    titles = Titles(subjects, Discretion(aws.task.journal).templates_of)
    addresses = dict.fromkeys(address for step in steps for address in step.addresses)
    found = {id(one): one for address in addresses for one in comparison.openings.get(address, ())}
    opened = sorted((_opened_path(opening, titles) for opening in found.values()), key=lambda one: path_rank(one.path))
    unplaced = _unchecked((step for step in steps if not step.addresses), _UNPLACED)
    return PathFindings(tuple(opened), unplaced, tuple(_rested_on(found.values(), comparison, subjects)))


def _subjects_by_address(changes: Iterable[PolicyChange]) -> dict[Address, str]:
    """Return what the verdict calls each principal. An instance profile, which has its role's policies, comes later."""
    subjects: dict[Address, str] = {}
    for change in changes:
        if change.kind == "identity" and (address := address_in(change)):
            subjects.setdefault(address, change.subject)
    return subjects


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
        for address in {address for actor in opening.actors for address in _made_of(actor)}:
            by_address.setdefault(address, []).append(opening)
    return _Comparison(before, after, by_address)


def _made_of(actor: Actor) -> Iterator[Address]:
    principal = actor.principal
    yield principal.address
    yield from map(GROUP.address, principal.groups)
    yield from (POLICY.address(last_segment(origin.name)) for label, origin in actor.policies.origins.items() if label)


def _opened_path(opening: Opening, titles: Titles) -> OpenedPath:
    source, end = opening.source, opening.actors[-1]
    path = titles.path(source, opening.steps)
    return OpenedPath(
        path,
        # An administrator can give itself whatever it lacks.
        reaches=Policies({"the policy": ALLOW_EVERYTHING}) if end.is_administrator else end.policies,
        had=[actor.policies for actor in opening.reached_before],
        subjects=(path["source"], titles.of(opening.opener)),
        entrance=None if isinstance(source, Actor) else source.policy,
    )


def _rested_on(
    openings: Iterable[Opening], comparison: _Comparison, own: Collection[Address]
) -> Iterator[PolicyChange]:
    """Yield the policies of all that is on the certain paths, apart from the plan's own principals as they are."""
    certain = (one for one in openings if all(step.certainty > Certainty.UNCERTAIN for step in one.steps))
    actors = dict.fromkeys(actor for opening in certain for actor in opening.actors)
    before, after = comparison.before, comparison.after
    for address in sorted({actor.principal.address for actor in actors} & after.principals.keys()):
        if address not in own:
            old, new = (account.policies_of(account.principals.get(address)) for account in (before, after))
            yield PolicyChange(after.principals[address].title, "identity", old, new)
    # These can have a group, a policy or a boundary that no principal on the path has yet.
    for actor in (actor for actor in actors if actor.edits):
        held = actor.policies.by_label()
        origins = {label: origin for label, origin in actor.policies.origins.items() if label and label in held}
        raised = replace(actor.policies, origins=origins)
        yield PolicyChange(f"{actor.principal.title} ({', '.join(sorted(actor.edits))})", "identity", raised, raised)

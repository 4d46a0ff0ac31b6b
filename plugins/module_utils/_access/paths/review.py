"""The paths that one plan opens. This is the entry for a review, and `audit` is the one for a question.

A path is a chain of steps, each of which lets one principal act as another. The modules of this folder build on each
other: `catalogue` has the kinds of steps, `entering` and `raising` find them, `graph` chains them, and `opened`
compares two graphs.
"""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..._account.relations import address_of
from ..._engine.context import TaskAws
from ..._engine.model.effect import Effect, Effects
from ..._engine.model.findings import NewStep, OpenedPath, PathFindings, Route, TaskEffects, Unchecked
from ..._engine.model.kinds import Address
from ..._engine.secrets.discretion import Discretion
from ..._kinds.iam import GROUP, OIDC_PROVIDER, ROLE
from ..._kinds.instance import INSTANCE
from ..._policy.explain.paths import path_rank
from ..._policy.guard.breaches import admits_outsiders
from ..._policy.language.document import Document
from ..._policy.language.statements import ALLOW_EVERYTHING, has_deny
from ..._policy.model.budget import ExhaustedError
from ..._policy.model.change import Policies, PolicyChange
from ..._policy.model.names import BOUNDARY, TRUST, Subject
from ..._policy.model.trusted import Trusted
from ..._values.unknown import has_unknown
from ..changes import Comparison
from ..entries import FUNCTION
from ..linked import Linked, linked_models, need_linked_roles
from ..loader import AccountInRun
from ..model import Model, UnreadableError
from ..providers import lets_more_in
from .actor import Actor
from .cast import Cast, generated_names_in
from .opened import GraphPair, Opening, Runner, Source
from .outsiders import Outsider
from .raising import MADE
from .step import Step
from .suspects import Suspect, suspects_in
from .titles import Titles
from .unfollowed import unfollowed_in

_UNPLACED = "it was not judged as a principal of the account"


class _Opened(NamedTuple):
    """The account before and after some plans, and what they open."""

    difference: GraphPair
    cast: Cast
    # By each principal that is on a path, and by each group and managed policy of one who is.
    openings: Mapping[Address, Sequence[Opening]]


def find_paths(
    aws: TaskAws, run: AccountInRun, comparison: Comparison, own: Sequence[Effect], task: TaskEffects, is_review: bool
) -> PathFindings:
    """Return the paths that a plan opens, together with the task's other plans."""
    suspects = list(suspects_in(comparison, aws.linked_accounts))
    placed = [suspect for suspect in suspects if suspect.address or suspect.runner]
    unplaced = _unchecked((suspect for suspect in suspects if suspect not in placed), _UNPLACED)
    gaps = PathFindings(unchecked=unplaced, unfollowed=tuple(unfollowed_in(comparison, aws.linked_accounts)))
    if not placed:
        return gaps
    need_linked_roles(aws)
    try:
        opened = _compare(aws, run, own, task, _new_providers(comparison))
        found = _openings_of(placed, opened)
    except (UnreadableError, ExhaustedError) as error:
        return gaps._replace(unchecked=_unchecked(suspects, str(error)))
    if unread := opened.difference.linked.unread:
        gaps = gaps._replace(unchecked=unplaced + _unchecked(placed, "; ".join(unread)))
    paths = _as_paths(found, opened, _titles(aws, comparison))
    certain = [one for one in found if one.certainty.is_certain]
    # A review also keeps the paths whose source had their end already. A run that is cut off may close that old way.
    kept = [one for one in certain if is_review or not (one.was_reached or one.depends_on_view)]
    passed = {entry: None for one in kept for actor in one.actors for entry in _entries_of(actor)}
    routes = dict.fromkeys(map(_route, kept))
    return gaps._replace(opened=paths, routes=tuple(routes), passed=tuple(passed))


def with_outside_callers(aws: TaskAws, comparison: Comparison, trusted: Trusted) -> Iterator[PolicyChange]:
    """Yield the comparison's changes. That of an existing role names the outsiders who may assume it."""
    model = comparison.after
    for address, changes in comparison.by_address.items():
        for change in changes:
            role = model.principal(address) if address.kind == ROLE.name and change.is_of_lasting_principal else None
            if role is None or change.before == change.after:
                yield change
                continue
            cast, titles = Cast(), _titles(aws, comparison)
            actor = cast.actor(model, role, change.after)
            untrusted = (
                one for one in cast.outsiders_of(actor) if admits_outsiders(one.policy, trusted, model.caller.account)
            )
            names = ("a caller whom it trusts" if titles.names_a_secret(one, actor) else one.title for one in untrusted)
            yield replace(change, open_to=tuple(dict.fromkeys(names)))


def _titles(aws: TaskAws, comparison: Comparison) -> Titles:
    subjects = {address: found.subject for address, found in comparison.before.found.items() if found.subject}
    return Titles(subjects, Discretion(aws.task.journal).templates_of)


def _unchecked(suspects: Iterable[Suspect], reason: str) -> tuple[Unchecked, ...]:
    may_be_certain: dict[Subject, bool] = {}
    for suspect in suspects:
        may_be_certain[suspect.subject] = may_be_certain.get(suspect.subject, False) or suspect.may_be_certain
    return tuple(Unchecked(str(subject), reason, one) for subject, one in may_be_certain.items())


def _new_providers(comparison: Comparison) -> tuple[str, ...]:
    providers = (address for address in comparison.by_address if address.kind == OIDC_PROVIDER.name)
    return tuple(address.name for address in providers if lets_more_in(*comparison.sides(address)))


def _compare(
    aws: TaskAws, run: AccountInRun, own: Sequence[Effect], task: TaskEffects, providers: tuple[str, ...]
) -> _Opened:
    """Compare the account with what the plans make of it. The plans of one task share that work."""
    if not task.include(own):
        return _opened_by([*task.listed, *own], run, providers, linked_models(aws))
    opened: _Opened = aws.task.shared.get(
        (_Opened, task, providers, run.version), lambda: _opened_by(task.listed, run, providers, linked_models(aws))
    )
    # Whoever asks needs the listing.
    run.in_aws.list_entries()
    return opened


def _opened_by(effects: Sequence[Effect], run: AccountInRun, providers: Collection[str], linked: Linked) -> _Opened:
    seen = [effect.outside or effect for effect in effects]
    before = run.model()
    after = before.after(Effects(seen))
    generated = generated_names_in(before, after)
    cast: Cast = run.cache.analyses.get((Cast, generated), partial(Cast, generated, before.caller.account))
    by_address: dict[Address, list[Opening]] = {}
    with cast.lock:
        cast.rulebook.start_analysis()
        difference = GraphPair(before, after, cast, providers, list(_roles_of_workloads(seen, after)), linked)
        for opening in difference.openings():
            for address in {address for actor in opening.actors if not actor.is_linked for address in _made_of(actor)}:
                by_address.setdefault(address, []).append(opening)
    return _Opened(difference, cast, by_address)


def _roles_of_workloads(effects: Iterable[Effect], model: Model) -> Iterator[Address]:
    """Yield the roles that these effects give to functions and instances."""
    for effect in effects:
        if effect.kind.name in (FUNCTION.name, INSTANCE.name) and effect.state:
            address = Address(effect.kind.name, effect.address.name, region=effect.address.region or model.region)
            with suppress(UnreadableError):
                if role := model.role_of(model.entry(address)):
                    yield role.address


def _openings_of(suspects: Sequence[Suspect], opened: _Opened) -> list[Opening]:
    """Return the new paths that these suspects are on."""
    addresses = (suspect.runner.role if suspect.runner else suspect.address for suspect in suspects)
    on_them = (opening for address in filter(None, addresses) for opening in opened.openings.get(address, ()))
    found = list({id(opening): opening for opening in on_them}.values())
    with opened.cast.lock:
        for subject, runner in ((suspect.subject, suspect.runner) for suspect in suspects if suspect.runner):
            # The verdict on a workload has all that its role holds itself.
            fewest = 2 if runner.subject == subject else 1
            found += (one for one in opened.difference.openings_of_runner(runner) if len(one.steps) >= fewest)
    return found


def _made_of(actor: Actor) -> Iterator[Address]:
    principal = actor.principal
    yield principal.address
    yield from map(GROUP.address, principal.groups)
    yield from (address_of(origin.name) for origin in actor.policies.origins.values())


def _as_paths(openings: Iterable[Opening], opened: _Opened, titles: Titles) -> tuple[OpenedPath, ...]:
    def without(opening: Opening, closed: Container[object]) -> PathFindings:
        try:
            with opened.cast.lock:
                others = list(opened.difference.openings_without(opening, closed))
            reasons = opened.difference.linked.unread
        except ExhaustedError as error:
            others, reasons = [], [str(error)]
        unchecked = (Unchecked(titles.of(opening.opener), reason, may_be_certain=True) for reason in reasons)
        return PathFindings(_as_paths(others, opened, titles), tuple(unchecked))

    paths = (path._replace(without=partial(without, one)) for one, path in _one_for_each_action(openings, titles))
    return tuple(sorted(paths, key=lambda one: path_rank(one.path)))


def _one_for_each_action(openings: Iterable[Opening], titles: Titles) -> Iterator[tuple[Opening, OpenedPath]]:
    """Yield the certain paths. Of a source's uncertain ones that start by the same actions, one stands for all."""
    uncertain: dict[object, list[Opening]] = {}
    for opening in openings:
        if step := next((step for step in opening.steps if not step.certainty.is_certain), None):
            uncertain.setdefault((opening.source, opening.certainty, step.actions), []).append(opening)
        else:
            yield opening, _opened_path(opening, titles)
    for first, *others in uncertain.values():
        opened = _opened_path(first, titles)
        yield first, opened._replace(path={**opened.path, "other_ends": len(others)}) if others else opened


def _opened_path(opening: Opening, titles: Titles) -> OpenedPath:
    source, end = opening.source, opening.actors[-1]
    path = titles.path(source, opening.steps)
    gainers = [path["source"], *([] if opening.is_let_in else [titles.of(opening.opener)])]
    return OpenedPath(
        path,
        opening.certainty,
        # An administrator can give itself whatever it lacks.
        reaches=Policies.unnamed([ALLOW_EVERYTHING]) if end.is_administrator else end.policies,
        had=[actor.policies for actor in opening.had],
        gainers=(*gainers, *(titles.of_group(name, opening.opener) for name in _group_behind(opening))),
        new_step=opening.new_step and _as_exemptions_name(opening.new_step),
        entered=titles.of(opening.opener) if opening.is_let_in else "",
        entrance=_entrance(source),
        source=id(opening.start),
        first_step=opening.first_step,
        was_reached=opening.was_reached,
        starts_as_judged=not isinstance(source, Actor),
    )


def _entrance(source: Source) -> Document | None:
    """Return the policy through which a source from outside comes in."""
    if isinstance(source, Outsider):
        return source.policy
    return source.entrance if isinstance(source, Runner) else None


def _group_behind(opening: Opening) -> list[str]:
    """Name the group, if there is one, from which the opener has all that allows its new step."""
    if opening.new_step:
        refs = [rule.source for move in opening.new_step.moves for rule in move.permit.allows]
    else:
        refs = [opening.opener.administrator_policy]
    groups = {ref.group for ref in refs if ref and ref not in (BOUNDARY, TRUST)}
    if len(groups) != 1 or not all(groups):
        return []
    # To lift one's own Deny or boundary is no gain through a group.
    old, new = (opening.earlier_opener or opening.opener).policies, opening.opener.policies
    denies = {ref: one for ref, one in old.documents.items() if ref.group not in groups and has_deny(one)}
    is_as_limited = all(new.documents.get(ref) == one for ref, one in denies.items())
    return list(groups) if is_as_limited and old.boundary in (None, new.boundary) else []


def _as_exemptions_name(step: Step) -> NewStep:
    is_known = MADE not in step.target.edits and not has_unknown(step.target.arn)
    return NewStep(step.actions, step.target.arn if is_known else "")


def _route(opening: Opening) -> Route:
    first, last = opening.actors[0], opening.actors[-1]
    return Route(first.address, not isinstance(opening.source, Actor), last.address, last.is_administrator)


def _entries_of(actor: Actor) -> Iterator[tuple[Address, str]]:
    """Yield its principal, and the groups and policies that edits on the path may have given it."""
    yield actor.address, actor.principal.name
    if actor.edits:
        groups = {GROUP.address(name): name for name in actor.principal.groups}
        policies = {address_of(origin.name): origin.name for origin in actor.policies.origins.values()}
        yield from ((one._replace(account=actor.address.account), name) for one, name in {**groups, **policies}.items())

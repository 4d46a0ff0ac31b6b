"""The paths that a change opens: those with a step that more requests can take than before.

Whatever other paths its source has, a path is new from its first new step on. So the search finds the new steps, goes
backwards to all who lead to one, and then forwards from each of those.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

from ..._account.conventions import issuer_of
from ..._account.principal import Principal
from ..._engine.model.effect import Found
from ..._engine.model.kinds import Address
from ..._engine.secrets.conditions import without_shared_secrets
from ..._policy.compare import judge
from ..._policy.language.document import Document
from ..._policy.language.statements import principals
from ..._policy.model.change import NOBODY, trust_change
from ..._policy.model.names import Subject
from ..._policy.solver.permits import SUREST_FIRST, Certainty, Permit
from ..._values.arns import account_of
from ..callers import PRINCIPAL_TAG, tag_of
from ..found import AsFound
from ..linked import NO_LINKS, Linked
from ..model import Model
from .accounts import Account, Entrance, LinkedAccounts
from .actor import Actor
from .cast import Cast
from .catalogue import ASSUME_ROLE
from .entering import Targets
from .graph import Graph, ends_that_count, is_own_administrator
from .outsiders import Outsider
from .step import Move, Step, Steps


@dataclass(frozen=True, eq=False)
class Runner:
    """Something that comes to run as a role: an instance, a stack's resource, or a service that the role now trusts."""

    subject: Subject
    role: Address
    # The role that it ran as before.
    old_role: Address | None = None
    # Of a service, the part of the role's trust that lets it in.
    entrance: Document | None = None


Source: TypeAlias = Actor | Outsider | Runner


class FirstStep(NamedTuple):
    """What tells a path's first new step from the others of its source."""

    # The keys of who takes it, unless that is an outsider or a runner, and of its target.
    taker: object
    target: object
    actions: tuple[str, ...] = ()


class _Start(NamedTuple):
    """Where the search for one source's new paths starts."""

    source: Source
    # The actors that it could act as directly before.
    entered: Sequence[Actor]
    # Those that it comes to by no new step, and those that newly let it in.
    old: Mapping[Actor, Steps]
    new: Mapping[Actor, Steps]


class Opening(NamedTuple):
    """A path that is new. It has no steps if its source has itself become an administrator."""

    source: Source
    steps: Steps
    # The principal that takes its first new step or, if that comes from outside, the role that lets it in.
    opener: Actor
    # As they were, all that its source could act as without any condition, and all that it passes before that step.
    had: Sequence[Actor]
    # Whether its source reached its end without any condition before.
    was_reached: bool = False
    # The first new step, if the opener takes it.
    new_step: Step | None = None
    # Whether the opener is a role that did not let the source in before.
    is_let_in: bool = False
    # The opener as it was.
    earlier_opener: Actor | None = None
    # Whether a search from another of its accounts might leave it out, since other paths say as much.
    depends_on_view: bool = False
    start: _Start | None = None

    @property
    def first_step(self) -> FirstStep:
        if self.new_step is None:
            return FirstStep(None, self.opener.key)
        return FirstStep(self.opener.key, self.new_step.target.key, self.new_step.actions)

    @property
    def certainty(self) -> Certainty:
        return min((step.certainty for step in self.steps), default=Certainty.UNCONDITIONAL)

    @property
    def actors(self) -> list[Actor]:
        """The principals on it, in order."""
        own = [self.source] if isinstance(self.source, Actor) else []
        return [*own, *(step.target for step in self.steps)]


def is_service_role(role: Principal) -> bool:
    """Tell whether it has a trust policy that names no principal but AWS's services."""
    return role.trust is not None and not any(principals(role.trust, kind) for kind in ("AWS", "Federated"))


def _tests_a_new_tag(step: Step, old: Principal, new: Principal) -> bool:
    """Tell whether a step depends on a tag of its caller that has changed, although a session may have any value."""
    parts = (part for move in step.moves for clause in move.permit.open_clauses for part in clause.parts_read)
    return any(tag_of(old, part) != tag_of(new, part) for part in parts if part.startswith(PRINCIPAL_TAG))


class GraphPair:
    """The graphs of an account before and after a change.

    `new_providers` are the issuers of the OIDC providers that let more callers in. `moved` are the roles that some
    function or instance newly runs as.
    """

    def __init__(
        self,
        before: Model,
        after: Model,
        cast: Cast,
        new_providers: Collection[str] = (),
        moved: Collection[Address] = (),
        linked: Linked = NO_LINKS,
    ) -> None:
        # The change leaves these alone, so both graphs share them.
        self.linked = LinkedAccounts(cast, linked)
        self._cast, self._new_providers, self._moved = cast, new_providers, moved
        # Whoever may pass any role can pass a new service role as soon as it exists. That is no news, and its own
        # verdict has all that it holds. So the old graph has it too, without its policies.
        made = (after.principals[address] for address in after.principals.keys() - before.principals.keys())
        self._service_roles = {
            role.address: Found(role._replace(inline={}, attached=(), boundary="", unread=()))
            for role in made
            if is_service_role(role)
        }
        with_them = AsFound(before, self._service_roles) if self._service_roles else before
        self._old = Graph(Account(with_them, cast), self.linked, cast, dead_ends=self._service_roles)
        self._new = Graph(Account(after, cast), self.linked, cast)

    def openings(self) -> Iterator[Opening]:
        """Yield the new paths of roles and users, and of outsiders."""
        for address, actor in self._new.home.actors.items():
            earlier = self._old.home.actors.get(address)
            if actor is not earlier and actor.is_administrator and not (earlier and earlier.is_administrator):
                yield Opening(actor, (), actor, [earlier] if earlier else [], earlier_opener=earlier)
            elif actor in self._upstream:
                yield from self._openings_of(_Start(actor, [earlier] if earlier else [], {actor: ()}, {}))
        for actor in (actor for actor in self._upstream if actor.is_linked and not actor.edits):
            yield from self._openings_of(_Start(actor, [actor], {actor: ()}, {}))
        for entrances in self._new.entrances(self._upstream).values():
            yield from self._openings_from_outside(entrances)

    def openings_of_runner(self, runner: Runner) -> Iterator[Opening]:
        """Yield the paths by which something reaches its new role, and all that this leads to."""
        role, earlier = (
            self._new.home.actors.get(runner.role),
            runner.old_role and self._old.home.actors.get(runner.old_role),
        )
        if role:
            step = Step.of(role, [Move(ASSUME_ROLE, Permit(Certainty.UNCONDITIONAL, ()))])
            yield from self._openings_of(_Start(runner, [earlier] if earlier else [], {}, {role: (step,)}))

    def openings_without(self, opening: Opening, closed: Container[object]) -> Iterator[Opening]:
        """Yield the new paths that the same source would have without these steps. One path can stand for those."""
        return self._openings_of(opening.start, closed) if opening.start else iter(())

    @cached_property
    def _changed(self) -> dict[Actor, None]:
        old = {actor for actor in self._old.home.all_actors if actor.address not in self._service_roles}
        return dict.fromkeys(one for one in self._new.home.all_actors if one not in old)

    @cached_property
    def _new_steps(self) -> dict[Actor, list[Step]]:
        """The steps that more requests can take than before, by who takes them."""
        changed = {*self._changed, *filter(None, map(self._new.home.actors.get, self._moved))}
        targets, found = Targets(changed), {}
        for actor in {**self._changed, **dict.fromkeys(self._new.able_to_step_into(changed, targets))}:
            steps = list(self._new.steps_from(actor, Certainty.UNCERTAIN, None if actor in self._changed else targets))
            if uncovered := steps and self._not_covered(actor, steps):
                found[actor] = uncovered
        return found

    @cached_property
    def _upstream(self) -> Mapping[Actor, Steps]:
        """All who take a new step, or lead to somebody who does."""
        return self._new.paths_to(self._new_steps, Certainty.UNCERTAIN)

    @cached_property
    def _upstream_targets(self) -> Targets:
        return Targets(self._upstream)

    @cached_property
    def _old_by_key(self) -> dict[object, Actor]:
        return {actor.key: actor for actor in self._old.home.all_actors}

    @cached_property
    def _old_entrances(self) -> dict[object, list[Entrance]]:
        return self._old.entrances(self._upstream)

    def _as_it_was(self, actor: Actor) -> Actor | None:
        return actor if actor.is_linked else self._old_by_key.get(actor.key)

    def _not_covered(self, actor: Actor, steps: Sequence[Step]) -> list[Step]:
        earlier = self._as_it_was(actor) if actor in self._changed else actor
        if earlier is None:
            return list(steps)
        if earlier.is_administrator:
            return []
        targets = Targets(filter(None, {self._as_it_was(step.target) for step in steps}))
        old_steps: dict[object, list[Step]] = {}
        for step in self._old.steps_from(earlier, Certainty.UNCERTAIN, targets):
            old_steps.setdefault(step.target.key, []).append(step)

        def is_covered(step: Step) -> bool:
            namesakes = (
                () if _tests_a_new_tag(step, earlier.principal, actor.principal) else old_steps.get(step.target.key, ())
            )
            return any(old.covers(step) and not self._is_stronger(step.target, old.target) for old in namesakes)

        return [step for step in steps if not is_covered(step)]

    def _is_stronger(self, target: Actor, earlier: Actor) -> bool:
        """Tell whether a step's target has gained something that the verdict on the target itself does not settle."""
        if target is earlier or earlier.is_administrator or target.address in self._service_roles:
            return False
        return target.is_administrator or (
            bool(target.edits) and self._cast.rulebook.allows_more(target.rules, earlier.rules)
        )

    def _openings_from_outside(self, entrances: Sequence[Entrance]) -> Iterator[Opening]:
        outsider, first = entrances[0]
        is_new = issuer_of(outsider.principal).lower() in self._new_providers and not first.target.is_linked
        if not (
            is_new or any(step.target in self._changed or step.target in self._upstream for _one, step in entrances)
        ):
            return
        entered = {} if is_new else {role.key: role for role in self._entered_before(entrances)}
        old_starts: dict[Actor, Steps] = {}
        new_starts: dict[Actor, Steps] = {}
        for _outsider, step in entrances:
            earlier = entered.get(step.target.key)
            is_old = earlier is not None and not self._is_stronger(step.target, earlier)
            (old_starts if is_old else new_starts)[step.target] = (step,)
        yield from self._openings_of(_Start(outsider, list(entered.values()), old_starts, new_starts))

    def _entered_before(self, entrances: Sequence[Entrance]) -> list[Actor]:
        """Return the roles that an outsider could enter in the old account. A wider trust there may have covered it."""
        principal, limits = entrances[0][0].key
        covering = {(principal, limits), (principal, ""), (account_of(principal), ""), ("*", "")}
        roles = [step.target for key in sorted(covering) for _outsider, step in self._old_entrances.get(key, ())]
        entered = set(roles)
        for outsider, step in entrances:
            role = self._old.home.actors.get(step.target.address)
            if role and role not in entered and role.policies.trust:
                change = trust_change(NOBODY, without_shared_secrets(role.policies.trust), outsider.policy)
                if judge(change)["verdict"] in ("same", "narrower"):
                    roles.append(role)
        return roles

    def _openings_of(self, start: _Start, closed: Container[object] = ()) -> Iterator[Opening]:
        """Yield a source's new paths, surest first. One to an administrator stands for all others that are no surer."""
        source = start.source
        had = list(self._old.paths_from(dict.fromkeys(start.entered, ()), Certainty.UNCONDITIONAL))
        # The accounts in which it could become an administrator without any condition.
        ruled = {actor.account for actor in had if actor.is_administrator}
        reported = {source.key} if isinstance(source, Actor) else set()
        for at_least in SUREST_FIRST:
            paths = self._new.paths_from(self._heads(start, ruled, closed, at_least), at_least, source=source)
            administrators = list(filter(is_own_administrator, paths))
            for end in administrators[:1] or ends_that_count(paths):
                if end.key not in reported:
                    reported.add(end.key)
                    yield self._opening(start, paths[end], had, ruled)
            if administrators:
                return

    def _heads(
        self, start: _Start, ruled: Container[str], closed: Container[object], at_least: Certainty
    ) -> dict[Actor, Steps]:
        """Return a source's shortest paths that end with their first new step."""
        heads = {role: steps for role, steps in start.new.items() if FirstStep(None, role.key) not in closed}
        own: dict[Actor, Steps] = {start.source: ()} if isinstance(start.source, Actor) else {}
        rules_all = all(account in ruled for account in (self._new.home.id, *self.linked.ids))
        for actor, steps in (own if rules_all else self._leading_on(start.old, at_least)).items():
            for step in self._new_steps.get(actor, ()):
                # Where it rules, it gains nothing by what others are given, or by a new role.
                is_news = step.target.account not in ruled or (actor in own and self._as_it_was(step.target))
                if (
                    is_news
                    and step.certainty >= at_least
                    and FirstStep(actor.key, step.target.key, step.actions) not in closed
                ):
                    heads.setdefault(step.target, (*steps, step))
        return heads

    def _opening(self, start: _Start, steps: Steps, had: Sequence[Actor], ruled: Collection[str]) -> Opening:
        source, end = start.source, steps[-1].target
        passed, new_step = self._up_to_first_new_step(source, steps, start.new)
        opener = passed[-1] if passed else steps[0].target
        is_known = not (end.edits or end.is_administrator) and any(actor.key == end.key for actor in had)
        is_linked_account = isinstance(source, Outsider) and source.account in self.linked.ids
        crosses = any(actor.is_linked for actor in (*passed, *(step.target for step in steps)))
        return Opening(
            source,
            steps,
            opener,
            # What it could do in one account does not make up for anything in another.
            had=[one for one in (*map(self._as_it_was, passed), *had) if one and one.account == end.account],
            was_reached=end.account in ruled or is_known,
            new_step=new_step,
            is_let_in=not passed and all(actor.key != opener.key for actor in start.entered),
            earlier_opener=self._as_it_was(opener),
            depends_on_view=crosses and (bool(ruled) or is_linked_account),
            start=start,
        )

    def _up_to_first_new_step(
        self, source: Source, steps: Steps, new_starts: Container[Actor]
    ) -> tuple[list[Actor], Step | None]:
        """Return the actors that a path passes, up to the one that takes its first new step, and that step."""
        passed = [source] if isinstance(source, Actor) else []
        for step in steps:
            if not passed and step.target in new_starts:
                break
            if passed and step in self._new_steps.get(passed[-1], ()):
                return passed, step
            passed.append(step.target)
        return passed, None

    def _leading_on(self, starts: Mapping[Actor, Steps], at_least: Certainty) -> dict[Actor, Steps]:
        """Return the shortest paths from the starts to all who lead on to a new step."""
        paths = {actor: steps for actor, steps in starts.items() if actor in self._upstream}
        unvisited = deque(paths)
        while unvisited:
            actor = unvisited.popleft()
            for step in self._new.steps_from(actor, at_least, self._upstream_targets, skipping=paths):
                if step.target in self._upstream and step not in self._new_steps.get(actor, ()):
                    paths[step.target] = (*paths[actor], step)
                    unvisited.append(step.target)
        return paths

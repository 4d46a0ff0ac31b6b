"""The paths that a change opens: those by which somebody reaches a principal that it did not reach before.

A path also counts as new if it is surer than it was, as when a condition is lifted. The search runs backwards from the
principals that have changed, to find who can be affected, and then forwards from each of those in both accounts.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..._engine.review.digests import without_shared_secrets
from ..._policy.compare import judge
from ..._policy.solver.permits import SUREST_FIRST, Certainty
from ..access import trust_change
from ..conventions import issuer_of
from ..kinds import ROLE
from ..principal import Principal
from ..whole import WholeAccount
from .actor import Actor
from .cast import Cast
from .graph import Graph
from .new_steps import trusts_only_services
from .outsiders import Outsider
from .step import Step, Steps

_Starts = Mapping[Actor, Steps]


class Opening(NamedTuple):
    """A path that is new. It has no steps if its source has itself become an administrator."""

    source: Actor | Outsider
    steps: Steps
    # All that the source reached before, as surely as this.
    reached_before: Sequence[Actor]

    @property
    def actors(self) -> list[Actor]:
        """The principals on it, in order."""
        own = [self.source] if isinstance(self.source, Actor) else []
        return [*own, *(step.target for step in self.steps)]

    @property
    def opener(self) -> Actor:
        """The principal that takes its first new step or, if an outsider does, the role that lets that in."""
        old = {actor.key for actor in self.reached_before}
        opener, *others = self.actors
        for actor in others if opener.key in old else ():
            if actor.key not in old:
                break
            opener = actor
        return opener


def find_openings(before: WholeAccount, after: WholeAccount, new_providers: Collection[str] = ()) -> list[Opening]:
    """Return the paths that the second account has and the first lacks.

    `new_providers` are the issuers of the OIDC providers whose callers could not enter the first.
    """
    cast = Cast(before, after)
    old, new = Graph(_with_new_service_roles(before, after), cast), Graph(after, cast)
    unchanged = set(old.all_actors)
    changed = [actor for actor in new.all_actors if actor not in unchanged]
    # What can be made of a principal also depends on its groups, and on the policies that it could be given.
    editors = [actor for actor in new.all_actors if actor.edits]
    affected = new.paths_to([*changed, *editors], Certainty.UNCERTAIN)
    openings: list[Opening] = []
    for address, actor in new.actors.items():
        if actor in affected:
            earlier = old.actors.get(address)
            openings += _openings_of(actor, {earlier: ()} if earlier else {}, {actor: ()}, old, new)
    for entrances in new.entrances.values():
        outsider = entrances[0][0]
        is_new = issuer_of(outsider.principal).lower() in new_providers
        if is_new or any(step.target in affected for _outsider, step in entrances):
            starts = {step.target: (step,) for _outsider, step in entrances}
            openings += _openings_of(outsider, {} if is_new else _entered_before(entrances, old), starts, old, new)
    return openings


def _with_new_service_roles(before: WholeAccount, after: WholeAccount) -> WholeAccount:
    """Add the new roles that only a service can assume, without their policies.

    Whoever may pass any role could pass these as soon as they exist. That is no news, and their own verdict has all
    that they hold. So only a new permission to pass one opens a path to it.
    """

    def is_new_service_role(role: Principal) -> bool:
        is_new = role.kind is ROLE and role.address not in before.principals
        return is_new and trusts_only_services(role.trust)

    added = filter(is_new_service_role, after.principals.values())
    empty = {role.address: role._replace(inline={}, attached=(), boundary="") for role in added}
    return replace(before, principals={**before.principals, **empty})


def _entered_before(entrances: Sequence[tuple[Outsider, Step]], old: Graph) -> _Starts:
    """Return the roles that an outsider could enter in the old account. A wider trust there may have covered it."""
    roles = [step.target for _outsider, step in old.entrances.get(entrances[0][0].key, ())]
    for outsider, step in entrances:
        role = old.actors.get(step.target.principal.address)
        if role and role not in roles and role.policies.trust:
            change = trust_change("", without_shared_secrets(role.policies.trust), outsider.policy)
            if judge(change)["verdict"] in ("same", "narrower"):
                roles.append(role)
    return dict.fromkeys(roles, ())


def _openings_of(
    source: Actor | Outsider, old_starts: _Starts, new_starts: _Starts, old: Graph, new: Graph
) -> Iterator[Opening]:
    """Yield the source's new paths, surest first. One to an administrator stands for all others that are no surer."""
    reported = {source.key}
    for at_least in SUREST_FIRST:
        reached = list(old.paths_from(old_starts, at_least))
        if any(actor.is_administrator for actor in reached):
            return
        paths = new.paths_from(new_starts, at_least)
        if administrator := next((actor for actor in paths if actor.is_administrator), None):
            yield Opening(source, paths[administrator], reached)
            return
        known = reported | {actor.key for actor in reached}
        for actor in (actor for actor in paths if actor.key not in known):
            reported.add(actor.key)
            yield Opening(source, paths[actor], reached)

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
from ..._values.arns import account_of
from ..access import trust_change
from ..conventions import issuer_of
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


class _Graphs(NamedTuple):
    old: Graph
    new: Graph
    # Those among the new service roles, by key.
    new_administrators: Mapping[object, Actor]


def find_openings(before: WholeAccount, after: WholeAccount, new_providers: Collection[str] = ()) -> list[Opening]:
    """Return the paths that the second account has and the first lacks.

    `new_providers` are the issuers of the OIDC providers whose callers could not enter the first.
    """
    cast, service_roles = Cast(before, after), _new_service_roles(before, after)
    # Whoever may pass any role can pass these as soon as they exist. That is no news, and their own verdicts have all
    # that they hold. So the old account has them too, without their policies.
    empty = {role.address: role._replace(inline={}, attached=(), boundary="") for role in service_roles}
    old, new = Graph(replace(before, principals={**before.principals, **empty}), cast), Graph(after, cast)
    added = (new.actors[role.address] for role in service_roles)
    graphs = _Graphs(old, new, {actor.key: actor for actor in added if actor.is_administrator})
    unchanged = set(old.all_actors)
    # What can be made of a principal also depends on groups and policies that it does not hold yet.
    changed = [actor for actor in new.all_actors if actor.edits or actor not in unchanged]
    affected = new.paths_to(changed, Certainty.UNCERTAIN)
    openings: list[Opening] = []
    for address, actor in new.actors.items():
        if actor in affected:
            earlier = old.actors.get(address)
            openings += _openings_of(actor, {earlier: ()} if earlier else {}, {actor: ()}, graphs)
    for entrances in new.entrances.values():
        outsider = entrances[0][0]
        is_new = issuer_of(outsider.principal).lower() in new_providers
        if is_new or any(step.target in affected for _outsider, step in entrances):
            starts = {step.target: (step,) for _outsider, step in entrances}
            openings += _openings_of(outsider, {} if is_new else _entered_before(entrances, old), starts, graphs)
    return openings


def _new_service_roles(before: WholeAccount, after: WholeAccount) -> list[Principal]:
    """Return the new roles that only a service can assume."""
    new = (after.principals[address] for address in after.principals.keys() - before.principals.keys())
    return [principal for principal in new if trusts_only_services(principal.trust)]


def _entered_before(entrances: Sequence[tuple[Outsider, Step]], old: Graph) -> _Starts:
    """Return the roles that an outsider could enter in the old account. A wider trust there may have covered it."""
    principal, limits = entrances[0][0].key
    covering = {(principal, limits), (principal, ""), (account_of(principal), ""), ("*", "")}
    roles = [step.target for key in sorted(covering) for _outsider, step in old.entrances.get(key, ())]
    for outsider, step in entrances:
        role = old.actors.get(step.target.principal.address)
        if role and role not in roles and role.policies.trust:
            change = trust_change("", without_shared_secrets(role.policies.trust), outsider.policy)
            if judge(change)["verdict"] in ("same", "narrower"):
                roles.append(role)
    return dict.fromkeys(roles, ())


def _openings_of(
    source: Actor | Outsider, old_starts: _Starts, new_starts: _Starts, graphs: _Graphs
) -> Iterator[Opening]:
    """Yield the source's new paths, surest first. One to an administrator stands for all others that are no surer."""
    reported: set[object] = {source.key}
    for at_least in SUREST_FIRST:
        reached = list(graphs.old.paths_from(old_starts, at_least))
        if any(actor.is_administrator for actor in reached):
            return
        known = reported | {actor.key for actor in reached}
        passable = {graphs.new_administrators[key] for key in known & graphs.new_administrators.keys()}
        paths = graphs.new.paths_from(new_starts, at_least, avoiding=passable)
        if administrator := next((actor for actor in paths if actor.is_administrator), None):
            yield Opening(source, paths[administrator], reached)
            return
        for actor in (actor for actor in paths if actor.key not in known):
            reported.add(actor.key)
            yield Opening(source, paths[actor], reached)

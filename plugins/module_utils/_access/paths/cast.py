"""The actors on paths. A principal that a change leaves alone is the same actor before and after it."""

from __future__ import annotations

import threading

from ..._account.principal import Principal
from ..._engine.model.kinds import Address
from ..._policy.model.change import Policies
from ..._policy.model.doubt import with_stand_in_for_unread
from ..._policy.model.names import TRUST
from ..._values.arns import account_of
from ..model import Model
from .actor import Actor
from .catalogue import ENTRY_ACTIONS
from .entering import Entrant
from .outsiders import Outsider, outsiders_in
from .rulebook import Rulebook, generated_names


def generated_names_in(*models: Model) -> frozenset[str]:
    principals = (principal.name for model in models for principal in model.principals.values())
    return generated_names([*principals, *(policy.arn for model in models for policy in model.own_policies)])


class Cast:
    """Makes actors, and keeps what has been worked out about each. The loop items of a task share one."""

    def __init__(self, generated: frozenset[str] = frozenset(), home: str = "") -> None:
        """`home` is the task's own account, if there may be others."""
        self._home = home
        self.rulebook = Rulebook(generated)
        # Hold this during an analysis.
        self.lock = threading.Lock()
        self._actors: dict[object, list[Actor]] = {}
        # For each principal, its actors with the entries that they were made from.
        self._as_they_are: dict[tuple[str, Address], list[tuple[list[object], Actor]]] = {}
        self._entrants: dict[Actor, Entrant] = {}
        self._outsiders: dict[Actor, list[Outsider]] = {}

    def as_it_is(self, model: Model, address: Address) -> Actor:
        """Return the actor for one of the model's principals. This is quick for one that has been seen before."""
        principal = model.principals[address]
        holders = [principal, *model.groups_of(principal)] if principal.groups else [principal]
        entries = [*holders, *(model.policy(arn) for one in holders for arn in (*one.attached, one.boundary) if arn)]
        versions = self._as_they_are.setdefault((model.caller.account, address), [])
        for earlier, actor in reversed(versions):
            if earlier == entries:
                return actor
        versions.append((list(entries), self.actor(model, principal)))
        return versions[-1][1]

    def actor(
        self, model: Model, principal: Principal, policies: Policies | None = None, edits: frozenset[str] = frozenset()
    ) -> Actor:
        """Return the actor for a principal, with the policies that it has in the model unless others are given."""
        policies = with_stand_in_for_unread(policies or model.policies_of(principal))
        namesakes = self._actors.setdefault((model.caller.account, principal.address, edits), [])
        for actor in namesakes:
            if (actor.principal, actor.policies) == (principal, policies):
                return actor
        is_linked = self._home not in ("", model.caller.account)
        namesakes.append(Actor(principal, model.arn_of(principal), policies, self.rulebook, edits, is_linked))
        return namesakes[-1]

    def entrant(self, actor: Actor) -> Entrant:
        if actor not in self._entrants:
            self._entrants[actor] = Entrant(actor)
        return self._entrants[actor]

    def outsiders_of(self, role: Actor) -> list[Outsider]:
        """Return whom a role's trust lets in from outside its account."""
        if role not in self._outsiders:
            trust, account = role.policies.trust or {}, account_of(role.arn)
            found = outsiders_in(trust, TRUST, ENTRY_ACTIONS, role.as_target, account, self.rulebook) if trust else ()
            self._outsiders[role] = list(found)
        return self._outsiders[role]

"""The actors of one analysis. A principal that a change leaves alone is the same actor before and after it."""

from __future__ import annotations

from ..._policy.model.change import Policies
from ..principal import Principal
from ..whole import WholeAccount
from .actor import Actor
from .entering import Entrant
from .rulebook import Rulebook


class Cast:
    """Makes the actors of these accounts, and keeps what has been worked out about each."""

    def __init__(self, *accounts: WholeAccount) -> None:
        principals = (principal.name for account in accounts for principal in account.principals.values())
        policies = (policy.arn for account in accounts for policy in account.policies.values())
        self.rulebook = Rulebook([*principals, *policies])
        self._actors: dict[object, list[Actor]] = {}
        self._entrants: dict[Actor, Entrant] = {}

    def actor(
        self,
        account: WholeAccount,
        principal: Principal,
        policies: Policies | None = None,
        edits: frozenset[str] = frozenset(),
    ) -> Actor:
        """Return the actor for a principal, with the policies that it has in the account unless others are given."""
        policies = policies or account.policies_of(principal)
        namesakes = self._actors.setdefault((principal.address, edits), [])
        for actor in namesakes:
            if (actor.principal, actor.policies) == (principal, policies):
                return actor
        namesakes.append(Actor(principal, account.arn_of(principal), policies, self.rulebook, edits))
        return namesakes[-1]

    def entrant(self, actor: Actor) -> Entrant:
        if actor not in self._entrants:
            self._entrants[actor] = Entrant(actor)
        return self._entrants[actor]

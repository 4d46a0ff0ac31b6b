"""The accounts that paths run through, each with its actors and the steps that stay within it."""

from __future__ import annotations

from collections import deque
from functools import cached_property

from ..._account.conventions import SERVICE_LINKED_PATH
from ..._kinds.iam import GROUP
from ..._policy.solver.permits import Certainty
from ..linked import NO_LINKS, Linked
from ..model import Model, UnreadableError
from .actor import Actor
from .cast import Cast
from .catalogue import EDIT_ACTIONS
from .entering import Targets
from .outsiders import Outsider
from .raising import raising_steps
from .step import Move, Step

Entrance = tuple[Outsider, Step]


class Account:
    """An administrator can come to do anything, so its own steps count only where paths go `through_administrators`."""

    def __init__(self, model: Model, cast: Cast, through_administrators: bool = False) -> None:
        self.model, self.id = model, model.caller.account
        self._cast, self._through_administrators = cast, through_administrators
        # Only AWS acts as a service-linked role.
        own = {
            address: one for address, one in model.principals.items() if not one.path.startswith(SERVICE_LINKED_PATH)
        }
        model.prefetch_policies(own.values())
        # The roles and users as they are.
        self.actors = {address: cast.as_it_is(model, address) for address in sorted(own) if address.kind != GROUP.name}
        self._raising_steps: dict[Actor, list[Step]] = {}

    @cached_property
    def targets(self) -> Targets:
        return Targets(self.actors.values())

    @cached_property
    def all_actors(self) -> list[Actor]:
        """The roles and users, and all that their edits can make of principals."""
        found = dict.fromkeys(self.actors.values())
        unvisited = deque(found)
        while unvisited:
            for step in self.raising_steps_of(unvisited.popleft()):
                if step.target not in found:
                    found[step.target] = None
                    unvisited.append(step.target)
        return list(found)

    @cached_property
    def entrances(self) -> list[Entrance]:
        """Each outsider as a role's trust names it, with its step into that role."""
        # The condition says who the outsider is, so it takes nothing from the step's certainty.
        return [
            (outsider, Step(role, (Move(outsider.action, outsider.permit),), Certainty.UNCONDITIONAL))
            for role in self.actors.values()
            for outsider in self._cast.outsiders_of(role)
        ]

    def takes_steps(self, actor: Actor) -> bool:
        return self._through_administrators or not actor.is_administrator

    def raising_steps_of(self, actor: Actor) -> list[Step]:
        if EDIT_ACTIONS.isdisjoint(actor.step_actions) or not self.takes_steps(actor):
            return []
        if actor not in self._raising_steps:
            self._raising_steps[actor] = raising_steps(actor, self.model, self._cast, self.targets)
        return self._raising_steps[actor]


class LinkedAccounts:
    """Reads each linked account when it is first asked for. One that cannot be read is noted, and has no actors."""

    def __init__(self, cast: Cast, models: Linked = NO_LINKS, through_administrators: bool = False) -> None:
        self._cast, self._models, self._through_administrators = cast, models, through_administrators
        self.ids = list(models)
        self._accounts: dict[str, Account | None] = {}
        # Why some of those that were asked for are not known.
        self.unread: list[str] = []

    @property
    def read(self) -> list[Account]:
        """Those that have been asked for, and could be read."""
        return list(filter(None, self._accounts.values()))

    def get(self, account: str) -> Account | None:
        if account not in self._accounts:
            self._cast.rulebook.allow_for_another_account()
            try:
                self._accounts[account] = Account(self._models[account](), self._cast, self._through_administrators)
            except UnreadableError as error:
                self._accounts[account] = None
                self.unread.append(f"linked account {account} cannot be read: {error}")
        return self._accounts[account]

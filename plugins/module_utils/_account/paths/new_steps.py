"""Telling from a change alone whether it can add a step to a path. Only then is the whole account worth reading."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..._engine.model.effect import Effects
from ..._engine.model.kinds import Address
from ..._policy.language.document import Document
from ..._policy.language.statements import principals
from ..._policy.memo import memoized
from ..._policy.model.budget import UndecidedError
from ..._policy.model.change import PolicyChange
from ..._policy.model.clauses import PRINCIPAL, Clause
from ..._policy.model.patterns import principal_patterns
from ..._policy.model.rules import ALLOW_ALL, read_rules
from ..._policy.solver.gains import find_gains
from ..._policy.solver.permits import Certainty
from ..._policy.solver.queries import Permissions, Scope, read_sides
from ..._values.arns import service_principals
from ..kinds import ITS_PROFILES, PRINCIPAL_KINDS, ROLE
from ..principal import CREATED
from . import catalogue
from .rulebook import is_administrator, step_actions_in


class NewStep(NamedTuple):
    """A subject that a change may give a step, or make the target of one."""

    subject: str
    # None if the subject was judged without the account, as from a template alone.
    address: Address | None
    may_be_certain: bool


def new_steps(changes: Sequence[PolicyChange], effects: Effects, account: Callable[[], str]) -> Iterator[NewStep]:
    """Yield whom these changes may give a step. `account` gives the account's id, which can cost a call."""
    identities = {change.subject: change for change in changes if change.kind == "identity"}
    for change in changes:
        identity = identities.get(change.subject)
        address = address_in(identity) if identity else None
        is_new = (identity is None or not identity.before.origins) and not change.before.documents
        if change.kind == "trust":
            is_new_service_role = is_new and all(map(trusts_only_services, change.after.documents.values()))
            if not is_new_service_role and _opens_trust(replace(change, owner=account())):
                yield NewStep(change.subject, address, may_be_certain=True)
        # A managed policy that nobody holds has neither, and no more has a principal that is deleted.
        is_principal = change.kind == "identity" and ("" in change.after.origins or change.caveat)
        # The first test, for any account, spares most changes the call.
        if is_principal and _gained_steps(change, "*") and (gained := _gained_steps(change, account())):
            yield NewStep(change.subject, address, may_be_certain=max(gained) > Certainty.UNCERTAIN)
    yield from _joined_profiles(effects)


def address_in(identity: PolicyChange) -> Address | None:
    """Return the address of the principal that a change is about, if it was read from the account."""
    origin = identity.after.origins.get("") or identity.before.origins.get("")
    return origin and PRINCIPAL_KINDS[origin.kind].address(origin.name)


def trusts_only_services(trust: Document | None) -> bool:
    """Tell whether there is a trust policy, and it names no principal but AWS's services."""
    return trust is not None and not any(principals(trust, kind) for kind in ("AWS", "Federated"))


def _opens_trust(change: PolicyChange) -> bool:
    """Tell whether a trust lets in a new caller. Of the services, only those of the catalogue count."""

    def work_out() -> bool:
        try:
            before, after = read_sides(change)
        except UndecidedError:
            return False
        names = (name for service in catalogue.SERVICES for name in service_principals(service, "aws-cn"))
        known = tuple(glob for name in names for glob in principal_patterns("Service", name))
        others = Clause(PRINCIPAL, tuple(principal_patterns("Service", "*"))), Clause(PRINCIPAL, known, negated=True)
        entering = [action for actions in catalogue.ENTRY_ACTIONS.values() for action in actions]
        scope = Scope(_about(entering, "*").inside, outside=(replace(ALLOW_ALL, clauses=others),))
        return _gains(before, after, scope)

    return memoized(change, "opens trust", work_out)


def _gained_steps(change: PolicyChange, account: str) -> list[Certainty]:
    """Return how sure the steps may be that an identity gains. The list is empty if it gains none."""
    is_new_service_role = not change.before.origins and trusts_only_services(change.after.trust)
    arguments = account, is_new_service_role
    return memoized(change, ["steps", *arguments], lambda: _steps(change, *arguments))


def _steps(change: PolicyChange, account: str, is_new_service_role: bool) -> list[Certainty]:
    try:
        before, after = read_sides(change)
    except UndecidedError:
        # Its own verdict is unknown, which every guard refuses.
        return []
    # No step adds to what an administrator holds, and the verdict on the role itself has that.
    if is_new_service_role and is_administrator(after):
        return []
    resources = f"arn:*:*:*:{account}:*"
    # A trust that names the caller, or somebody else's edit, can do without an Allow here, but not with a Deny.
    lifted = replace(before, allows=after.allows)
    if (before.denies or before.boundary) and _gains(
        lifted, after, _about(catalogue.STEP_ACTIONS, resources), partial=True
    ):
        return [Certainty.UNCONDITIONAL]
    usable = _usable_actions(step_actions_in(after.allows))
    return [one for one, actions in usable.items() if actions and _gains(before, after, _about(actions, resources))]


def _usable_actions(allowed: frozenset[str]) -> dict[Certainty, set[str]]:
    """Return the actions of each way for which these are enough, by how sure that way can be."""
    usable: dict[Certainty, set[str]] = {Certainty.UNCONDITIONAL: set(), Certainty.UNCERTAIN: set()}
    if edits := allowed & catalogue.EDIT_ACTIONS:
        usable[Certainty.UNCONDITIONAL] |= edits | (allowed & {*catalogue.CREATIONS.values()})
    for way in catalogue.WAYS_IN:
        if all(not allowed.isdisjoint(options) for options in way.requirements):
            usable[Certainty.UNCERTAIN if way.needs else Certainty.UNCONDITIONAL].update(*way.requirements)
    return usable


def _about(actions: Collection[str], resources: str) -> Scope:
    statement = {"Effect": "Deny", "Action": sorted(actions), "Resource": resources}
    return Scope(inside=read_rules({"Statement": statement}, ""))


def _gains(before: Permissions, after: Permissions, scope: Scope, partial: bool = False) -> bool:
    findings = find_gains(before, after, partial, scope)
    return bool(findings.gains or findings.undecided)


def _joined_profiles(effects: Effects) -> Iterator[NewStep]:
    """Yield the existing roles that join an instance profile, by which they can be passed to an instance."""
    for address in dict.fromkeys(effect.address for effect in effects if effect.kind is ROLE):
        expected = effects.at(address)
        if expected.linked(ITS_PROFILES) and not (expected.state or {}).get(CREATED):
            yield NewStep(ROLE.title(address.name), ROLE.address(address.name), may_be_certain=True)

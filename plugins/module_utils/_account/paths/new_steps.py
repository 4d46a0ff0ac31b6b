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
from ..kinds import ITS_PROFILES, POLICY, PRINCIPAL_KINDS, ROLE, USER
from ..policies.current import sets_document
from ..principal import CREATED
from . import catalogue
from .rulebook import is_administrator, step_actions_in


class NewStep(NamedTuple):
    """A subject that a change may give a step, or make the target of one."""

    subject: str
    # Of the principal, or of the plan's managed policies. Empty if it was judged without the account.
    addresses: tuple[Address, ...]
    may_be_certain: bool = True


def new_steps(changes: Sequence[PolicyChange], effects: Effects, account: Callable[[], str]) -> Iterator[NewStep]:
    """Yield whom these changes may give a step. `account` gives the account's id, which can cost a call."""
    identities = {change.subject: change for change in changes if change.kind == "identity"}
    written = (effect.address for effect in effects if effect.kind is POLICY)
    policies = tuple(POLICY.address(one.name) for one in written if sets_document(effects.at(one)))
    for change in changes:
        identity = identities.get(change.subject)
        address = address_in(identity) if identity else None
        # Somebody else may be able to attach one of those policies, or to make a role with it as its boundary.
        addresses = tuple(filter(None, (address, *policies))) if address or not change.caveat else ()
        if change.kind == "trust":
            is_new = (identity is None or not identity.before.origins) and not change.before.documents
            is_new_service_role = is_new and all(map(trusts_only_services, change.after.documents.values()))
            if not is_new_service_role and _opens_trust(replace(change, owner=account())):
                yield NewStep(change.subject, addresses if address else ())
        is_deleted = bool(change.before.origins) and not change.after.origins
        is_in_iam = change.kind == "identity" and bool(addresses or change.caveat) and not is_deleted
        # The first test, for any account, spares most changes the call.
        if is_in_iam and _gained_steps(change, "*") and (gained := _gained_steps(change, account())):
            yield NewStep(change.subject, addresses, may_be_certain=max(gained) > Certainty.UNCERTAIN)
    yield from _new_targets(effects)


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
    allowed = step_actions_in(after.allows)
    within_boundary = allowed if after.boundary is None else allowed & step_actions_in(after.boundary)
    if within_boundary & catalogue.EDIT_ACTIONS:
        # It may be able to lift what holds its Allows back.
        before, after = Permissions(before.allows), Permissions(after.allows)
    usable = _usable_actions(allowed)
    return [one for one, actions in usable.items() if actions and _gains(before, after, _about(actions, resources))]


def _usable_actions(allowed: frozenset[str]) -> dict[Certainty, set[str]]:
    """Return the actions of each way for which these are enough, by how sure that way can be."""
    usable: dict[Certainty, set[str]] = {Certainty.UNCONDITIONAL: set(), Certainty.UNCERTAIN: set()}
    if edits := allowed & catalogue.EDIT_ACTIONS:
        usable[Certainty.UNCONDITIONAL] |= edits | (allowed & catalogue.CREATION_ACTIONS)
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


def _new_targets(effects: Effects) -> Iterator[NewStep]:
    """Yield the new users, who can be taken over, and the existing roles that join an instance profile."""
    for kind, name in dict.fromkeys(effect.address[:2] for effect in effects):
        address = Address(kind, name)
        expected = effects.at(address)
        is_created = bool((expected.state or {}).get(CREATED))
        is_new_user = kind == USER.name and is_created
        if is_new_user or (kind == ROLE.name and not is_created and expected.linked(ITS_PROFILES)):
            yield NewStep(PRINCIPAL_KINDS[kind].title(name), (address,))

"""Proving from a change alone that it opens no path. What is not proven is a suspect, and needs the whole account."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..._account.conventions import ANYONE
from ..._account.principal import Principal
from ..._engine.model.kinds import Address
from ..._kinds.iam import GROUP, POLICY, PRINCIPAL_KINDS
from ..._policy.compare import judge
from ..._policy.language.document import Document
from ..._policy.language.statements import principals, statements
from ..._policy.memo import memoized
from ..._policy.model.budget import UndecidedError
from ..._policy.model.change import NOBODY, Policies, PolicyChange
from ..._policy.model.doubt import parsable
from ..._policy.model.names import Subject
from ..._policy.model.rules import read_rules
from ..._policy.solver.administrators import is_administrator
from ..._policy.solver.gains import find_gains
from ..._policy.solver.permits import Certainty
from ..._policy.solver.queries import Permissions, Scope, read_sides
from ..changes import Comparison
from ..entries import STACK_RESOURCE, ManagedPolicy, PolicySet
from ..model import Model, UnreadableError
from . import catalogue
from .named import named_workloads
from .opened import Runner, is_service_role
from .rulebook import step_actions_in

# The fields of a principal whose changes are looked into. A change to any other, such as a tag, makes it a suspect.
_LOOKED_INTO = ("inline", "attached", "groups", "unread", "trust", "profiles", "is_live", "last_used", "unique_id")


class Suspect(NamedTuple):
    """A subject that a change may give a step, or make the target of one."""

    subject: Subject
    # Of the principal or the managed policy. None if it was judged without the account.
    address: Address | None
    # Whether the step may be part of a certain path.
    may_be_certain: bool = True
    # Set if the subject is no principal, but comes to run as one.
    runner: Runner | None = None


def suspects_in(comparison: Comparison, linked: Sequence[str] = ()) -> Iterator[Suspect]:
    account = comparison.after.caller.account
    accounts = [account, *linked]
    for subject, old, new in comparison.new_runners:
        yield Suspect(subject, None, runner=Runner(subject, new.address, old and old.address))
    for address, changes in comparison.by_address.items():
        for change in changes:
            if change.kind == "trust" and (role := _role_of(change, changes)):
                yield from _by_trust(replace(change, owner=account), role)
            elif change.kind == "identity" and address.kind in (*PRINCIPAL_KINDS, POLICY.name):
                certainty = (
                    None if change.is_of_request_values else _by_permissions(change, address, comparison, accounts)
                )
                if certainty:
                    yield Suspect(change.subject, None if change.caveat else address, certainty.is_certain)
            elif _is_permission_set(address, change, comparison) and _gained_steps(change, accounts, False):
                # Its roles are made in other accounts, or later.
                yield Suspect(change.subject, None, may_be_certain=False)
        # Whoever may attach a policy gains what it does, whether or not anybody holds it yet.
        if address.kind == POLICY.name and _allows_more(*comparison.sides(address)):
            yield Suspect(comparison.subject_of(address), address, may_be_certain=False)


def _is_permission_set(address: Address, change: PolicyChange, comparison: Comparison) -> bool:
    is_read = change.kind == "identity" and not (change.before.unread or change.after.unread)
    return is_read and address.kind == STACK_RESOURCE.name and isinstance(comparison.sides(address)[1], PolicySet)


def _role_of(trust: PolicyChange, changes: Sequence[PolicyChange]) -> PolicyChange | None:
    """Return the change to the permissions of the role whose trust changes."""
    return next((one for one in changes if one.kind == "identity" and one.subject == trust.subject), None)


def _by_trust(change: PolicyChange, role: PolicyChange) -> Iterator[Suspect]:
    """A new role is looked into as a whole. A service that an existing one newly trusts comes to run as it."""
    own = role.after.principal
    if not (own and role.before.principal):
        return
    callers = memoized(change, "new callers", lambda: _new_callers(change))
    address = PRINCIPAL_KINDS[own.kind].address(own.name)
    if callers:
        yield Suspect(change.subject, None if change.caveat else address)
    services = {name for trust in change.after.documents.values() for name in principals(trust, "Service")}
    entering = _new_callers(change, _about(["sts:AssumeRole"], ["*"])) if services.intersection(callers) else ()
    for service in () if change.caveat else sorted(services.intersection(entering)):
        yield Suspect(
            change.subject,
            None,
            runner=Runner(Subject("service", service), address, entrance=_letting_in(service, change)),
        )


def _letting_in(service: str, change: PolicyChange) -> Document:
    """Return a new trust without all that it allows to others than this service."""
    [trust] = change.after.documents.values()
    narrowed = (
        {**one, "Principal": {"Service": service}} if one.get("Effect") == "Allow" else one
        for one in statements(parsable(trust))
        if one.get("Effect") != "Allow" or service in principals({"Statement": [one]}, "Service")
    )
    return {**trust, "Statement": list(narrowed)}


def _new_callers(change: PolicyChange, scope: Scope | None = None) -> list[str]:
    """Name the principals that a trust lets in more than before."""
    try:
        findings = find_gains(*read_sides(change), partial=False, scope=scope)
    except UndecidedError:
        return [ANYONE]
    return [*(name for gain in findings.gains for name in gain.principals), *([ANYONE] if findings.undecided else [])]


def _by_permissions(
    change: PolicyChange, address: Address, comparison: Comparison, accounts: list[str]
) -> Certainty | None:
    """Return how sure a new step of this subject, or into it, may be. None is a proof that there is none."""
    is_principal, is_new_service_role = address.kind in PRINCIPAL_KINDS, False
    if is_principal:
        if change.after.principal is None:
            return None
        old, new = comparison.sides(address)
        is_new_service_role = old is None and is_service_role(new)
        if is_new_service_role and _may_be_trusted_unnamed(comparison.before):
            return Certainty.UNCONDITIONAL
        is_new_caller = old is None and new.kind is not GROUP and not is_new_service_role
        if is_new_caller or (old is not None and _is_other_target(old, new)):
            return Certainty.UNCONDITIONAL
    arguments = accounts, is_new_service_role
    gained = memoized(change, ["steps", *arguments], lambda: _gained_steps(change, *arguments))
    if not gained and address.kind == GROUP.name and change.before.documents != change.after.documents:
        # Whoever may join a group gains what it does.
        return Certainty.UNCERTAIN if _may_gain(change) else None
    return max(gained, default=None)


def _may_be_trusted_unnamed(model: Model) -> bool:
    """Tell whether a role trusts "*". A caller that meets its condition then needs no permission of its own."""
    try:
        return bool(model.holders(ANYONE))
    except UnreadableError:
        return True


def _is_other_target(old: Principal, new: Principal) -> bool:
    """Tell whether the policies of others may treat a principal differently now."""
    has_joined_a_profile = not {*map(str.lower, new.profiles)} <= {*map(str.lower, old.profiles)}
    return has_joined_a_profile or old != new._replace(**{name: getattr(old, name) for name in _LOOKED_INTO})


def _allows_more(old: ManagedPolicy | None, new: ManagedPolicy | None) -> bool:
    before, after = (Policies.unnamed([one.document] if one else []) for one in (old, new))
    return new is not None and _may_gain(PolicyChange(NOBODY, "identity", before, after, partial=True))


def _may_gain(change: PolicyChange) -> bool:
    return judge(change)["verdict"] not in ("same", "narrower")


def _gained_steps(change: PolicyChange, accounts: list[str], is_new_service_role: bool) -> list[Certainty]:
    """Return how sure the steps may be that an identity gains. The list is empty if it gains none."""
    try:
        before, after = (replace(side, is_known_to_resources=False) for side in read_sides(change))
    except UndecidedError:
        return [Certainty.UNCONDITIONAL]
    # No step adds to what an administrator holds, and the verdict on the role itself has that.
    if is_new_service_role and is_administrator(after):
        return []
    resources = [f"arn:*:*:*:{account}:*" for account in accounts]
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
    usable = _usable_actions(allowed, after)
    return [one for one, actions in usable.items() if actions and _gains(before, after, _about(actions, resources))]


def _usable_actions(allowed: frozenset[str], permissions: Permissions) -> dict[Certainty, set[str]]:
    """Return the actions of each way for which these are enough, by how sure that way can be."""
    usable: dict[Certainty, set[str]] = {Certainty.UNCONDITIONAL: set(), Certainty.UNCERTAIN: set()}
    if edits := allowed & catalogue.EDIT_ACTIONS:
        usable[Certainty.UNCONDITIONAL] |= edits | (allowed & catalogue.CREATION_ACTIONS)
    for way in catalogue.WAYS_IN:
        if all(not allowed.isdisjoint(options) for options in way.requirements):
            allows = (
                rule for rule in permissions.allows if not step_actions_in([rule]).isdisjoint(way.requirements[0])
            )
            is_uncertain = way.needs and not named_workloads(way, allows).workloads
            usable[Certainty.UNCERTAIN if is_uncertain else Certainty.UNCONDITIONAL].update(*way.requirements)
    return usable


def _about(actions: Collection[str], resources: list[str]) -> Scope:
    statement = {"Effect": "Deny", "Action": sorted(actions), "Resource": resources}
    return Scope(inside=read_rules({"Statement": statement}))


def _gains(before: Permissions, after: Permissions, scope: Scope, partial: bool = False) -> bool:
    findings = find_gains(before, after, partial, scope)
    return bool(findings.gains or findings.undecided)

"""Who gains what between two models: one change of policies for each subject that a plan's effects reach."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar, cast

from .._account.conventions import group_reference
from .._account.principal import Principal
from .._account.relations import address_of
from .._account.roles.read import Profile
from .._engine.model.effect import Knowledge, may_differ
from .._engine.model.kinds import Address
from .._engine.model.view import same
from .._kinds.iam import GROUP, POLICY, PRINCIPAL_KINDS
from .._policy.model.change import NO_POLICIES, Policies, PolicyChange, trust_change
from .._policy.model.clauses import Request, Values
from .._policy.model.names import THE_POLICY, PolicyRef, Slot, Subject
from .._values.arns import last_segment
from .._values.unknown import has_anonymous_unknown, has_unknown, unknown_text
from .callers import PRINCIPAL_ARN, PRINCIPAL_TAG, Tag, tag_of, tested_tags
from .entries import Grant, ManagedPolicy, PolicySet, Provider, Workload
from .found import AsFound
from .holdings import managed_refs, read_managed
from .model import Model, UnreadableError
from .providers import changes_of_role, with_unknown_roles

_Entry = TypeVar("_Entry")

_ITS_DOCUMENT = PolicyRef(Slot.OTHER, "its document")
_DEFAULT_POLICY = PolicyRef(Slot.SOLE, "default policy")
_GRANT = PolicyRef(Slot.SOLE, "grant")


class Comparison:
    """Compares the entries at the addresses that a plan has touched, and all the principals that those bear on."""

    def __init__(self, before: AsFound, after: Model, touched: Mapping[Address, str]) -> None:
        """`touched` has each address with the name that AWS knows it by."""
        self.before, self.after = before, after
        self.names = dict(touched)
        self.is_of_templates = any(found.subject and found.subject.stack for found in before.found.values())
        # For each principal to compare, the policies and groups through which it was found.
        self._reached: dict[Address, dict[str, None]] = {}
        self._caveats: dict[Address, str] = {}
        # The policies, groups and providers whose holders were asked for, each with whether they could be read.
        self.looked_up: dict[str, bool] = {}
        # The workloads that run as another role than before: their subjects, with the old role and the new.
        self.new_runners: list[tuple[Subject, Principal | None, Principal]] = []
        # The changes of each address, in the order of the plan.
        self.by_address: dict[Address, list[PolicyChange]] = {address: [] for address in touched}
        before.prefetch({address: name for address, name in touched.items() if address.kind in PRINCIPAL_KINDS})
        for address in touched:
            if address.kind in PRINCIPAL_KINDS:
                self._reach(address, touched[address])
        for address in touched:
            if address.kind not in PRINCIPAL_KINDS:
                self.by_address[address] = list(self._changes_of_entry(address))
        for address in self._reached:
            self.by_address[address] = list(self._changes_of_principal(address))

    @property
    def changes(self) -> list[PolicyChange]:
        return [change for changes in self.by_address.values() for change in changes]

    def sides(self, address: Address) -> tuple[Any, Any]:
        """Return an entry before and after."""
        name = self.names.get(address, "")
        return self.before.entry(address, name), self.after.entry(address, name)

    def subject_of(self, address: Address) -> Subject:
        found = self.before.found.get(address)
        return (found and found.subject) or Subject(address.kind, _plain_name(address, self.names[address]))

    def found_through(self, address: Address) -> tuple[str, ...]:
        return tuple(self._reached.get(address, ()))

    def _reach(self, address: Address, name: str, through: str = "") -> None:
        """Have a principal compared and, if it is a group, its members in either model."""
        is_new = address not in self._reached
        self.names.setdefault(address, name)
        self._reached.setdefault(address, {}).update({through: None} if through else {})
        if is_new and address.kind == GROUP.name:
            self._reach_holders(address, group_reference(name))

    def _reach_holders(self, address: Address, reference: str) -> list[Principal]:
        """Have everybody compared who holds a policy in either model, or is in a group. Return those who do after."""
        try:
            earlier, later = self.before.holders(reference), self.after.holders(reference)
        except UnreadableError as error:
            self.looked_up[reference] = False
            self._caveats[address] = f"it is judged alone, and not for all who hold it, since {error}"
            return []
        self.looked_up[reference] = True
        for holder in (*earlier, *later):
            self._reach(holder.address, holder.name, reference)
        return later if self.after.entry(address, self.names[address]) else earlier

    def _changes_of_entry(self, address: Address) -> Iterator[PolicyChange]:
        subject = self.subject_of(address)
        old, new = self.sides(address)
        compare: dict[type, Callable[[Address, Any, Any], Iterable[PolicyChange]]] = {
            ManagedPolicy: self._managed_policy,
            Provider: self._provider,
            Profile: self._instance_profile,
            PolicySet: self._policy_set,
            Workload: self._workload,
            Grant: lambda _address, _old, new: [_grant_change(subject, new)],
        }
        known = old if new is None else new
        for change in () if known is None else compare[type(known)](address, old, new):
            yield self._as_found(change, address) if change.subject == subject else change

    def _managed_policy(
        self, address: Address, old: ManagedPolicy | None, new: ManagedPolicy | None
    ) -> Iterator[PolicyChange]:
        """A policy is judged for all who hold it. Where nobody does, or that is not known, it is judged alone."""
        if old and new and same(old.document, new.document) and not has_anonymous_unknown(new.document):
            return
        subject, found = self.subject_of(address), self.before.found.get(address)
        ref = THE_POLICY if subject.stack else _ITS_DOCUMENT
        before, after = (Policies({ref: one.document}, unread=one.unread) if one else NO_POLICIES for one in (old, new))
        alone = PolicyChange(subject, "identity", before, after, partial=bool(old and new) or not subject.stack)
        if old and found and found.entry is None and found.knowledge is Knowledge.IN_PART:
            reason = f"{subject.name} is new in the template, but {old.arn} exists already"
            yield replace(alone, after=replace(after, unread=(reason,)))
            return
        arn = _latest(old, new).arn
        is_held = bool(self._reach_holders(address, arn))
        may_have_other_holders = bool(old and new and self._caveat_of(address))
        if may_have_other_holders or not is_held:
            yield replace(alone, is_unheld=not self._caveat_of(address))

    def _provider(self, address: Address, old: Provider | None, new: Provider | None) -> Iterator[PolicyChange]:
        subject, arn = self.subject_of(address), _latest(old, new).arn
        if old == new:
            return
        try:
            roles = self.after.holders(arn)
        except UnreadableError as error:
            self.looked_up[arn] = False
            yield with_unknown_roles(subject, old, new, str(error))
        else:
            self.looked_up[arn] = True
            yield from (change for role in roles for change in changes_of_role(role, arn, old, new, self.after))

    def _instance_profile(self, address: Address, old: Profile | None, new: Profile | None) -> Iterator[PolicyChange]:
        """An instance may hold a profile that exists, and so comes to run as the role that joins it."""
        if old and new and new.role and not old.role:
            role = self.after.role_of(Workload(new.role))
            yield from self._runs_as(self.subject_of(address), None, role)

    def _workload(self, address: Address, old: Workload | None, new: Workload | None) -> Iterator[PolicyChange]:
        subject = self.subject_of(address)
        try:
            new_role = self.after.role_of(new)
        except UnreadableError as error:
            yield PolicyChange(subject, "identity", NO_POLICIES, Policies({}, unread=(str(error),)))
            return
        try:
            old_role = self.before.role_of(old)
        except UnreadableError:
            # What is not known of the old role cannot make up for anything.
            old_role = None
        # A role that the same plan makes is judged by itself.
        if new_role is None or self.before.principal(new_role.address, new_role.name):
            yield from self._runs_as(subject, old_role, new_role)

    def _runs_as(self, subject: Subject, old: Principal | None, new: Principal | None) -> Iterator[PolicyChange]:
        if new and (old is None or old.address != new.address):
            self.new_runners.append((subject, old, new))
        yield PolicyChange(subject, "identity", self._held(self.before, old), self._held(self.after, new))

    def _policy_set(self, address: Address, old: PolicySet | None, new: PolicySet | None) -> Iterator[PolicyChange]:
        """Other policies may allow what these deny, for as long as their holder is there."""
        known = _latest(old, new)
        before, after = _policies_in(old, self.before), _policies_in(new, self.after)
        is_lasting = old is not None and new is not None
        owner = (known.owner or self.after.caller.account) if known.kind == "resource" else ""
        yield PolicyChange(self.subject_of(address), known.kind, before, after, is_lasting, owner)

    def _changes_of_principal(self, address: Address) -> Iterator[PolicyChange]:
        try:
            old, new = self.sides(address)
        except UnreadableError as error:
            old, new, doubt = None, None, str(error)
        else:
            doubt = "it does not exist yet"
        if known := new or old:
            self.names[address] = known.name
            changes = list(self._compare_principal(address, old, new))
        else:
            changes = [PolicyChange(self.subject_of(address), "identity", Policies({}, unread=(doubt,)), NO_POLICIES)]
        return (self._as_found(change, address) for change in changes)

    def _compare_principal(
        self, address: Address, old: Principal | None, new: Principal | None
    ) -> Iterator[PolicyChange]:
        """Yield the change to what it may do, even if that is none, since it says what a new trust gives access to."""
        subject = self.subject_of(address)
        before, after = self._held(self.before, old), self._held(self.after, new)
        # A group's members have further policies, and so has an outside principal that is known from a template alone.
        has_more = address.kind == GROUP.name or (subject.is_outside and bool(self._caveat_of(address)))
        groups = dict(map(self._group_as_named, new.groups if new else ()))
        yield PolicyChange(subject, "identity", before, after, partial=has_more and bool(old and new), groups=groups)
        if old and new and (values := self._request_values(old, new)):
            earlier, later = (replace(after, request_values=one) for one in values)
            yield PolicyChange(subject, "identity", earlier, later)
        if not same(before.trust, after.trust) or has_anonymous_unknown(after.trust):
            yield trust_change(subject, before.trust, after.trust)

    def _request_values(self, old: Principal, new: Principal) -> tuple[Request, Request] | None:
        """Return what a principal's requests say of it before and after, where that differs: its ARN and its tags.

        A key that may have any value is left out.
        """
        before: Request = {}
        after: Request = {}
        if old.path != new.path:
            before[PRINCIPAL_ARN], after[PRINCIPAL_ARN] = (self.after.arn_of(old),), (self.after.arn_of(new),)
        if (old.tags, old.trust) != (new.tags, new.trust) or has_anonymous_unknown(new.tags):
            policies = self.after.policies_of(new)
            # What cannot be read may test any.
            untold = [f"{PRINCIPAL_TAG}{name}".lower() for name in {**old.tags, **new.tags}] if policies.unread else []
            for key in (*tested_tags(policies), *untold):
                earlier, later = _tag_values(tag_of(old, key), tag_of(new, key))
                before.update({} if earlier is None else {key: earlier})
                after.update({} if later is None else {key: later})
        return None if before == after or new.kind is GROUP else (before, after)

    def _held(self, model: Model, principal: Principal | None) -> Policies:
        """Return a principal's policies, with those of the plan's own stack under their logical ids."""
        policies = model.policies_of(principal)

        def named(ref: PolicyRef) -> PolicyRef:
            found = self.before.found.get(address_of(policies.origins[ref].name)) if ref.slot is Slot.MANAGED else None
            ref = ref._replace(group=self._group_as_named(ref.group)[0]) if ref.group else ref
            return ref._replace(name=found.subject.name) if found and found.subject else ref

        documents = {named(ref): document for ref, document in policies.documents.items()}
        # A policy and the one that replaces it have the same logical id.
        if len(documents) < len(policies.documents):
            return policies
        return replace(
            policies, documents=documents, origins={named(ref): one for ref, one in policies.origins.items()}
        )

    def _group_as_named(self, name: str) -> tuple[str, Subject]:
        """Return the name that a member's policies have for a group, and the group as a subject."""
        found = self.before.found.get(GROUP.address(name))
        subject = (found and found.subject) or Subject(GROUP.name, name)
        return subject.name if has_unknown(name) else name, subject

    def _caveat_of(self, address: Address) -> str:
        """Say why the verdict on an entry is not the whole truth, or return ""."""
        found = self.before.found.get(address)
        cause = self.before.stand_ins.get(address)
        if cause and found and found.subject:
            return f"it is judged from the template alone, since {cause}"
        return (found.caveat if found else "") or self._caveats.get(address, "")

    def _as_found(self, change: PolicyChange, address: Address) -> PolicyChange:
        return replace(change, caveat=change.caveat or self._caveat_of(address), from_template=self.is_of_templates)


def _latest(old: _Entry | None, new: _Entry | None) -> _Entry:
    """Return an entry as it is afterwards or, if it goes, as it was."""
    return cast(_Entry, old if new is None else new)


def _tag_values(old: Tag, new: Tag) -> tuple[Values | None, Values | None]:
    """Return the values of a tag to compare requests by. None is any value.

    That an earlier value was not known, or could be overridden, never makes up for a new one.
    """
    if not may_differ(old, new):
        return None, None
    if old.can_be_set and not new.is_open:
        return None, new.own
    is_newly_open = has_unknown(new.own) or (new.can_be_set and not old.can_be_set)
    return () if has_unknown(old.own) else old.own, None if is_newly_open else new.own


def _plain_name(address: Address, name: str) -> str:
    return last_segment(name) if address.kind == POLICY.name else name


def _policies_in(policies: PolicySet | None, model: Model) -> Policies:
    if policies is None:
        return NO_POLICIES
    managed = read_managed(managed_refs(policies.attached), model.policy)
    documents = policies.documents or ({_DEFAULT_POLICY: policies.default} if policies.default else {})
    return Policies({**documents, **managed.documents}, unread=(*policies.unread, *managed.unread))


def _grant_change(subject: Subject, new: Grant | None) -> PolicyChange:
    """Who gains by a grant is not known, and one that goes or narrows is a loss of something that is not known."""
    if new is not None:
        unknown = Policies({}, unread=new.doubts)
        return PolicyChange(subject, "resource", NO_POLICIES, unknown, stands_for_others=new.stands_for_others)
    statement = {
        "Effect": "Allow",
        "Principal": {"AWS": unknown_text("grantees")},
        "Action": unknown_text("access"),
        "Resource": unknown_text(subject.name),
    }
    return PolicyChange(subject, "resource", Policies({_GRANT: {"Statement": statement}}), NO_POLICIES)

"""The policy of something that this collection does not create, as a resource. A subclass describes the service."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from .._access.entries import PolicySet
from .._aws.client import Aws
from .._engine.context import TaskAws
from .._engine.model.effect import Effect, Found
from .._engine.model.kinds import Address
from .._engine.model.plan import Blocker, Call, Outgoing, Plan
from .._engine.model.resource import Resource, Result, Watched, parse_wait
from .._engine.model.view import SETTINGS, Fact, View, same, value_of
from .._engine.reads.effects import net_effect_at
from .._iam.references import References, new_principals
from .._policy.language.document import Document, serialize
from .._policy.language.sids import Statements, by_sid, sids_of, with_statements
from .._policy.language.statements import deleted_principal_ids, has_deny, principals, statements
from .._policy.options import parse_document, parse_policy, parse_stored_policy, require_size
from .._policy.service_rules import ServiceRules
from .._values.arns import account_of, parse_arn
from .._values.errors import AwsError, Match, TaskError
from .._values.inputs import Options
from .._values.unknown import has_unknown

if TYPE_CHECKING:
    from .lockout import Lockout

LOCKOUT_ADVICE = (
    "The policy would keep this caller from ever changing it again. Add a statement that allows that, "
    "or set bypass_policy_lockout_safety_check if the lockout is intended."
)

# A task that owns only some statements has a section of its view for each, named with this and the Sid.
_STATEMENT = "statement "
# The whole policy. By this, tasks that own different statements tell whether a read has each other's writes.
_WHOLE = "_policy"


class PolicyState(NamedTuple):
    """A resource policy, and the key, bucket or the like that holds it."""

    # What the service's calls name the holder by.
    holder: str
    # Whether the holder exists. If it has no policy, the document is empty.
    exists: bool
    document: Document
    # How the task's policy would lock the caller out.
    lockout: Lockout | None = None


class ResourcePolicy(Resource[PolicyState]):
    """The policy of one key, bucket or the like. A subclass sets the attributes, `fetch`, `put` and `delete`."""

    # The service's name in messages.
    service: ClassVar[str]
    # The actions on the policy.
    read_action: ClassVar[str]
    put_action: ClassVar[str]
    delete_action: ClassVar[str]
    # The task's option that names the holder.
    id_option: ClassVar[str]
    # A regular expression for the ARN of a holder, or of something in one. Its group is what that option takes.
    holder_in_arn: ClassVar[str]
    # Whether the account's own callers, too, may do nothing that this policy does not allow.
    must_allow: ClassVar[bool] = False
    # The service's limit on the size of a policy.
    max_size: ClassVar[int]
    # The actions of which a Deny locks the caller out. Empty where the service checks that itself, or cannot tell.
    lockout_actions: ClassVar[tuple[str, ...]] = ()
    rules: ClassVar[ServiceRules] = ServiceRules()

    # The holder's account, where the task names it.
    owner = ""

    def __init__(self, options: Options) -> None:
        self.name = options[self.id_option]
        self.wait = parse_wait(options)
        self.bypasses_lockout_check = options.get("bypass_policy_lockout_safety_check", False)
        is_absent = options["state"] == "absent"
        self.document = {} if is_absent else parse_policy("policy", options["policy"], "resource")
        require_size("policy", self.document, self.max_size)
        # None where the task owns the whole policy.
        self._sids: list[str] | None = None
        self.is_shared = not options["purge_statements"]
        if self.is_shared:
            if options["policy"] is None:
                raise TaskError(
                    "With purge_statements: false, policy has to give the Sids of the statements to remove."
                )
            self._sids = sids_of(self.document or parse_document("policy", options["policy"]))

    @abstractmethod
    def fetch(self, aws: Aws) -> PolicyState:
        """Ask the service for the policy."""

    @abstractmethod
    def put(self, state: PolicyState, text: str) -> Call:
        """Return the call that puts this policy."""

    @abstractmethod
    def delete(self, state: PolicyState) -> Call:
        """Return the call that leaves the holder without a policy of its own."""

    def locate_by_arn(self, name: str) -> None:
        """Take the holder's account and region from its name, if that is an ARN."""
        arn = parse_arn(name)
        self.owner = "" if has_unknown(arn.account) else arn.account
        self.region = "" if has_unknown(arn.region) else arn.region

    def holder_name(self, holder: str) -> str:
        """Return the one name that a holder has, however a task names it."""
        return holder

    def arn_of(self, aws: Aws, state: PolicyState) -> str:
        """Return the holder's ARN. Only a service with `lockout_actions` is asked."""
        return state.holder

    def comparable(self, state: PolicyState) -> Document:
        """Return the document without whatever the service adds to it, to compare it with the task's."""
        return state.document

    def default_policy(self, holder: str) -> Document:
        """Return the policy that is in force while the holder has none of its own."""
        return {}

    def stored_without_policy(self, holder: str) -> Document:
        """Return what the service shows once the policy has been deleted."""
        return {}

    def content(self, call: Call, policy: Document) -> Mapping[str, Any]:
        """Return what a review shows and compares of a call that puts a policy."""
        return {"Policy": policy}

    @classmethod
    def observing(cls, watched: Watched) -> ResourcePolicy:
        resource = cls.to_read(watched.name)
        # What the service adds to a policy is told by the one that the task writes.
        resource.document = value_of(watched.states[-1], ("policy", "")) or {}
        return resource

    def read(self, aws: TaskAws) -> PolicyState:
        if self.owner and aws.allowed_accounts and self.owner not in aws.allowed_accounts:
            raise TaskError(
                f"{self.id_option} names {self.title} in account {self.owner}, but allowed_account_ids permits only "
                f"{', '.join(aws.allowed_accounts)}. Nothing was changed."
            )
        # Only AWS can say which key an alias means, so it is asked first.
        state = self.fetch(aws)
        net_effect = net_effect_at(aws, self.kind, self.locate(state))
        if net_effect.state is not None:
            state = self._with_policy(state, net_effect.state["document"])
        if net_effect.edits:
            state = self._with_policy(state, with_statements(state.document, net_effect.edits))
        return self._with_lockout(aws, state)

    def effects(self, before: PolicyState, after: PolicyState) -> Iterator[Effect]:
        """The judge gets the whole policy, whoever owns each statement."""
        address, found = self.locate(after), Found(self.policy_set(before), is_shared=self.is_shared)
        if self._sids is None:
            yield Effect(self.kind, address, {"document": self.comparable(after)}, found=found)
        else:
            yield Effect(self.kind, address, edits=self._own_statements(after), found=found)

    def policy_set(self, state: PolicyState) -> PolicySet:
        """Return the policy as the model of access has it."""
        default = self.default_policy(state.holder) if state.exists else None
        return PolicySet(default=default, owner=self.locate(state).account).with_policy(self.comparable(state))

    def check_references(self, aws: TaskAws, before: PolicyState, after: PolicyState) -> Iterator[str]:
        return References().missing_identities(aws, new_principals(before.document, after.document))

    def plan(self, current: PolicyState) -> Plan[PolicyState]:
        after = self._wanted(current)
        if self.is_shared and not self.document and current.exists and self._owned(after):
            raise TaskError(
                f"{self.service} keeps a default statement in {self.title} unless it has another. Add one first."
            )
        if same(self._owned(current), self._owned(after)):
            return Plan(current)
        require_size("With the statements that it keeps, the policy", after.document, self.max_size)
        call = replace(self._write(current, after), shows=tuple(self._policy_sections(after)))
        of_rules = (f"{self.title}, policy: {one}" for one in self.rules.warnings(self.service, self.document))
        warnings = (*of_rules, *self._lockout_warnings(current))
        return Plan(after, (call,), self._blocker(current), later_reads=(self.read_action,), warnings=warnings)

    def view(self, state: PolicyState) -> View:
        if not state.exists:
            return {}
        return {SETTINGS: {"id": self.holder_name(state.holder)}, **self._policy_sections(state)}

    def is_overwritten(self, stale: Collection[Fact]) -> bool:
        # The policy is none that this run has replaced, and yet it lacks the task's statements.
        return self.is_shared and all(section.startswith(_STATEMENT) for section, _name in stale)

    def locate(self, state: PolicyState) -> Address:
        return self.address._replace(
            name=self.holder_name(state.holder), account=self.owner or account_of(state.holder)
        )

    def report(self, aws: Aws, state: PolicyState, changed: bool) -> Result:
        return {self.id_option: self.holder_name(state.holder), "policy": state.document}

    @classmethod
    def to_read(cls, holder: str) -> ResourcePolicy:
        """Return the resource for a holder's policy where there is no task for it, and it is only to be read."""
        return cls(
            {cls.id_option: holder, "state": "absent", "purge_statements": True, "wait": False, "wait_timeout": 0}
        )

    def principals_hint(self, state: PolicyState) -> str:
        """Return sentences that name the policy's roles and users. Few services say which one they refuse."""
        names = sorted(name for name in principals(self.document) if "/" in name or name.startswith(("AROA", "AIDA")))
        own = f"The policy names {', '.join(names)}." if names else ""
        return f"{own} {self.deleted_principals_hint(state)}".strip()

    def deleted_principals_hint(self, state: PolicyState) -> str:
        """Return a sentence for each statement of another owner that names a deleted role or user."""
        kept = [] if self._sids is None else statements(state.document)
        return " ".join(
            f"The statement {statement.get('Sid', 'without a Sid')}, which this task does not own, names "
            f"{', '.join(ids)}, a role or user that has been deleted. Have its owner correct or remove it."
            for statement in kept
            if statement.get("Sid") not in (self._sids or ())
            and (ids := deleted_principal_ids({"Statement": statement}))
        )

    def fetch_text(
        self, aws: Aws, holder: str, params: Mapping[str, Any], key: str, *, no_holder: Match, no_policy: Match
    ) -> PolicyState:
        """Read the policy under `key` of a reply, from a service that answers with an error where there is none."""
        try:
            reply = aws.find(self.read_action, no_holder, **params)
        except AwsError as error:
            if no_policy.matches(error):
                return PolicyState(holder, exists=True, document={})
            raise
        if reply is None:
            return PolicyState(holder, exists=False, document={})
        return PolicyState(holder, exists=True, document=parse_stored_policy(reply[key]))

    def putting(self, params: Mapping[str, Any], *errors: Match) -> Call:
        """Build the call that puts the policy. `errors` say what its error codes mean."""
        return Call(self.put_action, self.name, "the policy differs", params, errors)

    def deleting(self, params: Mapping[str, Any], *errors: Match) -> Call:
        return Call(self.delete_action, self.name, "the policy is to be absent", params, errors)

    def _merged(self, current: PolicyState) -> Document:
        """Return the policy that the task leaves, which is empty if no statement is left."""
        if self._sids is None:
            return self.document
        return with_statements(current.document, by_sid(self.document, self._sids))

    def _wanted(self, current: PolicyState) -> PolicyState:
        document = self._merged(current)
        return self._with_policy(current, document)._replace(exists=current.exists or bool(document))

    def _with_policy(self, state: PolicyState, document: Document) -> PolicyState:
        return PolicyState(state.holder, state.exists, document or self.stored_without_policy(state.holder))

    def _own_statements(self, state: PolicyState) -> Statements:
        return by_sid(self.comparable(state), self._sids or ())

    def _owned(self, state: PolicyState) -> Document:
        """Return the part of the policy that the task owns, in the form in which it is compared."""
        return self.comparable(state) if self._sids is None else with_statements({}, self._own_statements(state))

    def _policy_sections(self, state: PolicyState) -> View:
        whole = self.comparable(state)
        parts = (
            {"policy": whole}
            if self._sids is None
            else {_STATEMENT + sid: one for sid, one in self._own_statements(state).items()}
        )
        return {section: {"": policy} if policy else {} for section, policy in {**parts, _WHOLE: whole}.items()}

    def _write(self, current: PolicyState, after: PolicyState) -> Call:
        """Return the call that leads to `after`. A review holds it to the part that the task owns."""
        if self._sids is None and not self.document:
            return self.delete(current)
        if self._sids is None:
            put = self.put(current, serialize(self.document))
            content, says_all = self.content(put, self.document), not self.bypasses_lockout_check
            return replace(put, content=content, outcome_says_all=says_all, writes=self._outgoing())

        verb = "set" if self.document else "remove"
        reason = f"{verb} statement{'s' if len(self._sids) > 1 else ''} {', '.join(self._sids)}"
        call = self.put(current, serialize(after.document)) if self._merged(current) else self.delete(current)
        # The service's default may come into force, which a review has to show.
        brings_default = not self._merged(current) and bool(self.default_policy(current.holder))
        content = {"Statements": self.document or self._sids, **({"Default": True} if brings_default else {})}
        # Otherwise it is a put or a delete by whether others' statements are left, which depends on the hosts' order.
        says_all = not (brings_default or self.bypasses_lockout_check)
        return replace(call, reason=reason, content=content, outcome_says_all=says_all, writes=self._outgoing())

    def _outgoing(self) -> Outgoing | None:
        return Outgoing("policy", "resource", self.document) if self.document else None

    def _with_lockout(self, aws: Aws, state: PolicyState) -> PolicyState:
        if not self.lockout_actions or self.bypasses_lockout_check or not has_deny(self.document):
            return state
        if not state.exists or same(self._owned(state), self._owned(self._wanted(state))):
            return state
        # Imported late, so that a converged run does not load the model of policies.
        from .lockout import find_lockout

        arn = self.arn_of(aws, state)
        return state._replace(lockout=find_lockout(aws, state.document, self.document, arn, self.lockout_actions))

    def _blocker(self, current: PolicyState) -> Blocker | None:
        if not current.exists:
            return Blocker(f"{self.service} has no {self.title}. Check {self.id_option}, the region and the account.")
        lockout = current.lockout
        if lockout is None or lockout.open_keys:
            return None
        # A check only warns, since a review usually has other credentials than the run that applies it.
        message = (
            f"The policy of {self.title} denies {lockout.action} to {lockout.caller}, who could then never change it "
            "again. Leave this caller out of the Deny, or set bypass_policy_lockout_safety_check if that is intended."
        )
        return Blocker(message, patience=0)

    def _lockout_warnings(self, current: PolicyState) -> tuple[str, ...]:
        lockout = current.lockout
        if lockout is None or not lockout.open_keys:
            return ()
        return (
            f"The policy of {self.title} may lock this caller out. Whether it denies {lockout.action} to "
            f"{lockout.caller} depends on {', '.join(lockout.open_keys)}.",
        )

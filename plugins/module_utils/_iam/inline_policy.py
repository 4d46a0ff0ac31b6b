"""One inline policy of a role, a user or a group. It is that holder's own task, with nothing else to decide on."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .._aws.client import Aws
from .._engine.context import TaskAws
from .._engine.model.mode import Mode
from .._engine.model.plan import Blocker, Plan
from .._engine.model.resource import Resource, Result
from .._engine.model.view import same
from .._engine.run import converge
from .._kinds.iam import GROUP, PRINCIPAL_KINDS, ROLE, USER
from .._policy.language.document import Document
from .._policy.options import parse_policy
from .._values.errors import TaskError
from .._values.inputs import Options
from .desired import DesiredIam
from .identity.holder import BRIDGE, Holder
from .identity.rules import UNKNOWN_NAME_PATIENCE, require_name
from .reader import IamReader
from .role.plan import RoleState
from .role.resource import RoleResource
from .role.spec import parse_role
from .users.plan import blank
from .users.resource import GroupResource, UserResource
from .users.spec import parse_group, parse_user


def converge_inline_policy(options: Options, aws: TaskAws, mode: Mode) -> Result:
    """Return the result of iam_policy."""
    kind, is_present = PRINCIPAL_KINDS[options["iam_type"]], options["state"] == "present"
    require_name("iam_name", options["iam_name"], 128 if kind is GROUP else 64)
    require_name("policy_name", options["policy_name"], 128)
    if options["policy_name"].lower() == BRIDGE:
        raise TaskError(f"policy_name cannot be {BRIDGE}, which this collection keeps for itself.")
    document = parse_policy("policy_json", options["policy_json"], "identity") if is_present else None
    own = {
        **{name: option.get("default") for name, option in kind.options.items()},
        "name": options["iam_name"],
        "inline_policies": {options["policy_name"]: document or "absent"},
        "purge_inline_policies": False,
        "ignore_tags": options["ignore_tags"],
    }
    parse, resource = _BY_KIND[kind.name]
    spec = parse(own)
    result = converge(resource(spec, IamReader(DesiredIam()), document, options["skip_duplicates"]), aws, mode)
    # amazon.aws returns both sides as `diff`, which Ansible prints together with what is `prepared`.
    said = [entry for entry in result.pop("diff", ()) if "prepared" in entry]
    result["diff"] = {**result.pop("sides", {}), **next(iter(said), {})}
    return result


class _InlinePolicy(Resource[Any]):
    """What sets the task apart from its holder's own: it never creates that, and it returns other keys."""

    def __init__(self, spec: Any, iam: IamReader, document: Document | None, skips_duplicates: bool) -> None:
        super().__init__(spec, iam)  # type: ignore[call-arg]
        self._spec, self._document, self._skips_duplicates = spec, document, skips_duplicates
        # The holder's inline policies before the task's write, once one has been planned.
        self._replaced: dict[str, Document] | None = None

    def plan(self, current: Any) -> Plan[Any]:
        holder = _holder_in(current)
        if holder is None and self._document is None:
            return Plan(current)
        held = dict(holder.inline or {}) if holder else {}
        if self._skips_duplicates and any(same(one, self._document) for one in held.values()):
            return Plan(current)
        as_if_there = current if holder or self.kind is ROLE else current._replace(held=blank(self._spec))
        plan: Plan[Any] = super().plan(as_if_there)  # type: ignore[safe-super]
        self._replaced = held if plan.calls else self._replaced
        if holder is None:
            message = f"IAM has no {self.title}. Check iam_name and iam_type."
            return replace(plan, blocker=Blocker(message, UNKNOWN_NAME_PATIENCE, f"a {self.kind.name} is missing"))
        return plan

    def report(self, aws: Aws, state: Any, changed: bool) -> Result:
        holder = _holder_in(state)
        after = dict(holder.inline or {}) if holder else {}
        before = after if self._replaced is None else self._replaced
        sides = {"before": self._own_among(before), "after": self._own_among(after)}
        return {f"{self.kind.name}_name": self.name, "policy_names": sorted(after), "sides": sides}

    def _own_among(self, policies: dict[str, Document]) -> dict[str, Document]:
        """Return only the task's own policy. A stack or a task with no_log may have put a secret into another."""
        return {name: one for name, one in policies.items() if self._spec.manages(("inline policy", name))}


class _OfRole(_InlinePolicy, RoleResource):
    pass


class _OfUser(_InlinePolicy, UserResource):
    pass


class _OfGroup(_InlinePolicy, GroupResource):
    pass


_BY_KIND: dict[str, tuple[Any, type[_InlinePolicy]]] = {
    ROLE.name: (parse_role, _OfRole),
    USER.name: (parse_user, _OfUser),
    GROUP.name: (parse_group, _OfGroup),
}


def _holder_in(state: Any) -> Holder | None:
    holder: Holder | None = state.role if isinstance(state, RoleState) else state.held
    return holder

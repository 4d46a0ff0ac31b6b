"""A customer managed policy as a resource."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ..._account.conventions import NOT_VISIBLE_YET
from ..._account.policies.model import Policy
from ..._aws.client import Aws
from ..._aws.shapes import snake_case
from ..._aws.tags import from_aws
from ..._engine.context import TaskAws
from ..._engine.model.effect import Effect
from ..._engine.model.kinds import Address
from ..._engine.model.plan import Plan
from ..._engine.model.resource import Resource, Result, Watched
from ..._engine.model.view import SETTINGS, UNIQUE_ID, Fact, View
from ..._engine.reads.overwrites import digest
from ..._kinds.iam import POLICY
from ..._values.arns import account_of
from ..._values.inputs import Options
from ..desired import DesiredIam
from ..reader import IamReader
from .effects import policy_effects
from .plan import plan_policy
from .read import read_policy
from .spec import PolicySpec, parse_managed_policy


class ManagedPolicyResource(Resource[Policy]):
    """A customer managed policy, with its versions and tags."""

    kind = POLICY
    lagging_reads = (NOT_VISIBLE_YET,)

    def __init__(self, spec: PolicySpec, iam: IamReader, two_steps: bool = False) -> None:
        self._spec, self._iam, self._two_steps = spec, iam, two_steps
        self.name, self.wait = spec.name, spec.wait
        self.named_by = {"PolicyName": spec.name}

    @classmethod
    def alone(cls, options: Options) -> ManagedPolicyResource:
        spec = parse_managed_policy(options)
        return cls(spec, IamReader(DesiredIam(policies=[spec])))

    def in_two_steps(self) -> ManagedPolicyResource:
        """Return the same resource, planned to take access away in its first stage and to grant it in the second."""
        return ManagedPolicyResource(self._spec, self._iam, two_steps=True)

    @classmethod
    def observing(cls, watched: Watched) -> ManagedPolicyResource:
        options = watched.options(
            name=watched.scope["name"],
            path=watched.first_value((SETTINGS, "path")),
            description="" if watched.has("description") else None,
            tags={} if watched.has("tag") else None,
        )
        return cls(parse_managed_policy(options), watched.shared_reader)

    def read(self, aws: TaskAws) -> Policy:
        return read_policy(aws, self._spec, self._iam)

    def plan(self, current: Policy) -> Plan[Policy]:
        return plan_policy(current, self._spec, self._two_steps)

    def locate(self, state: Policy) -> Address:
        return self.address._replace(account=account_of(state.arn))

    def view(self, state: Policy) -> View:
        spec, summary = self._spec, state.summary or {}
        view: dict[str, Result] = {
            SETTINGS: {"path": summary["Path"]} if summary else {},
            UNIQUE_ID: {"": summary["PolicyId"]} if summary else {},
            "document": {"": state.document} if state.document else {},
        }
        if spec.description is not None:
            view["description"] = {"": summary.get("Description") or None}
        if spec.tags.wanted is not None:
            view.update(spec.tags.view(from_aws(summary.get("Tags"))))
        if not spec.present:
            view["attached to"] = {
                f"{entity.lower()} {name}": True
                for entity, names in (state.attachments or {}).items()
                for name in names
            }
        versions = state.other_versions
        if versions is not None:
            view["_versions"] = dict.fromkeys(versions, True)
        if spec.document and not spec.make_default and versions is not None and all(versions.values()):
            view["_spare documents"] = dict.fromkeys(map(digest, versions.values()), True)
            is_stored = digest(spec.document) in view["_spare documents"]
            view["spare version"] = {"": spec.document} if is_stored else {}
        return view

    def report(self, aws: Aws, state: Policy, changed: bool) -> Result:
        if state.summary is None:
            return {"policy": {}}
        defaults = {"description": "", "permissions_boundary_usage_count": 0}
        policy = {**defaults, **snake_case(state.summary), "tags": from_aws(state.summary.get("Tags"))}
        # A task with several entries may not have read these two, so it reports them only if it manages one.
        is_one_of_many = len(self._iam.desired.policies) + len(self._iam.desired.holders) > 1
        if is_one_of_many and self._spec.tags.wanted is None and self._spec.description is None:
            del policy["tags"], policy["description"]
        return {"policy": {**policy, "document": state.document or {}}}

    def manages(self, fact: Fact) -> bool:
        spec, (section, name) = self._spec, fact
        by_section = {"document": spec.document is not None, "tag": spec.tags.decides(name)}
        return not spec.present or by_section.get(section, True)

    def scope(self) -> Mapping[str, Any]:
        return {**self._spec.tags.as_scope(), "name": self._spec.name}

    def effects(self, before: Policy, after: Policy) -> Iterator[Effect]:
        return policy_effects(before, after)

"""An IAM role as a resource."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from .._aws.api import UNKNOWN, Aws
from .._converge.plan import Blocker, Plan
from .._converge.resource import Resource, Result, parse_wait
from .._errors import TaskError
from .._inputs import Options
from ..policy import normalize
from .common import NO_SUCH_ENTITY, NOT_VISIBLE_YET, UNKNOWN_NAME_PATIENCE
from .policy_names import PolicyNames, is_aws_managed
from .role_plan import RoleState, blank_role, plan_create, plan_delete, plan_update, wanted_role
from .role_spec import parse_role
from .role_state import Profile, read_inline_names, read_inline_policies, read_profile, read_profiles_of, read_role

_DEFAULT_ATTACHMENT_QUOTA = 10


class RoleResource(Resource[RoleState]):
    lagging_reads = (NOT_VISIBLE_YET,)

    def __init__(self, options: Options, policy_names: PolicyNames | None = None) -> None:
        self.spec = parse_role(options)
        self.title = f"role {self.spec.name}"
        self.wait = parse_wait(options)
        self._policy_names = policy_names or PolicyNames()
        # A task with many roles sets these: what it has read already, and the roles that it creates after this one.
        self.prefetched: RoleState | None = None
        self.created_later: Collection[str] = ()

    def read(self, aws: Aws) -> RoleState:
        state, self.prefetched = self.prefetched or self.fetch(aws), None
        if self.spec.manage_profile and state.profile is None:
            state = replace(state, profile=read_profile(aws, self.spec.name))
        if not self.spec.present:
            return state
        state = self._with_attachment_quota(aws, self._with_policy_arns(aws, state))
        return replace(state, trusts_unborn_role=state.role is None and self._trusts_unborn_role(aws))

    def fetch(self, aws: Aws) -> RoleState:
        """Read the role itself, with as much as the task needs."""
        role = read_role(aws, self.spec.name)
        if role and not self.spec.present:
            profiles = tuple(profile["InstanceProfileName"] for profile in read_profiles_of(aws, role.name))
            role = replace(role, inline={name: {} for name in read_inline_names(aws, role.name)}, profiles=profiles)
        elif role and self.spec.inline_policies is not None:
            role = replace(role, inline=read_inline_policies(aws, role.name))
        return RoleState(role)

    def plan(self, current: RoleState) -> Plan:
        later_reads = tuple(self._later_reads())
        if not self.spec.present:
            return Plan(tuple(plan_delete(current, self.spec)), later_reads=later_reads)
        problem = None
        if current.unknown_policies:
            problem = (
                f"IAM has no managed policy {' or '.join(current.unknown_policies)}, so {self.title} was left alone. "
                "Check the spelling; a policy that was created moments ago is best given by its ARN."
            )
        if current.role:
            calls = plan_update(current.role, current, self.spec)
        elif self.spec.trust:
            calls = list(plan_create(current, self.spec))
        else:
            calls = plan_update(blank_role(self.spec), current, self.spec)
            problem = f"Role {self.spec.name} does not exist, and creating it needs assume_role_policy_document."
        return Plan(tuple(calls), Blocker(problem, UNKNOWN_NAME_PATIENCE) if problem else None, later_reads)

    def read_back(self, aws: Aws, before: RoleState) -> RoleState | None:
        state = super().read_back(aws, before)
        # A new role's Arn can briefly hold its unique id.
        return None if state and state.role and not state.role.arn.startswith("arn:") else state

    def predict(self, aws: Aws, current: RoleState) -> RoleState:
        if not self.spec.present:
            return RoleState(None)
        role, profile = current.role, current.profile
        if role is None:
            role = blank_role(self.spec)
            arn = aws.identity.iam_arn(f"role{role.path}{role.name}")
            role = replace(role, arn=arn, role_id=UNKNOWN, create_date=UNKNOWN)
        if self.spec.manage_profile:
            arn = profile.arn if profile else role.arn.replace(":role/", ":instance-profile/", 1)
            profile = Profile(role.name, arn, role.name)
        return RoleState(wanted_role(role, current, self.spec), profile)

    def view(self, state: RoleState) -> Result:
        view: Result = {}
        if role := state.role:
            partition = role.arn.split(":")[1] if ":" in role.arn else "aws"
            view = {
                "path": role.path,
                "description": role.description,
                "max_session_duration": role.max_session_duration,
                "assume_role_policy_document": normalize(role.trust, partition),
                "boundary": role.boundary,
                "managed_policies": list(role.attached),
                "inline_policies": {name: normalize(policy) for name, policy in role.inline.items()},
                "tags": dict(role.tags),
            }
        if state.profile and not state.profile.holds_other_than(self.spec.name):
            view["instance_profile"] = {"name": state.profile.name, "role": state.profile.role}
        return view

    def report(self, state: RoleState) -> Result:
        if state.role is None:
            return {"iam_role": {}}
        report = state.role.report()
        if self.spec.inline_policies is not None:
            report["inline_policies"] = dict(state.role.inline)
        if state.profile:
            report["instance_profile"] = {"instance_profile_name": state.profile.name, "arn": state.profile.arn}
        return {"iam_role": report}

    def _later_reads(self) -> Iterator[str]:
        yield from ("iam:GetRole", "iam:ListAttachedRolePolicies")
        if not self.spec.present:
            yield from ("iam:ListRolePolicies", "iam:ListInstanceProfilesForRole")
        elif self.spec.inline_policies is not None:
            yield from ("iam:ListRolePolicies", "iam:GetRolePolicy")
        if self.spec.manage_profile:
            yield "iam:GetInstanceProfile"

    def _with_policy_arns(self, aws: Aws, state: RoleState) -> RoleState:
        unknown = []

        def resolve(reference: str, in_use: Collection[str]) -> str:
            if arn := self._policy_names.resolve(aws, reference, in_use):
                return arn
            unknown.append(reference)
            return aws.identity.iam_arn(f"policy/{reference}")

        role = state.role or blank_role(self.spec)
        arns = tuple(resolve(reference, role.attached) for reference in self.spec.managed_policies or ())
        boundary = self.spec.boundary and resolve(self.spec.boundary, [role.boundary])
        return replace(state, policy_arns=arns, boundary_arn=boundary, unknown_policies=tuple(unknown))

    def _with_attachment_quota(self, aws: Aws, state: RoleState) -> RoleState:
        """Find out whether policies must go before others can come, and if so, that those others exist."""
        role = state.role or blank_role(self.spec)
        wanted = wanted_role(role, state, self.spec).attached
        additions = [arn for arn in wanted if arn not in role.attached]
        peak = len(role.attached) + len(additions)
        if not additions or peak <= _DEFAULT_ATTACHMENT_QUOTA:
            return state

        quota = max(_DEFAULT_ATTACHMENT_QUOTA, len(role.attached))
        with aws.unless_denied():
            quota = aws.call("iam:GetAccountSummary")["SummaryMap"]["AttachedPoliciesPerRoleQuota"]
            if len(wanted) > quota:
                raise TaskError(
                    f"Role {role.name} would have {len(wanted)} managed policies, and this account allows {quota}. "
                    "Combine some, or have the quota raised."
                )
        if not len(wanted) <= quota < peak:
            return state
        missing = [arn for arn in additions if not aws.find("iam:GetPolicy", NO_SUCH_ENTITY, PolicyArn=arn)]
        if typos := list(filter(is_aws_managed, missing)):
            raise TaskError(f"AWS has no policy {typos[0]}, so {self.title} was left alone.", "NoSuchEntity")
        return replace(state, attachment_quota=quota, unknown_policies=state.unknown_policies or tuple(missing))

    def _trusts_unborn_role(self, aws: Aws) -> bool:
        return any(
            (name == self.spec.name.lower() or name in self.created_later) and account == aws.identity.account
            for account, name in self.spec.trusted_roles()
        )

"""For each kind, a resource that wants nothing, and that reads and views what some records of an approved plan do.

So the look at an account before the first write goes through the same reader as each task.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from .._account.kinds import GROUP, OIDC_PROVIDER, POLICY, ROLE, USER
from .._account.users.view import CREDENTIAL
from .._approval.record import Record
from .._cloudformation.kind import STACK
from .._cloudformation.observer import ObservedStack
from .._cloudformation.spec import parse_stack
from .._ec2.instance import INSTANCE, InstanceAccessResource
from .._engine.context import TaskAws
from .._engine.model.mode import Mode
from .._engine.model.resource import Resource
from .._engine.model.view import SETTINGS, View, value_of
from .._iam.desired import DesiredIam
from .._iam.policy.resource import ManagedPolicyResource
from .._iam.policy.spec import parse_managed_policy
from .._iam.provider import OidcProviderResource
from .._iam.reader import IamReader
from .._iam.role.resource import RoleResource
from .._iam.role.spec import parse_role
from .._iam.users.resource import GroupResource, UserResource
from .._iam.users.spec import parse_group, parse_user
from .._resource_policies.registry import BY_KIND
from .._values.inputs import Options
from . import options as specs


class _Watched(NamedTuple):
    name: str
    scope: Mapping[str, Any]
    # All the states that the records know it in.
    states: Sequence[View]

    def has(self, section: str) -> bool:
        return any(section in state for state in self.states)

    def options(self, spec: specs.Spec, **given: Any) -> Options:
        """Return a module's options with their defaults, which leave everything alone."""
        defaults = {name: option.get("default") for name, option in spec.items()}
        return {**defaults, "ignore_tags": self.scope.get("ignore_tags"), **given}


def observers(aws: TaskAws, watched: Sequence[Sequence[Record]]) -> list[Resource[Any]]:
    """Return a resource for each list of records. Those of IAM share a listing of the account, if that is cheaper."""
    iam = IamReader(DesiredIam())
    iam.prefetch(aws, (records[0].located for records in watched))
    resources = []
    for records in watched:
        states = [state for record in records for state in (record.before, record.after) if state is not None]
        kind, name, _account, _region = records[0].address
        resources.append(_OBSERVERS[kind](_Watched(name, records[0].scope, states), iam))
    return resources


def _role(watched: _Watched, iam: IamReader) -> Resource[Any]:
    inline: Options = {"inline_policies": {} if watched.has("inline policy") else None, "purge_inline_policies": False}
    spec = parse_role(watched.options(specs.ROLE, name=watched.name, **inline))
    profiles = tuple(watched.scope["profiles"])
    return RoleResource(replace(spec, profiles=profiles, purge_profiles=watched.has("in instance profile")), iam)


def _user(watched: _Watched, iam: IamReader) -> Resource[Any]:
    # Only a user that is to go has its credentials read.
    state = "absent" if watched.has(CREDENTIAL) else "present"
    return UserResource(parse_user(watched.options(specs.USER, name=watched.name, state=state)), iam)


def _group(watched: _Watched, iam: IamReader) -> Resource[Any]:
    return GroupResource(parse_group(watched.options(specs.GROUP, name=watched.name)), iam)


def _managed_policy(watched: _Watched, iam: IamReader) -> Resource[Any]:
    given = {
        "name": watched.scope["name"],
        "path": next(filter(None, (value_of(state, (SETTINGS, "path")) for state in watched.states)), None),
        "description": "" if watched.has("description") else None,
        "tags": {} if watched.has("tag") else None,
    }
    return ManagedPolicyResource(parse_managed_policy(watched.options(specs.MANAGED_POLICY, **given)), iam)


def _provider(watched: _Watched, _iam: IamReader) -> Resource[Any]:
    thumbprints = next(filter(None, (value_of(state, ("thumbprints", "")) for state in watched.states)), None)
    return OidcProviderResource(
        watched.options(specs.OIDC_PROVIDER, url=watched.scope["issuer"], thumbprints=thumbprints)
    )


def _stack(watched: _Watched, _iam: IamReader) -> Resource[Any]:
    spec = parse_stack(watched.options(specs.STACK, stack_name=watched.name), Mode())
    return ObservedStack(replace(spec, policy={} if watched.has("stack policy") else None), watched.states)


def _instance(watched: _Watched, _iam: IamReader) -> Resource[Any]:
    untouched = {"security_groups": None, "purge_security_groups": False, "instance_profile": None}
    return InstanceAccessResource(watched.options(specs.WAIT, instance_id=watched.name, **watched.scope, **untouched))


def _resource_policy(kind: str) -> Callable[[_Watched, IamReader], Resource[Any]]:
    def observer(watched: _Watched, _iam: IamReader) -> Resource[Any]:
        resource = BY_KIND[kind].to_read(watched.name)
        # What the service adds to a policy is told by the one that the task writes.
        resource.document = value_of(watched.states[-1], ("policy", "")) or {}
        return resource

    return observer


_OBSERVERS: Mapping[str, Callable[[_Watched, IamReader], Resource[Any]]] = {
    ROLE.name: _role,
    USER.name: _user,
    GROUP.name: _group,
    POLICY.name: _managed_policy,
    OIDC_PROVIDER.name: _provider,
    STACK.name: _stack,
    INSTANCE.name: _instance,
    **{kind: _resource_policy(kind) for kind in BY_KIND},
}

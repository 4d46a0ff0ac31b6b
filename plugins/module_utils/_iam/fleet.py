"""The iam_roles task, which manages a fleet: many roles, users, groups, policies and OIDC providers.

They share one listing of the account. Each is planned as it would be alone, and a few threads apply the plans.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from .._account.fresh_listing import fresh_listing
from .._engine.context import TaskAws
from .._engine.model.mode import Mode
from .._engine.model.resource import Resource, Result
from .._engine.run import converge_batch, limit_concurrency
from .._engine.schedule.coordination import Coordination, Ordered, Planners, Plannings
from .._kinds.iam import GROUP, OIDC_PROVIDER, POLICY, ROLE, USER
from .._values.errors import TaskError
from .._values.inputs import Options, parse_entries
from .desired import DesiredIam
from .export.inventory import find_unmanaged
from .order.fleet import order_fleet
from .policy.resource import ManagedPolicyResource
from .policy.spec import parse_managed_policy
from .provider import OidcProviderResource
from .reader import IamReader
from .role.resource import RoleResource
from .role.spec import parse_role
from .users.resource import GroupResource, UserResource
from .users.spec import parse_group, parse_user, with_one_owner_for_each_membership

_Parsed = TypeVar("_Parsed")

# IAM throttles writes at a low rate.
_MOST_WRITERS = 10
_OPTIONS = {kind.name: kind.listed_as for kind in (POLICY, OIDC_PROVIDER, GROUP, USER, ROLE)}


class _Fleet(Coordination):
    def __init__(self, aws: TaskAws, iam: IamReader) -> None:
        self._aws, self._iam = aws, iam

    def order(self, planners: Planners, plannings: Plannings) -> Ordered:
        return order_fleet(planners, plannings, self._iam)

    def prefetch(self, resources: Sequence[Resource[Any]]) -> None:
        self._iam.prefetch(self._aws, (resource.address for resource in resources))


def converge_fleet(options: Options, aws: TaskAws, mode: Mode) -> Result:
    """Bring all of the task's entries to their wanted state, and return the task's result."""
    limit_concurrency(aws, options["concurrency"], _MOST_WRITERS)
    if not options["report_unmanaged"] and all(options[option] is None for option in _OPTIONS.values()):
        raise TaskError("Give roles, users, groups, policies or oidc_providers, or set report_unmanaged.")
    roles, policies = _parse(options, "roles", parse_role), _parse(options, "policies", parse_managed_policy)
    users, groups = with_one_owner_for_each_membership(
        _parse(options, "users", parse_user), _parse(options, "groups", parse_group)
    )
    iam = IamReader(DesiredIam([*roles, *users, *groups], policies))
    resources: list[Resource[Any]] = [
        *(ManagedPolicyResource(spec, iam) for spec in policies),
        *_parse(options, "oidc_providers", OidcProviderResource),
        *(GroupResource(spec, iam) for spec in groups),
        *(UserResource(spec, iam) for spec in users),
        *(RoleResource(spec, iam) for spec in roles),
    ]
    _refuse_contradictions(resources, iam.desired)
    aws.connection.client("iam")  # Connect before the threads start, so that a failure to do so is reported once.

    fleet = _Fleet(aws, iam)
    found: Result = {}
    warnings: list[str] = []
    if options["report_unmanaged"]:
        listing = fresh_listing(aws)
        found["unmanaged"], warnings = find_unmanaged(aws, mode, listing, resources, options["ignore_unmanaged"] or ())
        iam.snapshot.take_from(listing, [resource.address for resource in resources])
    else:
        fleet.prefetch(resources)
    noun = "roles" if len(roles) == len(resources) else "resources"
    results, shared = converge_batch(resources, aws, mode, fleet, noun)

    entries: Result = {option: [] for option in _OPTIONS.values()}
    for resource, result in zip(resources, results, strict=True):
        entries[_OPTIONS[resource.kind.name]].append(result)
    return {**shared, **entries, **found, "warnings": [*shared["warnings"], *warnings]}


def _parse(options: Options, option: str, parse: Callable[[Options], _Parsed]) -> list[_Parsed]:
    return parse_entries(option, options[option], lambda entry: parse({**entry, "ignore_tags": options["ignore_tags"]}))


def _refuse_contradictions(resources: Sequence[Resource[Any]], desired: DesiredIam) -> None:
    """Fail if the entries repeat a name, share an instance profile, or use a policy that is to be absent."""
    for address, count in Counter(resource.address for resource in resources).items():
        if count > 1:
            raise TaskError(
                f"{_OPTIONS[address.kind]} lists {address.name} {count} times. IAM ignores the case of a name."
            )
    present = [spec for spec in desired.roles.values() if spec.present]
    for profile, count in Counter(name.lower() for spec in present for name in spec.profiles).items():
        if count > 1:
            raise TaskError(f"{count} roles ask for the instance profile {profile}, which can hold only one.")
    for spec in (holder for holder in desired.holders.values() if holder.present):
        for reference in filter(None, (*(spec.managed_policies or ()), spec.boundary)):
            policy = desired.own_policy(reference)
            if policy and not policy.present:
                raise TaskError(
                    f"{spec.kind.name.title()} {spec.name} asks for the policy {policy.name}, which is to be absent."
                )

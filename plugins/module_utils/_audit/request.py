"""The request that an audit asks about, with the policy of its resource."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from .._access.linked import client_in
from .._access.paths.audit import Audit, OwnPolicy, Request, principal_with_arn
from .._engine.context import TaskAws
from .._engine.deadline import while_lagging
from .._engine.reads.freshness import is_stale, read_fresh
from .._policy.language.actions import is_sts_action
from .._policy.model.names import TRUST, PolicyRef, Slot
from .._policy.model.patterns import action_pattern
from .._resource_policies.registry import RESOURCE_POLICIES
from .._resource_policies.resource import PolicyState, ResourcePolicy
from .._values.arns import parse_arn
from .._values.errors import AwsError, Match, TaskError
from .._values.inputs import Options, require_format

_ON_OBJECTS = re.compile(r"s3:(?!.*bucket).*(object|multipartupload)", re.IGNORECASE)
_DECIDED_BY_THE_RESOURCE = action_pattern("sts:AssumeRole*"), action_pattern("kms:*")
# A bucket's ARN has no account. S3 answers so when anyone but the owner asks for its policy.
_OF_ANOTHER_ACCOUNT = Match("MethodNotAllowed|405")


class Asked(NamedTuple):
    request: Request
    # Why the resource's own policy is not part of it, although it may have one.
    gap: str = ""


def parse_request(options: Options) -> Request | None:
    """Return the request in the options, or None if the question is about administrators."""
    action, resource = options["action"], options["resource"]
    if action is None:
        if resource is not None:
            raise TaskError("resource needs an action. Without both, the question is who can be an administrator.")
        return None
    resource = "*" if resource is None else resource
    require_format("resource", resource, r"\*|arn:([^:]*:){4}.{1,2000}", "give an ARN, such as arn:aws:s3:::logs/*")
    arn = parse_arn(resource)
    action = f"{arn.service}:*" if action == "*" and arn.service else action
    require_format("action", action, r"[\w-]+:[\w*?]+", "give actions of one service, such as s3:GetObject or s3:Put*")
    if arn.service != "s3" or not {"/", "*"}.isdisjoint(arn.resource):
        return Request(action, resource)
    if _ON_OBJECTS.match(action):
        # No such request is made on the bucket itself, so its objects are meant.
        return Request(action, f"{resource}/*")
    return Request(action, resource, with_contents=not action_pattern(action).is_literal)


def with_own_policy(aws: TaskAws, audit: Audit, request: Request) -> Asked:
    """Add the policy of the request's resource, if that is a role or belongs to a service with a module here."""
    arn, readable = parse_arn(request.resource), [aws.identity.account, *aws.linked_accounts]
    if arn.account.isdigit():
        request = request._replace(owner=arn.account)
        readable = [account for account in readable if account == arn.account]
    if not readable:
        return Asked(request, f"{request.resource} belongs to another account, whose policies have to allow it too")
    role = principal_with_arn(audit.model_of(readable[0]), request.resource)
    if role and role.trust and is_sts_action(request.action):
        return Asked(request._replace(policy=OwnPolicy(TRUST, role.trust, must_allow=True)))
    for service in RESOURCE_POLICIES:
        if holder := re.fullmatch(service.holder_in_arn, request.resource):
            if not {"*", "?"}.isdisjoint(holder[1] + arn.region):
                return Asked(request, f"resource names no one {service.kind.name}, so none's own policy was read")
            return _with_policy_of(aws, service.to_read(holder[1]), request, readable)
    # Nobody can assume a role or use a key by the caller's own policies alone.
    if any(map(action_pattern(request.action).may_overlap, _DECIDED_BY_THE_RESOURCE)):
        return Asked(request, "resource names no one role or key of the account, whose own policy would decide")
    return Asked(request)


def _with_policy_of(aws: TaskAws, resource: ResourcePolicy, request: Request, accounts: Sequence[str]) -> Asked:
    """Only its owner may read a bucket's policy, and its ARN does not say who that is. So each account is asked."""
    errors = []
    for account in accounts:
        try:
            state = _read(client_in(aws, account) if account in aws.linked_accounts else aws, resource, request)
        except AwsError as error:
            if not (error.denied or _OF_ANOTHER_ACCOUNT.matches(error)):
                raise
            errors.append(error)
            continue
        if not (state.exists or state.document):
            return Asked(request, f"{resource.service} has no {resource.title}, so it has no policy of its own yet")
        document = state.document or resource.default_policy(state.holder)
        ref = PolicyRef(Slot.SOLE, f"policy of {resource.title}")
        return Asked(request._replace(policy=OwnPolicy(ref, document, resource.must_allow), owner=account))
    if errors[0].denied:
        raise errors[0]
    return Asked(request, f"{resource.title} belongs to another account, whose policies have to allow it too")


def _read(aws: TaskAws, resource: ResourcePolicy, request: Request) -> PolicyState:
    region = parse_arn(request.resource).region
    aws = (aws.in_region(region) if region else aws).about(resource.title)

    def is_behind(state: PolicyState) -> bool:
        return is_stale(aws, resource.kind, resource.locate(state), lambda: resource.view(state))

    return read_fresh(aws, lambda: while_lagging(aws, lambda: resource.read(aws), resource.lagging_reads), is_behind)

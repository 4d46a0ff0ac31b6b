"""What a deployment does to the roles that its resources run as."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from ..._access.entries import ENTRY, FUNCTION, STACK_RESOURCE, Workload
from ..._account.conventions import SERVICE_LINKED_PATH
from ..._engine.model.effect import Effect, Found, Knowledge
from ..._values.arns import parse_arn
from ..._values.unknown import has_anonymous_unknown, has_unknown
from ..template.given_roles import GivenRole, given_roles
from ..template.resolve import as_mapping
from .declared import Declared
from .pair import TemplatePair
from .policy_effects import own_name
from .resource_types import DEPLOYS_A_TEMPLATE, is_custom

_FUNCTION_TYPE = "AWS::Lambda::Function"
# These take a role's plain name too. Under any other key, a word such as ADMIN need not be a role of IAM.
_TAKES_A_NAME = re.compile(r".*(Role(Arn|ARN)|ServiceRole|ExecutionRole|AutoScalingRole)|AWS::Glue::\w+\.Role")


def workload_effects(
    pair: TemplatePair, old: Declared, new: Declared, physical_ids: Mapping[str, str]
) -> Iterator[Effect]:
    """Yield an effect for each role or instance profile that a resource is newly given."""
    for name in new.deployment.resources:
        before, after = (list(dict.fromkeys(_workloads(name, side))) for side in (old, new))
        function = _function_name(name, new, physical_ids)
        # A function with another name is a new one, which other policies may name.
        is_renamed = bool(before) and function != _function_name(name, old, physical_ids)
        given_up = [one for one in before if one not in after]
        for number, workload in enumerate(after):
            if is_renamed or workload not in before or has_anonymous_unknown(workload):
                found = Found(next(iter(given_up), None), Knowledge.ALL_THERE_IS, pair.subject("resource", name))
                address = STACK_RESOURCE.address(f"{pair.stack} {name} role {number}")
                yield Effect(STACK_RESOURCE, address, {ENTRY: workload}, found=found, is_told=False)
                if function and not has_unknown(function):
                    yield Effect(FUNCTION, FUNCTION.address(function), {"role": workload.role})


def _function_name(name: str, side: Declared, physical_ids: Mapping[str, str]) -> str:
    is_function = name in side.deployment.resources and side.deployment.type_of(name) == _FUNCTION_TYPE
    return own_name(name, side.deployment, physical_ids) if is_function else ""


def _workloads(name: str, side: Declared) -> Iterator[Workload]:
    deployment = side.deployment
    resource_type = deployment.type_of(name) if name in deployment.resources else ""
    # The others are judged in their own ways.
    if is_custom(resource_type) or resource_type in DEPLOYS_A_TEMPLATE or resource_type.startswith("AWS::IAM::"):
        return
    # Rendering is costly, and few resources have any.
    if any(given_roles(dict(as_mapping(deployment.resources[name].get("Properties"))))):
        for given in given_roles(deployment.properties(name)):
            if workload := _workload(given, resource_type, side):
                yield workload


def _workload(given: GivenRole, resource_type: str, side: Declared) -> Workload | None:
    value = given.value
    if given.is_profile and isinstance(value, dict):
        value = value.get("Arn") or value.get("Name")
    if not (value and isinstance(value, str)):
        return None
    if given.is_profile:
        return Workload(profile=side.name_of(value))
    arn = parse_arn(side.known_text(value))
    if arn.resource:
        is_foreign = arn.account.isdigit() and arn.account != side.deployment.reference("AWS::AccountId")
        is_role = arn.resource.startswith("role/") and SERVICE_LINKED_PATH not in arn.resource and not is_foreign
    else:
        is_role = has_unknown(value) or bool(_TAKES_A_NAME.fullmatch(f"{resource_type}.{given.place}"))
    return Workload(role=side.name_of(value)) if is_role else None

"""Look up what the tables of resource types say about how a type affects access."""

from __future__ import annotations

import re

from ..template.model import NESTED_STACK
from .grant_rules import GrantRule
from .granting_types import GRANTING_TYPES
from .inert_types import INERT_PROPERTIES, INERT_TYPES
from .policy_types import POLICY_TYPES

DEPLOYS_A_TEMPLATE = (
    NESTED_STACK,
    "AWS::CloudFormation::StackSet",
    "AWS::ServiceCatalog::CloudFormationProvisionedProduct",
)

_AUTHORIZATION = ("AuthorizationType", "AuthorizerId", "AuthorizationScopes", "ApiKeyRequired")
# The types that define routes, with the properties that `routes` reads for who may call them.
ROUTE_PROPERTIES = {
    "AWS::ApiGateway::Method": ("RestApiId", "ResourceId", "HttpMethod", *_AUTHORIZATION),
    "AWS::ApiGateway::RestApi": ("Body", "BodyS3Location"),
    "AWS::ApiGatewayV2::Api": ("Body", "BodyS3Location", "Target", "RouteKey"),
    "AWS::ApiGatewayV2::Route": ("ApiId", "RouteKey", *_AUTHORIZATION),
    "AWS::Lambda::Url": ("AuthType", "TargetFunctionArn", "Qualifier"),
}

# One word of a name in CamelCase. An acronym such as ACLs is one word.
_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+")
_ACCESS_WORD = re.compile(
    r"(account|acl|credential|grant|grantee|member|membership|permission|principal|share|trust)s?"
    r"|anonymous|policies|policy|public|publicly|shared|sharing|trusted|unauthenticated"
)


def suggests_access(name: str) -> bool:
    """Tell whether the name of a property or a type has a word such as Principal, Member or Account in it."""
    return any(_ACCESS_WORD.fullmatch(word.lower()) for word in _WORD.findall(name))


def is_custom(resource_type: str) -> bool:
    """Tell whether resources of this type are made by code that is not AWS's."""
    return not resource_type.startswith("AWS::") or resource_type.endswith("::CustomResource")


def is_classified(resource_type: str) -> bool:
    """Tell whether the type is in one of the tables."""
    tables = (GRANTING_TYPES, POLICY_TYPES, ROUTE_PROPERTIES, INERT_PROPERTIES, INERT_TYPES)
    return any(resource_type in table for table in tables)


def grant_rules(resource_type: str) -> tuple[GrantRule, ...]:
    """Return the ways in which the type can decide access without an IAM policy."""
    return GRANTING_TYPES.get(resource_type, ())


def is_grant_as_a_whole(resource_type: str) -> bool:
    """Tell whether every property of the type counts for access."""
    return any(rule.covers_whole_resource for rule in grant_rules(resource_type))


def is_separate_policy(resource_type: str) -> bool:
    """Tell whether a resource of this type is only a policy, for something that its other properties name."""
    return resource_type in POLICY_TYPES and POLICY_TYPES[resource_type].is_separate


def policy_paths(resource_type: str) -> tuple[str, ...]:
    """Return the dotted paths at which the type holds an IAM policy."""
    return POLICY_TYPES[resource_type].properties if resource_type in POLICY_TYPES else ()


def deciding_paths(resource_type: str) -> set[str]:
    """Return the dotted paths of the properties that can decide access."""
    of_rules = (path for rule in grant_rules(resource_type) for path in rule.properties)
    return {*of_rules, *policy_paths(resource_type), *ROUTE_PROPERTIES.get(resource_type, ())}


def classified_paths(resource_type: str) -> set[str]:
    """Return the dotted paths of the properties that the tables account for."""
    return {*deciding_paths(resource_type), *INERT_PROPERTIES.get(resource_type, ())}

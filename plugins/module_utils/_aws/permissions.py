"""The ARNs against which AWS authorises a call."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote_plus, urlsplit

from .._values.arns import last_segment, service_principals
from .._values.errors import AwsError
from .._values.unknown import UNKNOWN_TEXT
from .bucket_keys import ANY_KEY
from .client import REGION
from .connection import Connection

Params = Mapping[str, Any]
# The paths of IAM's entities, by kind and lower-case name.
Paths = Mapping[tuple[str, str], str]

# In place of a request parameter: what holds a resource policy, as its ARN or the resource part of that.
HOLDER = "Holder"

# The beginnings of the actions that can only be allowed on "*".
_WITHOUT_RESOURCE = (
    "iam:GetAccount",
    "iam:ListRoles",
    "iam:ListUsers",
    "iam:ListPolicies",
    "iam:ListOpenIDConnectProviders",
    "iam:ListSAMLProviders",
    "ec2:Describe",
    "cloudformation:ListStacks",
    "cloudformation:ListExports",
    "cloudformation:ListImports",
    "cloudformation:DescribeType",
    "cloudformation:DescribeStackDriftDetectionStatus",
    "cloudformation:BatchDescribeTypeConfigurations",
)
# By a word in an IAM action's name, the entity that it acts on. The first word that the name has decides.
_ENTITY_BY_WORD = {
    "ForRole": "Role",
    "ToGroup": "Group",
    "FromGroup": "Group",
    "InstanceProfile": "InstanceProfile",
    "Role": "Role",
    "User": "User",
    "Group": "Group",
    "Policy": "Policy",
}


class Grant(NamedTuple):
    """Permission for one action on one ARN, perhaps under a condition."""

    action: str
    arn: str
    condition_key: str = ""
    # Alternatives, any of which may be the request's value.
    condition_values: tuple[str, ...] = ()


def arns_for(action: str, params: Params, connection: Connection, paths: Paths) -> Iterator[Grant]:
    """Yield the grants that a call needs. What is not known before the real run becomes a wildcard."""
    for grant in _grants(action, params, connection, paths):
        yield grant._replace(arn=UNKNOWN_TEXT.sub("*", grant.arn))


def _grants(action: str, params: Params, connection: Connection, paths: Paths) -> Iterator[Grant]:
    service, identity = action.partition(":")[0], connection.identity
    region = params.get(REGION, connection.region)
    prefix = f"arn:{identity.partition}:{service}:{'' if service == 'iam' else region}:{identity.account}:"
    if "Arn" in params or action.startswith(_WITHOUT_RESOURCE):
        yield Grant(action, params.get("Arn", "*"))
    elif action == "iam:PassRole":
        yield from _passed_roles(params, prefix, connection, paths)
    elif action.startswith("iam:Detach") and params.keys() == {"PolicyName"}:
        # The policy's later holders are not known, so the grant is limited by the policy instead.
        policy_arn = prefix + _with_path("policy", params["PolicyName"], paths)
        yield Grant(action, "*", "iam:PolicyARN", (policy_arn,))
    elif service == "kms" and "alias/" in params["KeyId"]:
        alias = params["KeyId"][params["KeyId"].index("alias/") :]
        yield Grant(action, f"{prefix}key/*", "kms:ResourceAliases", (alias,))
    else:
        if service == "iam":
            names = _iam_resources(action, params, paths)
        else:
            names = _regional_resources(action, params, identity.partition, region)
        for name in names:
            yield Grant(action, name if name.startswith(("arn:", "*")) else prefix + name)


def _iam_resources(action: str, params: Params, paths: Paths) -> list[str]:
    """Return what an IAM call acts on, as ARNs or as their resource parts."""
    if "OpenIDConnect" in action:
        return _provider_resources(action, params)
    # All the others act on a user's credentials.
    entity = next((entity for word, entity in _ENTITY_BY_WORD.items() if word in action), "User")
    if entity == "Policy" and "PolicyArn" in params:
        return [params["PolicyArn"]]
    if f"{entity}Name" not in params:
        return []
    kind = "instance-profile" if entity == "InstanceProfile" else entity.lower()
    name = params[f"{entity}Name"]
    # What does not exist yet is authorised without its path.
    return [f"{kind}/{name}", _with_path(kind, name, paths)]


def _provider_resources(action: str, params: Params) -> list[str]:
    if "OpenIDConnectProviderArn" in params:
        return [params["OpenIDConnectProviderArn"]]
    issuer = params["Url"].removeprefix("https://")
    # For a URL with a path, a create has been seen to be authorised on the host alone, and on the whole issuer.
    if action.startswith(("iam:Create", "iam:Tag")):
        host = issuer.partition("/")[0]
        return [f"oidc-provider/{issuer}", f"oidc-provider/{host}"]
    return [f"oidc-provider/{issuer}"]


def _with_path(kind: str, name: str, paths: Paths) -> str:
    """Return the resource part of an entity's ARN. An unknown path is a wildcard, as names are unique across paths."""
    path = paths.get((kind, name.lower()), "/*/")
    return f"{kind}{path}{name}"


def _passed_roles(params: Params, prefix: str, connection: Connection, paths: Paths) -> Iterator[Grant]:
    """Yield the grants of iam:PassRole for a stack's service role, or for the role in an instance profile."""
    partition = connection.identity.partition
    if "RoleARN" in params:
        yield Grant(
            "iam:PassRole", params["RoleARN"], "iam:PassedToService", service_principals("cloudformation", partition)
        )
        return
    if "RoleName" in params:
        arns = [prefix + _with_path("role", params["RoleName"], paths)]
    else:
        profile = params.get("IamInstanceProfile", {})
        name = last_segment(profile.get("Name") or profile.get("Arn") or params["InstanceProfileName"])
        # Of a profile that is yet to be made, the report finds the role among the run's other plans.
        arns = [f"{prefix}instance-profile/{name}"]
        with suppress(AwsError):
            reply = connection.call("iam:GetInstanceProfile", {"InstanceProfileName": name}, name)
            arns = [role["Arn"] for role in reply["InstanceProfile"]["Roles"]] or arns
    for arn in arns:
        yield Grant("iam:PassRole", arn, "iam:PassedToService", service_principals("ec2", partition))


def _regional_resources(action: str, params: Params, partition: str, region: str) -> list[str]:
    """Return what a call to any service but IAM acts on, as ARNs or as their resource parts."""
    service = action.partition(":")[0]
    if HOLDER in params:
        holder = params[HOLDER]
        return [f"arn:{partition}:s3:::{holder}" if service == "s3" and not holder.startswith("arn:") else holder]
    if service == "cloudformation" and "StackName" in params:
        name = params["StackName"]
        return [f"{name.rpartition('/')[0]}/*" if name.startswith("arn:") else f"stack/{name}/*"]
    if service == "s3":
        return [f"arn:{partition}:s3:::{_s3_resource(action, params)}"]
    if service == "ssm":
        return [_ssm_parameter(name, partition, region) for name in params["Names"]]
    if service == "kms":
        return [params["KeyId"] if params["KeyId"].startswith("arn:") else f"key/{params['KeyId']}"]
    if service == "elasticfilesystem":
        return [f"file-system/{params['FileSystemId']}"]
    if service == "ec2":
        resources = [f"instance/{params['InstanceId']}"]
        if "NetworkInterface" in action:
            resources.append(f"network-interface/{params.get('NetworkInterfaceId', '*')}")
            resources += [f"security-group/{group}" for group in params.get("Groups", ["*"])]
        return resources
    return ["*"]


def _ssm_parameter(name: str, partition: str, region: str) -> str:
    if name.startswith("arn:"):
        return name
    resource = f"parameter/{name.partition(':')[0].removeprefix('/')}"
    # AWS's public parameters belong to no account.
    return f"arn:{partition}:ssm:{region}::{resource}" if resource.startswith("parameter/aws/service/") else resource


def _s3_resource(action: str, params: Params) -> str:
    """Return the bucket, or bucket/key, that an S3 call acts on."""
    if "Bucket" in params:
        return f"{params['Bucket']}/{params.get('Key', ANY_KEY)}" if "Object" in action else params["Bucket"]
    url = urlsplit(params["TemplateURL"])
    bucket = url.netloc.rpartition(".s3")[0]
    return f"{bucket}{unquote_plus(url.path)}".removeprefix("/")

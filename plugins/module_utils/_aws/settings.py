"""Who to call AWS as, and where: the connection options, completed from the environment."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._values.arns import account_of
from .._values.errors import TaskError
from .._values.inputs import Options, require_format
from .tags import to_aws

_ENVIRONMENT = {
    "access_key": ("AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"),
    "secret_key": ("AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"),
    "session_token": ("AWS_SESSION_TOKEN",),
    "profile": ("AWS_PROFILE", "AWS_DEFAULT_PROFILE"),
    "region": ("AWS_REGION", "AWS_DEFAULT_REGION"),
    "endpoint_url": ("AWS_URL",),
    "aws_ca_bundle": ("AWS_CA_BUNDLE",),
}
SESSION_NAME = "steady.aws"
_ROLE_ARN = r"arn:[\w-]+:iam::\d{12}:role/\S+", "give a role's ARN"
_KEYS = ("access_key", "secret_key", "session_token")


@dataclass(frozen=True)
class Settings:
    """All that a connection is made from."""

    access_key: str | None = field(repr=False)
    secret_key: str | None = field(repr=False)
    session_token: str | None = field(repr=False)
    profile: str | None
    region: str | None
    endpoint_url: str | None
    # As in botocore: a CA bundle's path, False to skip the check, or None for the default.
    verify: str | bool | None
    config: dict[str, Any] = field(repr=False)
    # The AssumeRole requests to make, in order.
    role_chain: list[dict[str, Any]]
    allowed_accounts: list[str] | None

    def in_region(self, region: str | None) -> Settings:
        """Return the same settings for another region."""
        return replace(self, region=region)

    def assuming(self, role_arn: str) -> Settings:
        """Return the settings for reading as one more role, in whichever account that is."""
        request = {"RoleArn": role_arn, "RoleSessionName": SESSION_NAME}
        return replace(self, role_chain=[*self.role_chain, request], allowed_accounts=None)

    def fingerprint(self) -> str:
        """Return a text that is equal only for the same identity, region and endpoint.

        It includes the environment, which botocore reads too.
        """
        return json.dumps([vars(self), dict(os.environ), os.getcwd(), os.getpid()], sort_keys=True)


def parse_settings(options: Options) -> Settings:
    """Validate the connection options, and fill in from the environment those that are not set."""
    bundle = _setting(options, "aws_ca_bundle")
    return Settings(
        **_identity(options),
        region=_setting(options, "region"),
        endpoint_url=_setting(options, "endpoint_url"),
        verify=(bundle and os.path.expanduser(bundle)) if options["validate_certs"] else False,
        config=options["aws_config"] or {},
        role_chain=[_assume_role_request(hop, index > 0) for index, hop in enumerate(options["assume_role"])],
        allowed_accounts=_allowed_accounts(options["allowed_account_ids"]),
    )


def _setting(options: Options, name: str) -> str | None:
    """Return the option or, failing that, the first of its environment variables that is set."""
    candidates = [options[name], *(os.environ.get(variable) for variable in _ENVIRONMENT[name])]
    return next((value for value in candidates if value), None)


def _identity(options: Options) -> dict[str, Any]:
    """Return the profile or the access keys.

    An identity that the task names whole is never mixed with one from the environment.
    """
    names = (*_KEYS, "profile")
    if options["profile"] or (options["access_key"] and options["secret_key"]):
        identity = {name: options[name] or None for name in names}
    else:
        identity = {name: _setting(options, name) for name in names}
    # A key read from a file often ends in a newline.
    identity = {name: value and value.strip() for name, value in identity.items()}
    if identity["profile"] and any(identity[name] for name in _KEYS):
        raise TaskError(
            f"Both the profile {identity['profile']} and access keys are set, and they may be different accounts. "
            "Remove one, or name the one to use in the task's options, which outrank the environment."
        )
    if bool(identity["access_key"]) != bool(identity["secret_key"]):
        raise TaskError("access_key and secret_key must be set together.")
    return identity


def _assume_role_request(hop: Options, chained: bool) -> dict[str, Any]:
    """Turn an entry of assume_role into AssumeRole's parameters. `chained` is set for all but the first."""
    require_format("assume_role.role_arn", hop["role_arn"], *_ROLE_ARN)
    for name in ("session_name", "source_identity"):
        require_format(f"assume_role.{name}", hop[name], r"[\w+=,.@-]{2,64}", "use 2 to 64 of A-Z a-z 0-9 _+=,.@-")
    longest = 3600 if chained else 43200
    if hop["duration"] is not None and not 900 <= hop["duration"] <= longest:
        why = ", which is AWS's limit for a chained role" if chained else ""
        raise TaskError(f"assume_role.duration for {hop['role_arn']} must be from 900 to {longest} seconds{why}.")
    request = {
        "RoleArn": hop["role_arn"],
        "RoleSessionName": hop["session_name"],
        "ExternalId": hop["external_id"],
        "DurationSeconds": hop["duration"],
        "Policy": hop["policy"],
        "PolicyArns": [{"arn": arn} for arn in hop["policy_arns"] or ()],
        "Tags": to_aws({key: str(value) for key, value in (hop["tags"] or {}).items()}),
        "SourceIdentity": hop["source_identity"],
    }
    return {name: value for name, value in request.items() if value}


def _allowed_accounts(accounts: list[str] | None) -> list[str] | None:
    if accounts == []:
        raise TaskError("allowed_account_ids is empty, which allows no account. List one, or leave the option out.")
    return parse_accounts("allowed_account_ids", accounts)


def parse_accounts(option: str, accounts: list[str] | None) -> list[str] | None:
    """Return a list option, after checking that each entry is an account id."""
    for account in accounts or ():
        rule = "an account id has 12 digits. Quote it: YAML reads a leading zero as octal"
        require_format(option, account or "", r"\d{12}", rule)
    return accounts


def parse_linked_accounts(role_arns: Sequence[str]) -> dict[str, str]:
    """Return, by account, the role through which to read it. Of several for one account, the last counts."""
    for arn in role_arns:
        require_format("linked_accounts", arn or "", *_ROLE_ARN)
    return {account_of(arn): arn for arn in role_arns}

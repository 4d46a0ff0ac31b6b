"""The options that every module has, and checking values as Ansible would. Each kind declares its own options."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from .._aws.settings import SESSION_NAME
from .._values.errors import TaskError
from .._values.inputs import Options, Spec

CONNECTION: Spec = {
    "region": {"type": "str", "aliases": ["aws_region"]},
    "profile": {"type": "str", "aliases": ["aws_profile"]},
    "access_key": {"type": "str", "aliases": ["aws_access_key_id", "aws_access_key"], "no_log": False},
    "secret_key": {"type": "str", "aliases": ["aws_secret_access_key", "aws_secret_key"], "no_log": True},
    "session_token": {"type": "str", "aliases": ["aws_session_token"], "no_log": True},
    "endpoint_url": {"type": "str", "aliases": ["aws_endpoint_url"]},
    "aws_ca_bundle": {"type": "path"},
    "validate_certs": {"type": "bool", "default": True},
    "aws_config": {"type": "dict"},
    # No Ansible type takes both a mapping and a list of mappings, so ASSUME_ROLE is checked separately.
    "assume_role": {"type": "raw"},
    "allowed_account_ids": {"type": "list", "elements": "str"},
    "propagation_timeout": {"type": "int", "default": 120},
}

GUARD: dict[str, Any] = {
    "type": "dict",
    "options": {
        "no_new_access": {"type": "bool", "default": False},
        "no_new_administrators": {"type": "bool", "default": False},
        "within": {"type": "raw"},
        "never": {"type": "list", "elements": "str"},
        "trusted_accounts": {"type": "list", "elements": "str"},
        "trusted_organizations": {"type": "list", "elements": "str"},
        "exempt": {
            "type": "list",
            "elements": "dict",
            "options": {
                "subject": {"type": "str", "required": True},
                "reason": {"type": "str", "required": True},
                "actions": {"type": "list", "elements": "str"},
                "resources": {"type": "list", "elements": "str"},
                "principals": {"type": "list", "elements": "str"},
                "condition": {"type": "dict"},
                "until": {"type": "str"},
            },
        },
    },
}

# Every module takes these, even where they have nothing to do, so that module_defaults can set them for a play.
RULES: Spec = {
    "guard": GUARD,
    "linked_accounts": {"type": "list", "elements": "str"},
    "ignore_tags": {"type": "list", "elements": "str"},
}

ASSUME_ROLE: Spec = {
    "role_arn": {"type": "str", "required": True},
    "session_name": {"type": "str", "default": SESSION_NAME},
    "external_id": {"type": "str"},
    "duration": {"type": "int"},
    "policy": {"type": "raw"},
    "policy_arns": {"type": "list", "elements": "str"},
    "tags": {"type": "dict"},
    "source_identity": {"type": "str"},
}


def validated(subject: str, spec: Spec, values: Options) -> Options:
    """Do as `checked` does. An error starts with the subject."""
    try:
        return checked(spec, values)
    except TaskError as error:
        raise TaskError(f"{subject}: {error}") from None


def checked(spec: Spec, values: Options, **rules: Any) -> Options:
    """Check values that Ansible has not checked, as it would, and fill in their defaults."""
    result = ArgumentSpecValidator(spec, **rules).validate(dict(values))
    if result.error_messages:
        unknown = "unsupported key " if result.unsupported_parameters else ""
        raise TaskError(f"{unknown}{result.error_messages[-1]}")
    options: Options = result.validated_parameters
    return options

"""Argument specs that several modules share. Their documentation is in doc_fragments."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from .._values.errors import TaskError
from .._values.inputs import Options

Spec = dict[str, dict[str, Any]]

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
        "within": {"type": "raw"},
        "never": {"type": "list", "elements": "str"},
        "trusted_accounts": {"type": "list", "elements": "str"},
        "exempt": {
            "type": "list",
            "elements": "dict",
            "options": {"subject": {"type": "str", "required": True}, "reason": {"type": "str", "required": True}},
        },
    },
}

# Every module takes these, even where they have nothing to do, so that module_defaults can set them for a play.
RULES: Spec = {"guard": GUARD, "ignore_tags": {"type": "list", "elements": "str"}}

ASSUME_ROLE: Spec = {
    "role_arn": {"type": "str", "required": True},
    "session_name": {"type": "str", "default": "steady.aws"},
    "external_id": {"type": "str"},
    "duration": {"type": "int"},
    "policy": {"type": "raw"},
    "policy_arns": {"type": "list", "elements": "str"},
    "tags": {"type": "dict"},
    "source_identity": {"type": "str"},
}

STATE: Spec = {"state": {"type": "str", "choices": ["present", "absent"], "default": "present"}}

TAGS: Spec = {
    "tags": {"type": "dict", "aliases": ["resource_tags"]},
    "purge_tags": {"type": "bool", "default": True},
}

WAIT: Spec = {
    "wait": {"type": "bool", "default": True},
    "wait_timeout": {"type": "int", "default": 120},
    "settle_time": {"type": "int", "default": 0},
}

RESOURCE_POLICY: Spec = {
    **STATE,
    "policy": {"type": "raw"},
    "purge_statements": {"type": "bool", "default": True},
    **WAIT,
}
RESOURCE_POLICY_RULES: dict[str, Any] = {"required_if": [["state", "present", ["policy"]]]}

LOCKOUT: Spec = {"bypass_policy_lockout_safety_check": {"type": "bool", "default": False, "no_log": False}}

_HOLDER: Spec = {
    **STATE,
    "path": {"type": "str", "aliases": ["prefix", "path_prefix"]},
    "managed_policies": {"type": "list", "elements": "str", "aliases": ["managed_policy"]},
    "purge_policies": {"type": "bool", "default": True, "aliases": ["purge_policy", "purge_managed_policies"]},
    "inline_policies": {"type": "dict"},
    "purge_inline_policies": {"type": "bool", "default": True},
    **WAIT,
}

ROLE: Spec = {
    "name": {"type": "str", "required": True, "aliases": ["role_name"]},
    **_HOLDER,
    "description": {"type": "str"},
    "assume_role_policy_document": {"type": "raw"},
    "boundary": {"type": "str", "aliases": ["boundary_policy_arn"]},
    "max_session_duration": {"type": "int"},
    "instance_profiles": {"type": "list", "elements": "str"},
    "create_instance_profile": {"type": "bool", "default": False},
    "delete_instance_profile": {"type": "bool", "default": False},
    **TAGS,
}

USER: Spec = {
    "name": {"type": "str", "required": True, "aliases": ["user_name"]},
    **_HOLDER,
    "boundary": {"type": "str", "aliases": ["boundary_policy_arn", "permissions_boundary"]},
    "groups": {"type": "list", "elements": "str"},
    "purge_groups": {"type": "bool", "default": True},
    **TAGS,
}

GROUP: Spec = {
    "name": {"type": "str", "required": True, "aliases": ["group_name"]},
    **_HOLDER,
    "users": {"type": "list", "elements": "str"},
    "purge_users": {"type": "bool", "default": True},
}

# In iam_user and iam_group these have no default, since amazon.aws's modules of those names only add.
PURGE_POLICIES_IF_ASKED: Spec = {"purge_policies": {"type": "bool", "aliases": _HOLDER["purge_policies"]["aliases"]}}
PURGE_USERS_IF_ASKED: Spec = {"purge_users": {"type": "bool"}}

MANAGED_POLICY: Spec = {
    "name": {"type": "str", "required": True, "aliases": ["policy_name"]},
    **STATE,
    "path": {"type": "str", "aliases": ["prefix", "path_prefix"]},
    "description": {"type": "str", "aliases": ["policy_description"]},
    "policy": {"type": "raw"},
    "make_default": {"type": "bool", "default": True},
    "only_version": {"type": "bool", "default": False},
    **TAGS,
    **WAIT,
}

OIDC_PROVIDER: Spec = {
    "url": {"type": "str", "required": True},
    **STATE,
    "client_ids": {"type": "list", "elements": "str"},
    "purge_client_ids": {"type": "bool", "default": True},
    "thumbprints": {"type": "list", "elements": "str"},
    **TAGS,
    **WAIT,
}

_ALARM_TYPES = ["AWS::CloudWatch::Alarm", "AWS::CloudWatch::CompositeAlarm"]

STACK: Spec = {
    "stack_name": {"type": "str", "required": True},
    **STATE,
    "template": {"type": "path"},
    "template_body": {"type": "raw"},
    "template_url": {"type": "str"},
    "template_bucket": {"type": "str"},
    "package_exclude": {"type": "list", "elements": "str", "default": []},
    "template_parameters": {"type": "dict", "default": {}},
    "update_no_echo": {"type": "str", "choices": ["always", "on_create"], "default": "always"},
    "reveal_outputs": {"type": "bool", "default": False},
    "force_update": {"type": "bool", "default": False},
    "import_existing_resources": {"type": "bool", "default": False},
    "rollback_triggers": {
        "type": "list",
        "elements": "dict",
        "options": {
            "arn": {"type": "str", "required": True},
            "type": {"type": "str", "choices": _ALARM_TYPES, "default": _ALARM_TYPES[0]},
        },
    },
    "rollback_monitoring_time": {"type": "int"},
    "role_arn": {"type": "str"},
    "role_settle_time": {"type": "int", "default": 15},
    "capabilities": {"type": "list", "elements": "str", "default": ["CAPABILITY_IAM", "CAPABILITY_NAMED_IAM"]},
    "notification_arns": {"type": "list", "elements": "str"},
    "termination_protection": {"type": "bool"},
    "stack_policy": {"type": "path"},
    "stack_policy_body": {"type": "raw"},
    "stack_policy_on_update_body": {"type": "raw"},
    "disable_rollback": {"type": "bool", "default": False},
    "on_create_failure": {"type": "str", "choices": ["DO_NOTHING", "ROLLBACK", "DELETE"]},
    "create_timeout": {"type": "int"},
    "continue_update_rollback": {"type": "bool", "default": False},
    "resources_to_skip": {"type": "list", "elements": "str"},
    "retain_resources": {"type": "list", "elements": "str"},
    "preview": {"type": "bool", "default": False},
    "fail_on_replacement": {"type": "bool", "default": False},
    "detect_drift": {"type": "bool", "default": False},
    "create_changeset": {"type": "bool", "default": False},
    "execute_changeset": {"type": "bool", "default": False},
    "changeset_name": {"type": "str"},
    "wait": {"type": "bool", "default": True},
    "wait_timeout": {"type": "int", "default": 3600},
    "cancel_on_timeout": {"type": "bool", "default": False},
    "events_limit": {"type": "int", "default": 200},
    **TAGS,
}

# Ansible's checks between the options of a stack.
STACK_RULES: dict[str, Any] = {
    "mutually_exclusive": [["template", "template_body", "template_url"], ["stack_policy", "stack_policy_body"]],
    "required_if": [["execute_changeset", True, ["changeset_name"]]],
}

# One of the stacks of cloudformation_stacks. Its state is the task's unless it gives one.
STACK_ENTRY: Spec = {
    **STACK,
    "state": {**STATE["state"], "default": None},
    "region": CONNECTION["region"],
    "depends_on": {"type": "list", "elements": "str"},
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

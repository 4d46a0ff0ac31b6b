"""Specs and states for the planners' tables."""

import importlib

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.steady.aws.plugins.module_utils._iam.identity.plan import Lookups
from ansible_collections.steady.aws.plugins.module_utils._iam.role.plan import RoleState

IAM = "arn:aws:iam::123456789012:"


def options(module, **given):
    entry = importlib.import_module(f"ansible_collections.steady.aws.plugins.modules.{module}").ENTRY
    checked = ArgumentSpecValidator(entry.argument_spec).validate(given)
    assert not checked.error_messages
    return checked.validated_parameters


def allow(action, resource="*"):
    return {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": action, "Resource": resource}]}


def trusting(principal, kind="AWS"):
    statement = {"Effect": "Allow", "Principal": {kind: principal}, "Action": "sts:AssumeRole"}
    return {"Version": "2012-10-17", "Statement": [statement]}


def actions(plan):
    return [call.action.partition(":")[2] for call in plan.calls]


def role_state(role, profiles=None, **fields):
    """Return a role's state. The fields may be those of its lookups too."""
    lookups = {name: fields.pop(name) for name in Lookups._fields if name in fields}
    return RoleState(role, profiles or {}, Lookups(**lookups), **fields)

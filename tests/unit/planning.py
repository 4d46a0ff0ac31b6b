"""Specs and states for the planners' tables."""

import importlib

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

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

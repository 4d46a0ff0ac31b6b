"""Fixtures that review a list of tasks as one playbook, and apply it."""

import json
from typing import NamedTuple

import pytest
import yaml

from tests.support import GITHUB, IAM, TRUST, allow, template


class Task(NamedTuple):
    module: str
    options: object


def role(name="web", **options):
    return Task("iam_role", {"name": name, "assume_role_policy_document": TRUST, **options})


def entered_by(trust, name, **options):
    return role(name, **{**options, "assume_role_policy_document": trust})


def managed(name="shared", **options):
    return Task("iam_managed_policy", {"name": name, **options})


def stack(**options):
    return Task("cloudformation_stack", {"stack_name": "app", **options})


def fleet(*tasks):
    """Return one iam_roles task with the options of these role and policy tasks."""
    lists = {"roles": "iam_role", "policies": "iam_managed_policy"}
    entries = {key: [task.options for task in tasks if task.module == module] for key, module in lists.items()}
    return Task("iam_roles", {key: own for key, own in entries.items() if own})


def stack_role(*inline, **properties):
    policies = [{"PolicyName": f"p{number}", "PolicyDocument": one} for number, one in enumerate(inline)]
    return {
        "Type": "AWS::IAM::Role",
        "Properties": {"AssumeRolePolicyDocument": TRUST, "Policies": policies, **properties},
    }


def stack_policy(document, kind="ManagedPolicy", **properties):
    return {"Type": f"AWS::IAM::{kind}", "Properties": {"PolicyDocument": document, **properties}}


def deploying(outputs=(), parameters=None, **resources):
    return stack(template_body=template(parameters, {name: {"Value": {"Ref": name}} for name in outputs}, **resources))


def adding(document):
    inline = {"inline_policies": {"added": document}, "purge_inline_policies": False}
    return Task("iam_role", lambda outputs: {"name": outputs["Role"], **inline})


def gains(result):
    return {(entry["subject"], *entry["actions"]) for entry in result["access"]["gained"]}


ADMIN = "arn:aws:iam::aws:policy/AdministratorAccess"
SHARED = f"{IAM}policy/shared"
PROVIDER = Task("iam_openid_connect_provider", {"url": GITHUB, "client_ids": ["sts.amazonaws.com"]})
WIDENED = managed(policy=allow(["s3:GetObject", "s3:PutObject"]))


@pytest.fixture
def tasks(run):
    """Run tasks as one playbook, up to the first that fails. Options may be a function of the stacks' outputs."""

    def tasks(listed, check=False, diff=False, guard=None, **briefing):
        results, outputs = [], {}
        for number, (module, options) in enumerate(listed):
            given = {"guard": guard, **(options(outputs) if callable(options) else options)}
            results.append(run(module, check, diff, fails=None, same_run=number > 0, briefing=briefing, **given))
            outputs.update(results[-1].get("stack_outputs", {}))
            if results[-1].get("failed"):
                break
        return results

    return tasks


@pytest.fixture
def verdict(tasks):
    return lambda *listed, **options: tasks(listed, check=True, diff=True, **options)[-1]


@pytest.fixture
def reviewed(tasks, notes):
    """Check the tasks with the report on, and return the records of their plan."""

    def reviewed(*listed):
        result = tasks(listed, check=True, reported=True)[-1]
        assert "msg" not in result, result["msg"]
        return json.loads(json.dumps(notes["records"]))

    return reviewed


def suggested(result):
    """Return the exemptions with which a refusal ends, as a playbook would have them."""
    _reasons, _heading, lines = result["msg"].partition("If this is meant, add to guard.exempt:\n")
    return yaml.safe_load(lines) or []

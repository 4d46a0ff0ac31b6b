"""States and specs for the tables of the stack's planner."""

from dataclasses import replace

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.changes.schema import TypeSchema
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.changes.update import no_schemas
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.plan.planner import plan_stack
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.change_sets import ChangeSet
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.compare import (
    StackComparison,
    compare_stack,
)
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.consequences import deployment_changes
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.deployed import Deployed
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.parameters import resolve_parameters
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.stack import Stack
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.state import Source, StackState
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.wanted import Wanted
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.spec import parse_stack
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.model import Template
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.resolve import resolve
from ansible_collections.steady.aws.plugins.module_utils._engine.model.mode import Mode

from tests.support import entry_of

ID = "arn:aws:cloudformation:us-east-1:123456789012:stack/app/1"
ROLE = "arn:aws:iam::123456789012:role/deployer"
ALARM = "arn:aws:cloudwatch:us-east-1:123456789012:alarm:errors"
POLICY = {"Statement": [{"Effect": "Allow", "Action": "Update:*", "Principal": "*", "Resource": "*"}]}
UNKNOWN = "known-after-apply"
BODY = """
Description: Orders
Parameters:
  Name: {Type: String, Default: a}
  Idle: {Type: String, Default: a}
  Key: {Type: String, NoEcho: true, Default: hunter2}
Conditions: {Never: !Equals [a, b]}
Resources:
  Queue: {Type: Q, Properties: {QueueName: !Ref Name}}
  Alias: {Type: A, Properties: {Target: !GetAtt Queue.Arn}}
  Topic: {Type: T, Properties: {Size: 1, Key: !Ref Key}}
  Spare: {Type: Q, Condition: Never, Properties: {Size: 7}}
Outputs:
  Queue: {Value: !GetAtt Queue.Arn}
  Alias: {Value: !Ref Alias}
  Topic: {Value: !Ref Topic}
  Label: {Value: !Sub 'the ${Name}'}
"""
DEPLOYED = resolve(Template(BODY), {"Name": "a", "Idle": "a"})
OUTPUTS = {"Queue": "q", "Alias": "al", "Topic": "t", "Label": "the a"}
LIVE = Stack(ID, "UPDATE_COMPLETE", parameters={"Name": "a", "Idle": "a", "Key": "****"}, outputs=OUTPUTS)
SHELL = Stack(ID, "REVIEW_IN_PROGRESS")
NO_CHANGES = ChangeSet("arn", "FAILED", "UNAVAILABLE", "The submitted information didn't contain changes.")
RENAME = {"template_parameters": {"Name": "b"}}
SECRET = {"template_parameters": {"Key": "correct-horse"}}
REVIEW = {"create_changeset": True, "changeset_name": "release"}
EXECUTE = {"execute_changeset": True, "changeset_name": "release"}
PLAIN = Mode(check=True)
SCHEMAS = {
    "Q": TypeSchema(create_only=["QueueName"], settable=["QueueName", "Size"]),
    "A": TypeSchema(settable=["Target"]),
    "T": TypeSchema(settable=["Size", "Key"]),
}


def schema_of(resource_type):
    return SCHEMAS.get(resource_type, TypeSchema(unread_reason="it is denied"))


def situation(stack=LIVE, known=None, mode=PLAIN, **options):
    """Return the state that reading would give for a stack that was deployed from BODY, and the task's spec."""
    entry = entry_of("cloudformation_stack")
    template = {} if options.get("execute_changeset") else {"template_body": BODY}
    checked = ArgumentSpecValidator(entry.argument_spec).validate({"stack_name": "app", **template, **options})
    spec, live = parse_stack(checked.validated_parameters, mode), stack if stack and stack.live else None
    state = StackState(stack, new=not live)
    if live:
        state = replace(state, deployed=Deployed(live, DEPLOYED, []))
    if spec.template:
        parameters = resolve_parameters(spec.parameters, spec.template.declarations, live, True, spec.keep_secrets)
        wanted = Wanted(resolve(spec.template, {p.name: p.stored for p in parameters if not p.secret}), parameters)
        comparison = compare_stack(state.deployed, wanted, live, spec) if live else StackComparison()
        state = replace(state, wanted=wanted, comparison=comparison, source=Source({"TemplateBody": BODY}))
    state = replace(state, **known or {})
    changes = deployment_changes(state, spec, schema_of if spec.needs_analysis else no_schemas)
    return replace(state, changes=changes), spec


def plan(*args, **options):
    return plan_stack(*situation(*args, **options))


def actions(planned):
    return ["ask"] if planned.question else [call.action.partition(":")[2] for call in planned.calls]


def edit(old, new):
    return {"template_body": BODY.replace(old, new)}


def answer(name="Queue", action="Modify", replacement="False", evaluation="Static"):
    detail = {"Evaluation": evaluation, "ChangeSource": "DirectModification", "Target": {"Name": "Size"}}
    entry = {"LogicalResourceId": name, "ResourceType": "Q", "Action": action, "Replacement": replacement}
    return {"question_result": ChangeSet("arn", "CREATE_COMPLETE", entries=({**entry, "Details": [detail]},))}


def holding(**head):
    return {
        "change_set": ChangeSet("arn:release", "CREATE_COMPLETE", head=head),
        "comparison": StackComparison(("it",)),
    }

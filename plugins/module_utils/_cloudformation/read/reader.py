"""Reading what a stack holds and what the task wants of it, with all else that the plan will need."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING

from ..._aws.client import Aws
from ..._engine.context import TaskAws
from ..._kinds.stacks import READS
from ..._values.errors import Match, TaskError
from ..._values.unknown import UNKNOWN
from ..spec import StackSpec
from ..storage import NoSuchObjectError, StoredTemplate, fetch_template
from ..template.model import ParameterDeclaration, Template
from ..template.resolve import walk_stacks
from .change_sets import ChangeSet, find_change_set
from .compare import StackComparison, compare, compare_stack
from .deployed import read_deployed, read_template
from .effects import current_policy, current_stack
from .need_to_ask import find_abandoned_questions, needs_question, reason_against_question
from .parameters import Parameter, guess_declarations, resolve_parameters, with_other_secrets
from .request import change_set_name
from .source import packaged, source_of
from .stack import SUCCEEDED, Stack, parameter_values, pseudo_parameters
from .state import Source, StackState
from .statuses import require_updatable
from .wanted import Wanted, WantedReader

if TYPE_CHECKING:
    from ..packaging.package import Artifact

_NEEDS_ACCOUNT = re.compile(r"AWS::(AccountId|CloudFormation::Stack|Serverless::Application)")


def read_stack(aws: TaskAws, spec: StackSpec, held: StackState | None = None) -> StackState:
    """Return the stack after the earlier tasks, what this task wants of it, and how the two compare.

    `held` is what `read_held` has just returned, if it was called ahead.
    """
    state = _compared(aws, spec, held or read_held(aws, spec))
    may_change = state.outdated or state.comparison.uncertainties if spec.present else state.live
    if may_change:
        # Imported here: a module is compiled anew for each task, and a converged run needs none of this.
        from .consequences import with_consequences

        state = with_consequences(aws, state, spec)
    if not spec.present or spec.execute_change_set:
        return state

    if needs_question(state, spec):
        if reason := reason_against_question(state, spec):
            state = replace(state, question_failure=reason)
        else:
            state = replace(state, abandoned_questions=find_abandoned_questions(aws, spec.name))
    by_change_set = spec.create_change_set or state.new or (spec.import_existing and state.adds_resources)
    return _with_change_set(aws, state, spec) if by_change_set else state


def read_held(aws: TaskAws, spec: StackSpec) -> StackState:
    """Return the stack after the earlier tasks, with its templates unless it is just to go."""
    stack, predicted = current_stack(aws, spec.name, spec.wait.timeout)
    state = StackState(stack, new=not (stack and stack.live))
    if not (live := state.live):
        return state
    if not spec.present:
        return replace(state, deployed=predicted or read_deployed(aws, live)) if spec.shown else state
    deployed, policy = aws.together(
        lambda: predicted or read_deployed(aws, live), lambda: current_policy(aws, spec, live)
    )
    return replace(state, stack=deployed.stack, deployed=deployed, policy=policy)


def _compared(aws: TaskAws, spec: StackSpec, state: StackState) -> StackState:
    if not spec.present:
        return state
    if state.stack:
        require_updatable(state.stack, spec)
    if spec.execute_change_set:
        return _read_for_execution(aws, state, spec)
    return _with_content(aws, state, spec)


def _read_for_execution(aws: TaskAws, state: StackState, spec: StackSpec) -> StackState:
    """Add the change set that the task is to execute. The stack is up to date only if that has been executed."""
    state = _with_change_set(aws, state, spec)
    if state.change_set and state.change_set.execution_status == "AVAILABLE":
        return _with_change_set_content(aws, state, spec, state.change_set)
    if _is_executed(state, str(spec.change_set_name)):
        return state
    return replace(state, comparison=StackComparison(own_differences=("the change set",)))


def _with_change_set(aws: Aws, state: StackState, spec: StackSpec) -> StackState:
    """Add the change set that the task names or would create, if it exists."""
    if not state.stack or spec.change_set_name == UNKNOWN:
        return state
    # Deleting a failed stack takes its change sets with it, and so does any deployment.
    if state.stack.status == "ROLLBACK_COMPLETE" or state.stack.is_only_predicted:
        return state
    return replace(state, change_set=find_change_set(aws, spec.name, change_set_name(state, spec), spec.wait.timeout))


def _is_executed(state: StackState, name: str) -> bool:
    """Tell whether the change set with this name or ARN has been executed."""
    if state.change_set:
        return state.change_set.execution_status == "EXECUTE_COMPLETE"
    last_used = state.stack.last_change_set if state.stack and state.stack.status in SUCCEEDED else ""
    return name == last_used or f":changeSet/{name}/" in last_used


def _with_content(aws: TaskAws, state: StackState, spec: StackSpec) -> StackState:
    """Add the template and parameters that the task wants, their comparison, and how to send them."""
    state, artifacts, stored = _with_wanted(aws, state, spec)
    if state.outdated or state.comparison.uncertainties:
        # Imported here: a module is compiled anew for each task, and a converged run needs none of this.
        from .validation import require_deployable

        require_deployable(state.wanted, state.deployed)
        state = replace(state, source=source_of(aws, state, spec, artifacts, stored))
        _need_transform_permissions(aws, state.wanted)
        _need_nested_stack_permissions(aws, state.wanted)
    return state


def read_templates(aws: TaskAws, spec: StackSpec) -> StackState:
    """Return no more of a stack than the templates that it has, and those that the task wants."""
    state = read_held(aws, spec)
    return state if spec.execute_change_set else _with_wanted(aws, state, spec)[0]


def _with_wanted(
    aws: TaskAws, state: StackState, spec: StackSpec
) -> tuple[StackState, Sequence[Artifact], StoredTemplate]:
    """Add what the task wants, and its comparison. Return also what is to be uploaded, and what template_url holds."""
    live, held = state.live, state.deployed.resolved
    if not live and not spec.template_given:
        raise TaskError(f"Stack {spec.name} has to be created, which needs template, template_body or template_url.")
    if live and live.role_arn and spec.role_arn == "":
        raise TaskError(f"CloudFormation cannot remove the service role of stack {spec.name}. Give another role_arn.")

    template, artifacts, by_url = packaged(aws, spec.template or (held.template if held else None), spec)
    stored = StoredTemplate()
    if spec.template_url:
        try:
            stored = fetch_template(aws, spec.template_url)
        except NoSuchObjectError:
            state = replace(state, source=Source(missing=True))
        template = stored.template
    declarations = template.declarations if template else _read_declarations(aws, live, spec)
    parameters = resolve_parameters(
        spec.parameters_for(declarations), declarations, live, spec.template_given, spec.keep_secrets
    )
    parameters = with_other_secrets(parameters, spec.secret_parameters)
    wanted = _wanted_reader(aws, live, spec, template, by_url).read(template, parameters, state.deployed)
    comparison = compare_stack(state.deployed, wanted, live, spec) if live else StackComparison()
    return replace(state, wanted=wanted, comparison=comparison), artifacts, stored


def _need_transform_permissions(aws: Aws, wanted: Wanted) -> None:
    """Record the permission to use each of AWS's transforms that the templates name."""
    for _path, resolved in walk_stacks(wanted):
        for name in resolved.template.transforms if resolved else ():
            if name.startswith("AWS::"):
                arn = f"{_arn_prefix(aws)}:aws:transform/{name.removeprefix('AWS::')}"
                aws.need("cloudformation:CreateChangeSet", {"Arn": arn})


def _need_nested_stack_permissions(aws: Aws, wanted: Wanted) -> None:
    """Record the permissions to read the nested stacks.

    Nested stacks and their change sets are authorised under their own names, which start with the parent's.
    """
    parent = wanted.resolved.values["AWS::StackName"] if wanted.resolved else ""
    for child, action in product(wanted.children, READS):
        aws.need(action, {"StackName": f"{parent}-{child}-*"})


def _with_change_set_content(aws: TaskAws, state: StackState, spec: StackSpec, change_set: ChangeSet) -> StackState:
    """Take the content from the change set, for the diff, the access and check mode's prediction."""
    template = read_template(aws, StackName=spec.name, ChangeSetName=change_set.arn)
    declarations = template.declarations if template else {}
    held = state.live.parameters if state.live else {}
    parameters = tuple(
        Parameter(name, declarations.get(name, ParameterDeclaration()), held.get(name), sent=value)
        for name, value in parameter_values(change_set.head).items()
    )
    children = {path: read_template(aws, ChangeSetName=child.arn) for path, child in change_set.walk_stacks()}
    wanted = _wanted_reader(aws, state.live, spec, template, children).read(template, parameters, state.deployed)
    _need_nested_stack_permissions(aws, wanted)
    compared = compare(state.deployed, wanted) if state.live else StackComparison()
    comparison = replace(compared, own_differences=(*compared.own_differences, "the change set"))
    return replace(state, wanted=wanted, comparison=comparison, question_result=change_set)


def _wanted_reader(
    aws: TaskAws,
    live: Stack | None,
    spec: StackSpec,
    template: Template | None,
    known_templates: Mapping[str, Template | None],
) -> WantedReader:
    if live:
        return WantedReader(aws, live.inputs_taken, pseudo_parameters(live.stack_id), known_templates)
    # Learning the account costs a call, which a plain create makes only for a template that may ask for it.
    used = spec.shown or (template and _NEEDS_ACCOUNT.search(template.text))
    stack_id = f"{_arn_prefix(aws)}:{aws.identity.account if used else UNKNOWN}:stack/{spec.name}"
    return WantedReader(aws, None, pseudo_parameters(stack_id), known_templates)


def _arn_prefix(aws: Aws) -> str:
    return f"arn:{aws.connection.partition('cloudformation')}:cloudformation:{aws.connection.region}"


def _read_declarations(aws: Aws, live: Stack | None, spec: StackSpec) -> Mapping[str, ParameterDeclaration]:
    """Return the parameters of a template that we cannot read or parse, from CloudFormation's summary of it."""
    source = {"TemplateURL": spec.template_url} if spec.template_url else {"StackName": spec.name}
    summary = None
    with aws.unless_denied():
        summary = aws.find("cloudformation:GetTemplateSummary", Match("ValidationError"), **source)
    if summary is None:
        return guess_declarations(spec.parameters, live, spec.template_given)
    return {
        item["ParameterKey"]: ParameterDeclaration(
            kind=item.get("ParameterType", "String"),
            default=item.get("DefaultValue"),
            no_echo=item.get("NoEcho", False),
            allowed=tuple(item.get("ParameterConstraints", {}).get("AllowedValues", ())),
        )
        for item in summary.get("Parameters", ())
    }

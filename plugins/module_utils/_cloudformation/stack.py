"""A CloudFormation stack as a resource."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from .._aws.api import UNKNOWN, Aws
from .._aws.connection import Reply
from .._converge.plan import Call, Lagging, Plan
from .._converge.resource import Resource, Result, parse_wait
from .._inputs import Options
from . import outcome
from .change_sets import ChangeSet, await_change_set, discard
from .parameters import spellings
from .planner import plan_stack, refuse_dead_end
from .preparation import complete
from .spec import parse_stack
from .state import NOT_VISIBLE_YET, Stack, find_idle_stack, find_stack, read_resources, read_template
from .survey import Survey, survey_content
from .template.model import Declaration, Likeness
from .watch import Watch


class StackResource(Resource[Survey]):
    # The second is for an operation that starts between our read and our question.
    lagging_reads = (NOT_VISIBLE_YET, Lagging("ValidationError", "_IN_PROGRESS"))

    def __init__(self, options: Options) -> None:
        self._spec = parse_stack(options)
        self._events_limit = options["events_limit"]
        self.title = f"stack {self._spec.name}"
        self.wait = parse_wait(options)
        # What this run has learnt so far.
        self._declarations: Mapping[str, Declaration] = self._spec.template.declarations if self._spec.template else {}
        self._survey = Survey(None)
        self._stack: Stack | None = None
        self._watches: list[Watch] = []
        self._operation_ended = False
        self._created: ChangeSet | None = None

    def read(self, aws: Aws) -> Survey:
        self._stack = stack = find_idle_stack(aws, self._spec.name, self.wait.timeout)
        if not self._spec.present:
            return Survey(stack)
        if stack:
            refuse_dead_end(stack, self._spec)
        self._survey = survey_content(aws, stack, self._spec)
        if self._survey.content.template:
            self._declarations = self._survey.content.template.declarations
        self._survey = complete(aws, self._survey, self._spec, self.wait.timeout)
        return _with_resources(aws, self._survey)

    def plan(self, current: Survey) -> Plan:
        return plan_stack(current, self._spec)

    def follow(self, aws: Aws, call: Call, reply: Reply, last: bool) -> bool:
        if call.action == "cloudformation:CreateChangeSet":
            return self._follow_change_set(aws, call.target)
        # Even without wait, a call that another one depends on is seen to its end.
        if "ClientRequestToken" in call.params and (self.wait.enabled or not last):
            watch = Watch(aws, call, self._stack)
            self._watches.append(watch)
            known = self._stack.stack_id if self._stack and self._stack.status != "DELETE_COMPLETE" else self._spec.name
            self._stack = watch.until_done(reply.get("StackId", known), self.wait.timeout)
            self._operation_ended = True
        elif "ClientRequestToken" in call.params:
            self._operation_ended = False
        return True

    def read_back(self, aws: Aws, before: Survey) -> Survey | None:
        if not self._operation_ended or self._spec.create_change_set:
            self._stack = find_stack(aws, self._spec.name)
        stack = self._stack
        if stack is None or stack.status == "DELETE_COMPLETE":
            return None if self._spec.present else Survey(None)
        after = replace(before, stack=stack, resources=None)
        if self._created:
            after = replace(after, change_set=self._created, outdated=not self._created.empty)
        if self._operation_ended and self._spec.present and not self._spec.create_change_set:
            template = before.content.template or read_template(aws, StackName=stack.stack_id)
            after = replace(after, deployed_template=template)
        return _with_resources(aws, after) if self._spec.present else after

    def predict(self, aws: Aws, current: Survey) -> Survey:
        return outcome.predict(current, self._spec)

    def view(self, state: Survey) -> Result:
        return outcome.view(state)

    def report(self, state: Survey) -> Result:
        return {**outcome.report(state, self._spec), **self._events()}

    def on_failure(self) -> Result:
        changes = self._survey.changes
        return {**self._events(), **({} if changes is None else {"resource_changes": list(changes)})}

    def warnings(self, state: Survey, changed: bool) -> Iterator[str]:
        differences = state.comparison.differences
        if state.comparison.likeness is Likeness.PERHAPS_COSMETIC:
            differences = (*differences, "the template's Description, Metadata or quoting")
        if differences and not changed and not (state.change_set and state.outdated):
            yield (
                f"CloudFormation sees no update for {self.title}, although these differ: {', '.join(differences)}. "
                "It stores them with the next change to a resource."
            )
        yield from outcome.masking_warnings(self.title, state.stack, *outcome.templates_behind_outputs(state))
        if self._spec.present and state.live and state.live.stack_id != UNKNOWN and state.resources is None:
            yield "stack_resources is empty, because this caller may not call cloudformation:ListStackResources."
        if self._spec.preview and self._spec.present and state.changes is None:
            yield f"There is no preview of {self.title}, because {state.unanswered or 'its template cannot be read'}."
        if self._spec.policy and self._spec.create_change_set and not self._survey.live:
            yield f"The policy of {self.title} can be set only once it exists. Give it to the executing task."

    def secrets(self) -> Iterator[str]:
        """A supplied value is secret until its declaration, or CloudFormation's echo of it, shows otherwise."""
        echoed = self._stack.parameters if self._stack else {}
        parameters = {parameter.name: parameter for parameter in self._survey.content.parameters}
        for name in {*self._spec.parameters, *parameters}:
            texts = spellings(self._spec.parameters.get(name))
            if name in parameters and not parameters[name].kept:
                texts.append(parameters[name].value)
            if name in self._declarations:
                secret = self._declarations[name].no_echo
            else:
                secret = echoed.get(name) not in texts and (name not in parameters or parameters[name].secret)
            if secret:
                yield from texts

    def _events(self) -> Result:
        return outcome.report_events([event for watch in self._watches for event in watch.events], self._events_limit)

    def _follow_change_set(self, aws: Aws, name: str) -> bool:
        self._created = await_change_set(aws, self._spec.name, name, self.wait.timeout)
        if self._created.status == "FAILED":
            discard(aws, self._spec.name, name)
        self._created.require_success(self.title)
        return not self._created.empty


def _with_resources(aws: Aws, survey: Survey) -> Survey:
    if survey.live:
        with aws.unless_denied():
            return replace(survey, resources=read_resources(aws, survey.live.stack_id))
    return survey

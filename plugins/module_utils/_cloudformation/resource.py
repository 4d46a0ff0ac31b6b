"""A CloudFormation stack as a resource.

A module is compiled anew for each task, so what a converged run does not need is imported where it is used.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from .._aws.client import Aws
from .._engine.context import TaskAws
from .._engine.model.effect import Effect
from .._engine.model.kinds import Address
from .._engine.model.mode import Mode
from .._engine.model.plan import Plan
from .._engine.model.resource import Resource, Result, Watched
from .._engine.model.resource_drift import DetectedDrift
from .._engine.model.secrets import SecretPolicy, Secrets
from .._engine.model.view import Fact, View
from .._engine.output import ResourceRecord
from .._iam.references import References
from .._kinds.stacks import IMPORTS, STACK
from .._values.arns import account_of
from .._values.secrets import mask
from .plan.planner import plan_stack
from .read.effects import stack_effects
from .read.reader import read_held, read_stack
from .read.ssm_parameters import ssm_effects
from .read.stack import NOT_VISIBLE_YET
from .read.state import StackState, as_analysed
from .read.view import TEMPLATE_SECTIONS, as_written, inactive_entries, view_stack
from .result import report_events, report_progress, report_stack
from .secrets.texts import secret_texts
from .secrets.written import has_secrets, with_spellings, written_secrets
from .spec import StackSpec, parse_stack
from .template.iam_names import gives_policies, has_iam_resources
from .template.resolve import walk_stacks


class StackResource(Resource[StackState]):
    """The resource behind cloudformation_stack."""

    kind = STACK
    lagging_reads = (NOT_VISIBLE_YET,)

    def __init__(self, spec: StackSpec, inherited_secrets: Sequence[str] = ()) -> None:
        """`inherited_secrets` are those of the stacks whose secret outputs it takes."""
        self._inherited_secrets = inherited_secrets
        self.use(spec)

    def use(self, spec: StackSpec) -> None:
        """Take a spec, with all that follows from it."""
        self._spec = spec
        self.name, self.wait = spec.name, spec.wait
        self.detects_drift = spec.detect_drift
        bucket = spec.template_bucket
        named = {"StackName": spec.name, "RoleARN": spec.role_arn, "Bucket": bucket}
        named.update(OwnStack=spec.name, OwnBucket=bucket)
        self.named_by = {parameter: value for parameter, value in named.items() if value}

    @classmethod
    def observing(cls, watched: Watched) -> StackResource:
        spec = parse_stack(watched.options(stack_name=watched.name), Mode())
        return _ObservedStack(replace(spec, policy={} if watched.has("stack policy") else None), watched.states)

    def read(self, aws: TaskAws) -> StackState:
        return read_stack(aws, self._spec)

    def plan(self, current: StackState) -> Plan[StackState]:
        plan = plan_stack(current, self._spec)
        if not (plan.calls and self._spec.present and current.outdated):
            return plan
        from .template_warnings import template_warnings

        return replace(plan, warnings=tuple(template_warnings(current, self._spec)))

    def view(self, state: StackState) -> View:
        return view_stack(state, self._spec)

    def report(self, aws: Aws, state: StackState, changed: bool) -> Result:
        result = report_stack(state, self._spec, changed)
        secrets = self.secrets(state).texts
        for resource in result["stack_resources"]:
            resource["status_reason"] = mask(resource["status_reason"], secrets)
        return {**result, **mask({key: result[key] for key in ("events", "log", "undetermined")}, secrets)}

    def effects(self, before: StackState, after: StackState) -> Iterator[Effect]:
        spec, secrets = self._spec, self.secrets(before).texts
        yield from stack_effects(self.locate(before if before.stack else after), after, secrets)
        if before.stack and not before.live and after.stack is None:
            # A stack whose first create failed keeps its imports until it is deleted.
            yield Effect(IMPORTS, IMPORTS.address(spec.name), {"exports": []})
        is_predicted = after.live.is_only_predicted if after.live else after.stack is None
        if not (is_predicted or after.proposed) or before.changes is None or (spec.present and not before.outdated):
            return
        if not after.proposed:
            yield from self._effects_on_other_stacks(before, after)
        analysed = as_analysed(before, spec)
        # Nothing else of a deployment matters to a later task, so only a verdict needs the rest.
        if spec.needs_analysis or gives_policies(analysed.deployed) or gives_policies(analysed.wanted):
            from .access.effects import access_effects

            # An import leaves a resource as it is, which the template does not show.
            is_told = not (after.proposed or spec.import_existing)
            yield from (
                one if is_told else one._replace(is_told=False) for one in access_effects(analysed, spec, secrets)
            )

    def alternative_effects(self, before: StackState) -> Iterable[Sequence[Effect]]:
        from .access.effects import alternative_effects

        return alternative_effects(before.expanded, self._spec, self.secrets(before).texts)

    def _effects_on_other_stacks(self, before: StackState, after: StackState) -> Iterator[Effect]:
        from .read.consequences import stack_sides
        from .read.exports import export_effects

        sides = stack_sides(before, self._spec)
        yield from export_effects(sides, after.live.outputs if after.live else {})
        for stack in sides.walk():
            yield from ssm_effects(stack.new.resolved if stack.new else None, stack.update)

    def manages(self, fact: Fact) -> bool:
        spec, (section, name) = self._spec, fact
        if not spec.present or spec.execute_change_set:
            return True
        if section in ("parameter", "SSM value of"):
            return name in spec.parameters
        if section in TEMPLATE_SECTIONS:
            return spec.template_given
        return spec.tags.decides(name) if section == "tag" else True

    def scope(self) -> Mapping[str, Any]:
        return self._spec.tags.as_scope()

    def held_names(self, state: StackState) -> Iterable[str]:
        stacks = [state.deployed]
        for stack in stacks:
            stacks += stack.children.values()
        ids = [item.get("PhysicalResourceId", "") for stack in stacks for item in stack.resources or ()]
        # The resources of a nested stack that has just been made are known only by the outputs.
        return [*ids, *(state.live.outputs.values() if state.live else ())]

    def check_references(self, aws: TaskAws, before: StackState, after: StackState) -> Iterable[str]:
        role = self._spec.role_arn
        current_role = before.stack.role_arn if before.stack else ""
        new_roles = [role] if role and role != current_role else []
        warnings = [*References().missing_identities(aws, new_roles), *before.export_risks]
        if self._spec.present and before.outdated:
            from . import cfn_lint
            from .read.consequences import check_deployable

            warnings += check_deployable(aws, before, self._spec)
            if self._is_to_be_linted(before) and cfn_lint.is_installed():
                warnings += cfn_lint.lint_warnings(aws, before.wanted, self.title, self.secrets(before).texts)
        return warnings

    def for_the_page(self, before: StackState, after: StackState) -> ResourceRecord:
        from . import cfn_lint

        record = ResourceRecord()
        inactive = [inactive_entries(state.proposed or state.deployed) for state in (before, after)]
        if any(inactive):
            record["inactive"] = inactive
        if self._is_to_be_linted(before) and not cfn_lint.is_installed():
            record["unlinted"] = True
        return record

    def _is_to_be_linted(self, state: StackState) -> bool:
        return self._spec.mode.is_review and self._spec.present and state.outdated

    def detect_drift(self, aws: TaskAws, state: StackState) -> DetectedDrift:
        from .drift_detection import detect_drift

        return detect_drift(aws, state, self._spec, self.secrets(state).texts)

    def on_failure(self, state: StackState | None) -> Result:
        return report_progress(state, self._spec) if state else report_events((), 0)

    def locate(self, state: StackState) -> Address:
        return self.address._replace(account=account_of(state.stack.stack_id)) if state.stack else self.address

    def secrets(self, state: StackState | None) -> Secrets:
        state = state or StackState()
        texts = [*secret_texts(state, self._spec), *self._inherited_secrets]
        return Secrets(texts, with_spellings(written_secrets(state.wanted)), partial(self._secret_policies, state))

    def _secret_policies(self, state: StackState) -> Iterable[SecretPolicy]:
        deployed = state.deployed
        if not (any(has_secrets(one) for _path, one in walk_stacks(deployed)) and has_iam_resources(deployed.expanded)):
            return ()
        from .access.effects import secret_policies

        return secret_policies(replace(state, deployed=deployed.expanded), self._spec)


class _ObservedStack(StackResource):
    """A stack that is only looked at, to compare it with the states that an approved plan has of it."""

    def __init__(self, spec: StackSpec, reviewed: Sequence[View]) -> None:
        super().__init__(spec)
        self._reviewed = reviewed

    def read(self, aws: TaskAws) -> StackState:
        return read_held(aws, self._spec)

    def view(self, state: StackState) -> View:
        return as_written(super().view(state), self._reviewed)

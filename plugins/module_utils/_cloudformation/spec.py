"""What a task wants of a stack."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._aws.tags import TagSpec, parse_tags
from .._engine.model.mode import Mode
from .._engine.model.resource import Wait, parse_wait
from .._policy.language.document import Document
from .._policy.options import parse_document, require_size
from .._values.errors import TaskError
from .._values.inputs import Options, require_format, require_known
from .._values.unknown import UNKNOWN
from .storage import BUCKET_NAME
from .template.model import Template

_NAME = r"[a-zA-Z][-a-zA-Z0-9]{0,127}|arn:\S+"
_NAME_RULE = "use up to 128 letters, digits and hyphens, starting with a letter"
# The options whose values a change set already holds, so that a task which executes one cannot give them.
_IN_A_CHANGE_SET = (
    *("template_body", "template_url", "template_parameters", "tags", "role_arn", "notification_arns"),
    *("rollback_triggers", "rollback_monitoring_time", "force_update"),
)
_DRIFT_PATTERN = r"[A-Za-z0-9*?/\[\]!-]+(:/.+)?"
_DRIFT_RULE = (
    "give a logical id, or one with a property's path as in Queue:/VisibilityTimeout. Either can have wildcards"
)
_ALARM = rf"arn:[\w-]+:cloudwatch:[^:]*:[^:]*:alarm:.+|{UNKNOWN}"


@dataclass(frozen=True)
class StackSpec:
    """The task's options, checked and parsed. A setting that is None is left as it is."""

    name: str
    present: bool
    template: Template | None
    template_url: str | None
    template_bucket: str | None
    # The project's local files, where the template names any.
    files: Mapping[str, str]
    parameters: Mapping[str, Any] = field(repr=False)
    keep_secrets: bool
    reveal_outputs: bool
    force: bool
    tags: TagSpec
    role_arn: str | None
    role_settle_time: int
    topics: tuple[str, ...] | None
    rollback_triggers: Mapping[str, str] | None
    monitoring_time: int | None
    capabilities: list[str]
    import_existing: bool
    protected: bool | None
    policy: Document | None
    policy_during_update: Document | None
    disable_rollback: bool
    on_create_failure: str | None
    create_timeout: int | None
    continue_rollback: bool
    resources_to_skip: list[str] | None
    retain_resources: list[str] | None
    preview: bool
    fail_on_replacement: bool
    create_change_set: bool
    execute_change_set: bool
    change_set_name: str | None
    wait: Wait
    cancel_on_timeout: bool
    events_limit: int
    detect_drift: bool
    ignore_drift: Sequence[str]
    mode: Mode
    # Sets this run's question apart from those of others.
    run_id: str
    # Whether it is one of a task's many stacks.
    is_listed: bool = False
    # The parameters that take a secret output of another stack.
    secret_parameters: frozenset[str] = frozenset()
    # The parameters that are sent only if the template declares them.
    optional_parameters: frozenset[str] = frozenset()
    # For each parameter or setting that takes outputs of other stacks, which ones.
    taken_outputs: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def parameters_for(self, declared: Collection[str]) -> dict[str, Any]:
        """Return the parameters to give to a template that declares these."""
        left_out = self.optional_parameters.difference(declared)
        return {name: value for name, value in self.parameters.items() if name not in left_out}

    @property
    def title(self) -> str:
        return f"stack {self.name}"

    @property
    def wants_change_set(self) -> bool:
        """Whether CloudFormation is to be asked what an update does, if the caller may ask."""
        return self.preview or self.fail_on_replacement

    @property
    def needs_analysis(self) -> bool:
        """Whether a diff, a guard, a review or a preview asks what the task does to access, or to each resource."""
        return self.mode.needs_policies or self.wants_change_set

    @property
    def shown(self) -> bool:
        """Whether the content is looked at: by a check, a verdict, a preview, or the stacks that come after this."""
        return self.mode.check or self.needs_analysis or self.is_listed

    @property
    def enforced(self) -> bool:
        """Whether a guard or an approved plan is to hold the deployment to what was read."""
        return bool(self.mode.guards) or self.mode.approved is not None or self.mode.is_review

    @property
    def is_approved_run(self) -> bool:
        return self.mode.approved is not None and not self.mode.check

    @property
    def template_given(self) -> bool:
        return bool(self.template or self.template_url)


def parse_stack(options: Options, mode: Mode) -> StackSpec:
    """Check the options and return the spec."""
    present = options["state"] == "present"
    require_stack_name(options["stack_name"])
    require_format("changeset_name", options["changeset_name"], _NAME, _NAME_RULE)
    require_format(
        "template_url", options["template_url"], rf"[a-z-]+://[\w.:-]+(/.*)?|{UNKNOWN}", "give an object's https URL"
    )
    bucket = options["template_bucket"] or None
    require_format("template_bucket", bucket, BUCKET_NAME, "give a bucket's name, not its URL")
    if not 0 <= (options["rollback_monitoring_time"] or 0) <= 180:
        raise TaskError("rollback_monitoring_time must be from 0 to 180 minutes.")
    if options["role_settle_time"] < 0:
        raise TaskError("role_settle_time cannot be negative.")
    for pattern in options["ignore_drift"] or ():
        require_format("ignore_drift", pattern, _DRIFT_PATTERN, _DRIFT_RULE)
    _refuse_contradictions(options)
    tags = parse_tags(options)
    if empty := [key for key, value in (tags.wanted or {}).items() if not value]:
        raise TaskError(f"tags: {empty[0]!r} is empty, and CloudFormation needs a value for each tag.")
    topics = options["notification_arns"]
    spec = StackSpec(
        name=options["stack_name"],
        present=present,
        template=_template(options["template_body"]) if present else None,
        template_url=options["template_url"],
        template_bucket=bucket,
        files=options.get("files") or {},
        parameters=options["template_parameters"] or {},
        keep_secrets=options["update_no_echo"] == "on_create",
        reveal_outputs=options["reveal_outputs"],
        force=options["force_update"],
        tags=tags,
        role_arn=options["role_arn"],
        role_settle_time=options["role_settle_time"],
        topics=None if topics is None else as_topics(topics),
        rollback_triggers=_triggers(options["rollback_triggers"]),
        monitoring_time=options["rollback_monitoring_time"],
        capabilities=options["capabilities"] or [],
        import_existing=options["import_existing_resources"],
        protected=options["termination_protection"],
        policy=_policy_from_file(options["stack_policy"])
        if options["stack_policy"]
        else _policy(options, "stack_policy_body"),
        policy_during_update=_policy(options, "stack_policy_on_update_body"),
        disable_rollback=options["disable_rollback"],
        on_create_failure=options["on_create_failure"],
        create_timeout=options["create_timeout"],
        continue_rollback=options["continue_update_rollback"],
        resources_to_skip=options["resources_to_skip"] or None,
        retain_resources=options["retain_resources"] or None,
        preview=options["preview"],
        fail_on_replacement=options["fail_on_replacement"],
        create_change_set=options["create_changeset"],
        execute_change_set=options["execute_changeset"],
        change_set_name=options["changeset_name"],
        wait=parse_wait(options),
        cancel_on_timeout=options["cancel_on_timeout"],
        events_limit=options["events_limit"],
        detect_drift=options["detect_drift"] and present,
        ignore_drift=options["ignore_drift"] or (),
        mode=mode,
        run_id=os.urandom(8).hex(),
    )
    if not mode.check:
        require_known("stack_policy", spec.policy)
    return spec


def as_topics(arns: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(sorted({str(arn).strip() for arn in arns if arn} - {""}))


def require_stack_name(name: str | None) -> None:
    require_format("stack_name", name, _NAME, _NAME_RULE)


def _refuse_contradictions(options: Options) -> None:
    """Refuse options that cannot be used together.

    Ansible's mutually_exclusive would also refuse a flag that is spelt out as false.
    """
    for first, second in (
        ("disable_rollback", "on_create_failure"),
        ("create_changeset", "stack_policy_on_update_body"),
        ("execute_changeset", "stack_policy_on_update_body"),
        ("execute_changeset", "create_changeset"),
        ("import_existing_resources", "stack_policy_on_update_body"),
        *(("execute_changeset", name) for name in _IN_A_CHANGE_SET),
    ):
        if options[first] and options[second]:
            raise TaskError(f"{first} and {second.replace('template_body', 'a template')} cannot be used together.")
    if options["cancel_on_timeout"] and not options["wait"]:
        raise TaskError("cancel_on_timeout needs wait: true, since only a task that waits can time out.")
    if options["state"] == "absent" and (options["create_changeset"] or options["execute_changeset"]):
        raise TaskError("A change set cannot delete a stack. Use --check to review state: absent.")


def _triggers(alarms: list[Mapping[str, Any]] | None) -> dict[str, str] | None:
    """Return the type of each rollback alarm, by its ARN."""
    if alarms is None:
        return None
    if len(alarms) > 5:
        raise TaskError(f"rollback_triggers has {len(alarms)} alarms, and CloudFormation allows 5.")
    for alarm in alarms:
        require_format("rollback_triggers: arn", alarm["arn"], _ALARM, "give the ARN of a CloudWatch alarm")
    return {alarm["arn"]: alarm["type"] for alarm in alarms}


def _template(body: object) -> Template | None:
    if body is None:
        return None
    if isinstance(body, str):
        return Template(body)
    return Template(json.dumps(body, separators=(",", ":"), ensure_ascii=False))


def _policy(options: Options, option: str) -> Document | None:
    return None if options[option] is None else _checked_policy(option, options[option])


def _policy_from_file(path: str) -> Document:
    try:
        return _checked_policy("stack_policy", Path(path).read_text(encoding="utf-8"))
    except (OSError, UnicodeError) as error:
        raise TaskError(f"stack_policy: cannot read {path} as UTF-8: {error}.") from None


def _checked_policy(option: str, value: object) -> Document:
    document = parse_document(option, value)
    if not document.get("Statement"):
        raise TaskError(f"{option} has no Statement. A stack policy cannot be removed: give one that allows Update:*.")
    require_size(option, document, 16384)
    return document

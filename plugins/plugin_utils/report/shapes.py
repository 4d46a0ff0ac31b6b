"""The report's data. The manual describes the format, which later releases must go on reading."""

from __future__ import annotations

from typing import Any, TypedDict

from ...module_utils._engine.journal.lines import SentWrite
from ...module_utils._engine.output import ResourceRecord, TaskOutput


class TaskRecord(TaskOutput, total=False):
    """One attempt of a task on one host, with its output. Of a task with no_log, that is left out."""

    task: str
    uuid: str
    host: str
    # The first is the same for all of `until`'s attempts.
    invocation: str
    attempt: str
    check_mode: bool
    preview: bool
    # Whether it has no_log, and whether it can log each write before it sends it.
    hidden: bool
    logs_writes: bool

    finished: bool
    changed: bool
    failed: bool
    msg: str
    # The id of a background job whose result has not been collected.
    job: str | None
    sent: list[SentWrite]
    # These count for the exit status, also with no_log.
    outcomes: list[str]
    drifted: bool
    has_drift_gaps: bool


class OtherTask(TypedDict):
    """A task of another collection that changed something, or that a check could not try."""

    task: str
    host: str
    action: str
    reason: str


class GuardsInForce(TypedDict):
    # How many tasks manage resources, and how many of them each guard bound.
    tasks: int
    in_force: dict[str, int]


class Report(TypedDict, total=False):
    format: int
    checksum: str
    created: str
    check_mode: bool
    failed: bool
    changed: bool
    undetermined: bool
    drifted: bool
    drift_undetermined: bool
    summary: dict[str, int]
    # By account.
    hosts: dict[str, list[str]]
    selection: list[str]
    approved_plans: list[str]
    guards: GuardsInForce
    other_tasks: list[OtherTask]
    warnings: list[str]
    undone: list[ResourceRecord]
    resources: list[ResourceRecord]
    # By account, and then by the key under which a kind is listed.
    unmanaged: dict[str, dict[str, list[dict[str, Any]]]]
    unmanaged_gaps: list[str]
    audits: list[dict[str, Any]]
    # IAM policies, by account.
    policies: dict[str, Any]
    maintenance_policies: dict[str, Any]

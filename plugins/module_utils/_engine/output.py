"""What a task leaves for the report, beside its result. It travels as JSON, and the manual describes each key."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypedDict

from .journal.lines import JournalCopy

if TYPE_CHECKING:
    from .._policy.explain.results import SubjectJudgement

Change = Literal["none", "create", "update", "replace", "delete", "unknown"]
# A state, as values by section and name.
StoredView = dict[str, dict[str, Any]]


class ListedWrite(TypedDict):
    """One item of a result's `plan`."""

    action: str
    target: str
    reason: str
    applied: bool


class ResourceRecord(TypedDict, total=False):
    """One resource of one task. An approved plan is read from these, and `_approval` adds further keys for that."""

    # Where it comes from.
    task: str
    host: str
    check_mode: bool
    preview: bool

    title: str
    given_name: str
    status: Literal["ok", "failed", "undetermined"]
    msg: str
    # Of a refused plan, the exemptions that would pass it: the name of a guard, with a line of YAML.
    lacks: list[tuple[str, str]]
    doubts: list[str]
    # The value of an Outcome.
    outcome: str
    change: Change
    access: list[SubjectJudgement]

    # These are missing where there was no plan.
    kind: str
    name: str
    account: str
    region: str
    calls: list[dict[str, Any]]
    # A placeholder if something else has yet to make the resource.
    before: StoredView | str
    after: StoredView | None
    free: list[str]
    # Of a principal: by type, the policies and groups that the task decides on.
    manages: dict[str, list[str]]
    # Only in a real run.
    writes: list[ListedWrite]

    # Of a stack.
    resource_changes: list[dict[str, Any]]
    losses: list[str]
    unchecked: list[str]
    drift: list[Any]
    drift_gaps: list[str]
    drift_ignored: int
    # Before and after, the section and name of each entry of its templates whose condition is false.
    inactive: list[list[tuple[str, str]]]
    # Whether a review would have linted its templates, had cfn-lint been installed.
    unlinted: bool


class NeededPermissions(TypedDict):
    """Each item is an ARN, its condition's key and values, and the actions that are needed on it."""

    account: str
    policies: list[Any]
    maintenance_policies: list[Any]


class TaskOutput(TypedDict, total=False):
    # For the report: each resource's plan and outcome, the permissions that it needs, and what no task lists.
    records: list[ResourceRecord]
    permissions: list[NeededPermissions]
    unmanaged: list[dict[str, Any]]
    # The answers to questions about who can do what.
    audits: list[dict[str, Any]]
    # The guards that bound the task, and their exemptions, in words.
    guards: list[str]
    warnings: list[str]
    # What a module that cannot reach the run's journal has added to its own copy.
    journal: JournalCopy

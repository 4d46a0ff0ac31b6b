"""Reading a change set, and telling its real entries from those that CloudFormation always lists."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from ..._aws.client import Aws
from ..._aws.replies import Reply
from ..._engine.context import TaskAws
from ..._engine.deadline import while_lagging
from ..._engine.model.plan import Call, Done, Lagging
from ..._engine.model.resource_change import Disposal, Replacement, ResourceChange
from ..._values.clock import Backoff
from ..._values.errors import AwsError, Match, TaskError
from ..secrets.flow import SecretFlow
from ..secrets.redaction import redacted_reason
from ..template.model import NESTED_STACK
from .causes import validation_failures
from .compare import StackComparison, Visibility
from .polling import LONGEST_POLL

NO_SUCH_CHANGE_SET = Match("ChangeSetNotFound")

_NO_CHANGES = ("didn't contain changes", "No updates are to be performed")
_REPLACEMENTS = {"True": Replacement.CERTAIN, "Conditional": Replacement.POSSIBLE, "False": Replacement.NO}
# The actions that leave no old resource to replace, or leave it as it is.
_NEVER_REPLACING = ("Add", "Remove", "Import", "SyncWithActual")
_DISPOSALS = {"Retain": Disposal.RETAINED, "Snapshot": Disposal.SNAPSHOTTED}
_FROM_ANOTHER_RESOURCE = ("ResourceAttribute", "ResourceReference")


@dataclass(frozen=True)
class ChangeSet:
    """A change set that CloudFormation has finished creating, with those of its nested stacks."""

    arn: str
    status: str
    execution_status: str = "AVAILABLE"
    status_reason: str = ""
    entries: tuple[Reply, ...] = ()
    children: Mapping[str, ChangeSet] = field(default_factory=dict)
    # All that DescribeChangeSet says, but for the entries.
    head: Reply = field(default_factory=dict, repr=False)

    @property
    def empty(self) -> bool:
        """Whether CloudFormation found nothing to change.

        The status tells, since a change to the outputs alone has no entries either.
        """
        return self.status == "FAILED" and any(text in self.status_reason for text in _NO_CHANGES)

    @property
    def refused(self) -> bool:
        """Whether CloudFormation failed to create it, for another reason than that nothing changes."""
        return self.status != "CREATE_COMPLETE" and not self.empty

    def walk_stacks(self, prefix: str = "") -> Iterator[tuple[str, ChangeSet]]:
        """Yield the path and change set of each nested stack, children before their parents."""
        for name, child in self.children.items():
            yield from child.walk_stacks(f"{prefix}{name}/")
            yield prefix + name, child


def changes_something(change_set: ChangeSet, comparison: StackComparison) -> bool:
    """Tell whether executing the change set would change anything.

    With nested stacks a change set is never empty, so its status alone does not tell.
    """
    if change_set.empty:
        return False
    if not change_set.entries or comparison.own_differences:
        return True
    if any(uncertainty.visibility is not Visibility.AS_ENTRY for uncertainty in comparison.own_uncertainties):
        return True
    return bool(_real_entries(change_set, comparison))


def changes_of(
    change_set: ChangeSet, comparison: StackComparison, may_be_replaced: Callable[[str], bool], prefix: str = ""
) -> list[ResourceChange]:
    """List the changes to resources. Those inside a nested stack follow the change to that stack.

    `may_be_replaced` decides, by a resource's path, where CloudFormation only says that it depends on other values.
    """
    changes = []
    for entry in _real_entries(change_set, comparison):
        name = entry["LogicalResourceId"]
        own = _change_from(prefix + name, entry, may_be_replaced)
        inner = []
        if child := change_set.children.get(name):
            inner = changes_of(child, _child_comparison(name, comparison), may_be_replaced, f"{prefix}{name}/")
        if any(change.is_outcome_certain for change in inner):
            own = replace(own, is_certain=True)
        changes += [own, *inner]
    return changes


def _child_comparison(name: str, comparison: StackComparison) -> StackComparison:
    """Return a nested stack's comparison. One that was not compared counts as different."""
    return comparison.children.get(name, StackComparison(own_differences=("the template",)))


def _real_entries(change_set: ChangeSet, comparison: StackComparison) -> list[Reply]:
    """Return the entries without unchanged nested stacks, and without what is listed only for referring to those."""
    entries = change_set.entries
    unchanged = {entry["LogicalResourceId"] for entry in entries if _may_be_unchanged(entry, change_set, comparison)}
    # An entry that proves to be a change makes changes of those that refer to it, so repeat until none is found.
    while True:
        changed = {
            entry["LogicalResourceId"]
            for entry in entries
            if entry["LogicalResourceId"] in unchanged and _has_real_cause(entry, unchanged)
        }
        if not changed:
            return [entry for entry in entries if entry["LogicalResourceId"] not in unchanged]
        unchanged -= changed


def _may_be_unchanged(entry: Reply, change_set: ChangeSet, comparison: StackComparison) -> bool:
    """Tell whether an entry is no change, provided that none of its details has a real cause."""
    if entry["Action"] != "Modify":
        return False
    if entry["ResourceType"] != NESTED_STACK:
        return bool(entry.get("Details"))
    name = entry["LogicalResourceId"]
    child, child_comparison = change_set.children.get(name), _child_comparison(name, comparison)
    return child_comparison.same or (child is not None and not changes_something(child, child_comparison))


def _has_real_cause(entry: Reply, unchanged: set[str]) -> bool:
    """Tell whether any detail is neither automatic nor caused by a reference to an unchanged resource."""
    for detail in entry.get("Details", ()):
        source = detail.get("ChangeSource")
        causing_resource = detail.get("CausingEntity", "").partition(".")[0]
        refers_to_unchanged = source in _FROM_ANOTHER_RESOURCE and causing_resource in unchanged
        if source != "Automatic" and not refers_to_unchanged:
            return True
    return False


def _change_from(path: str, entry: Reply, may_be_replaced: Callable[[str], bool]) -> ResourceChange:
    details = entry.get("Details", ())
    # A Dynamic detail depends on a value that is known only while the update runs.
    static = [detail.get("Target", {}) for detail in details if detail.get("Evaluation") != "Dynamic"]
    is_deferred = bool(details) and not static
    targets = [detail.get("Target", {}) for detail in details]

    action = entry["Action"]
    is_only_by_values = bool(details) and all(target.get("RequiresRecreation") == "Never" for target in static)
    if action in _NEVER_REPLACING:
        replacement = Replacement.NO
    else:
        replacement = _REPLACEMENTS.get(entry.get("Replacement", ""), Replacement.POSSIBLE)
    is_up_to_reading = action == "Dynamic" or (entry.get("Replacement") == "Conditional" and is_only_by_values)
    if is_up_to_reading and not may_be_replaced(path):
        replacement = Replacement.NO

    harmless = ("Never", "Conditionally") if replacement is Replacement.CERTAIN else ("Never",)
    causes = (target.get("Name", "") for target in targets if target.get("RequiresRecreation") not in harmless)
    return ResourceChange(
        action.lower(),
        path,
        entry["ResourceType"],
        is_certain=not is_deferred and action != "Dynamic",
        properties=tuple(sorted({target.get("Name") or target.get("Attribute", "") for target in targets} - {""})),
        replacement=replacement,
        replaced_by=() if replacement is Replacement.NO else tuple(sorted(set(causes) - {""})),
        disposal=_DISPOSALS.get(entry.get("PolicyAction", "").removeprefix("ReplaceAnd"), Disposal.DESTROYED),
        physical_id=entry.get("PhysicalResourceId", ""),
    )


def refusal_cause(aws: Aws, change_set: ChangeSet, flow: SecretFlow) -> str:
    """Say why CloudFormation refused a change set. Call this before deleting it, which takes the details away."""
    refused_children = ((path, child) for path, child in change_set.walk_stacks() if child.refused)
    # Where one child fails, CloudFormation leaves the others unfinished.
    failed_children = ((path, child) for path, child in refused_children if child.status == "FAILED")
    path, failed = next(failed_children, ("", change_set))
    flow = flow.at(path)
    if invalid := validation_failures(aws, flow, f"{path}/" if path else "", ChangeSetName=failed.arn):
        return invalid
    reason = redacted_reason(failed.status_reason, flow).rstrip(". ") or f"it is {failed.status}, with no reason"
    return f"{path}: {reason}" if path else reason


def refusal_error(title: str, cause: str) -> TaskError:
    """Return the error for a change set that CloudFormation refused. `title` names the stack."""
    return TaskError(f"CloudFormation refused the change set for {title}: {cause}.")


def deletion(stack: str, name: str, reason: str, target: str = "") -> Call:
    """Return the call that deletes a change set. `target` is shown in place of its name."""
    errors = (Done(NO_SUCH_CHANGE_SET.code), Lagging("InvalidChangeSetStatus"))
    params = {"StackName": stack, "ChangeSetName": name}
    return Call("cloudformation:DeleteChangeSet", target or name, reason, params, errors, content={"StackName": stack})


def await_change_set(aws: TaskAws, stack: str, name: str, timeout: int) -> ChangeSet:
    """Wait for a change set that was just requested to become visible and finished, and return it."""
    return while_lagging(aws, lambda: _read_finished(aws, stack, name, timeout), [Lagging(NO_SUCH_CHANGE_SET.code)])


def find_change_set(aws: Aws, stack: str, name: str, timeout: int) -> ChangeSet | None:
    """Return a change set once it is finished, or None if there is none of that name."""
    try:
        return _read_finished(aws, stack, name, timeout)
    except AwsError as error:
        if NO_SUCH_CHANGE_SET.matches(error):
            return None
        raise


def _read_finished(aws: Aws, stack: str, name: str, timeout: int) -> ChangeSet:
    backoff = Backoff(aws.clock, timeout, LONGEST_POLL)
    while True:
        change_set = _read(aws, StackName=stack, ChangeSetName=name)
        if change_set.status not in ("CREATE_PENDING", "CREATE_IN_PROGRESS"):
            return change_set
        if not backoff.pause():
            raise TaskError(f"The change set for {aws.subject} is not ready after {timeout} s. Raise wait_timeout.")


def _read(aws: Aws, **params: str) -> ChangeSet:
    pages = list(aws.pages("cloudformation:DescribeChangeSet", **params))
    entries = tuple(entry["ResourceChange"] for page in pages for entry in page.get("Changes", ()))
    children = {
        entry["LogicalResourceId"]: _read(aws, ChangeSetName=entry["ChangeSetId"])
        for entry in entries
        if entry["ResourceType"] == NESTED_STACK and entry.get("ChangeSetId")
    }
    head = pages[0]
    reason = head.get("StatusReason", "")
    return ChangeSet(head["ChangeSetId"], head["Status"], head["ExecutionStatus"], reason, entries, children, head)

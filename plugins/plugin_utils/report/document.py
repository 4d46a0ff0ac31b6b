"""Building the report from what the run's tasks have left."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ...module_utils._approval.plan_file import FORMAT, checksum, pieces
from ...module_utils._approval.record import Record
from ...module_utils._approval.unseen import title_of
from ...module_utils._engine.journal.lines import SentWrite
from ...module_utils._engine.model.compatibility import has_placeholder
from ...module_utils._engine.model.kinds import Address
from ...module_utils._engine.model.outcome import Outcome
from ...module_utils._engine.output import ListedWrite, ResourceRecord
from ...module_utils._iam.identity.holdings import Managed, is_managed
from ...module_utils._kinds.registry import KINDS
from ...module_utils._values.text import group_titles
from ...module_utils._values.unknown import is_open
from .least_privilege import policies_by_account
from .shapes import GuardsInForce, OtherTask, Report, TaskRecord

CHANGES = ("create", "update", "replace", "delete")


class PlaybookRun(NamedTuple):
    """What the callback knows of a playbook run, beside this collection's tasks."""

    check_mode: bool
    # The options that leave out hosts or tasks, as in "--limit dev".
    selection: Sequence[str] = ()
    # The failures that no task of this collection has recorded.
    failures: Sequence[ResourceRecord] = ()
    # The tasks of other collections that changed something, or that a check could not try.
    other_tasks: Sequence[OtherTask] = ()
    # The approved plan's records whose writes were not made.
    undone: Sequence[Record] = ()
    # The ids of the approved plans that it was held to.
    approved_plans: Sequence[str] = ()
    created: str = ""


def build(tasks: Sequence[TaskRecord], run: PlaybookRun) -> Report:
    """Return the report of a run."""
    resources = [record for task in tasks for record in _records(task)] + list(run.failures)
    counts = Counter(change for change, _outcome in outcomes(resources))
    permissions = [note for task in tasks for note in task.get("permissions", ())]
    changed = any(map(_has_changed, tasks)) or bool(counts["unknown"])
    policies = policies_by_account(permissions, resources)
    report: Report = {
        # Packaging knows the report by these two keys, and keeps it out of archives.
        "format": FORMAT,
        "check_mode": run.check_mode,
        "created": run.created,
        "failed": bool(counts["failed"] or run.undone),
        "changed": changed,
        "undetermined": changed and not any(map(_surely_changes, tasks)),
        "drifted": any(task["drifted"] for task in tasks),
        "drift_undetermined": any(task["has_drift_gaps"] for task in tasks),
        "summary": {name: counts[name] for name in (*CHANGES, "unknown", "none", "failed")},
        "hosts": _hosts_by_account(tasks),
        "selection": list(run.selection),
        "approved_plans": list(run.approved_plans),
        "guards": _guards(tasks),
        "other_tasks": list(run.other_tasks),
        "warnings": list(dict.fromkeys(warning for task in tasks for warning in task.get("warnings", ()))),
        "undone": list(map(_undone, run.undone)),
        "resources": resources,
        "unmanaged": _unmanaged(tasks, resources),
        "unmanaged_gaps": sorted(
            {gap for task in tasks for note in task.get("unmanaged", ()) for gap in note.get("gaps", ())}
        ),
        "audits": _audits(tasks),
        "policies": policies["policies"],
        "maintenance_policies": policies["maintenance_policies"],
    }
    return {**report, "checksum": checksum(report)}


def count_unmanaged(report: Report) -> int:
    return sum(len(items) for found in report["unmanaged"].values() for items in found.values())


def as_json(report: Report) -> Iterator[str]:
    """Yield the report's text in pieces, with a line for each key and each record."""
    return pieces(report, line_break="\n")


def outcomes(records: Iterable[ResourceRecord]) -> list[tuple[str, Outcome]]:
    """Return each resource's change, or "failed", with its outcome. What several tasks or hosts say counts once."""
    by_resource: dict[object, set[tuple[str, Outcome]]] = {}
    for index, record in enumerate(records):
        key = _address_of(record) if "kind" in record else index
        change = "failed" if record["status"] == "failed" else record["change"]
        by_resource.setdefault(key, set()).add((change, Outcome(record["outcome"])))
    listed: list[tuple[str, Outcome]] = []
    for found in by_resource.values():
        # A resource is unchanged only if no task says anything else of it.
        listed += found - {("none", Outcome.UNCHANGED)} or found
    return listed


def failure(task: str, host: str, message: str) -> ResourceRecord:
    return {"task": task, "host": host, "title": f"task {task}", "change": "none", **_failed(message)}


def _address_of(record: ResourceRecord) -> Address:
    return Address(record["kind"], record["name"], record["account"], record["region"])


def _failed(message: str) -> ResourceRecord:
    return {"status": "failed", "outcome": Outcome.FAILED.value, "msg": message}


def _records(task: TaskRecord) -> Iterator[ResourceRecord]:
    origin = ResourceRecord(
        task=task["task"], host=task["host"], check_mode=task["check_mode"], preview=task["preview"]
    )
    for record in task.get("records", ()):
        yield {**origin, **record, "free": list(_free_places(record))}
    if task.get("records"):
        return
    sent = [write for write in task["sent"] if write.title]
    if task["failed"] and sent:
        yield from _records_of_calls(origin, sent, {"change": "none", **_failed(_why_failed(task))})
    elif task["failed"]:
        yield failure(task["task"], task["host"], _why_failed(task))
    elif task["changed"] or task["job"] or task["drifted"]:
        why = "it runs in the background, and its result was not collected" if task["job"] else "it has no_log"
        undetermined = ResourceRecord(change="unknown", status="undetermined", doubts=[why])
        undetermined["outcome"] = Outcome.UNDETERMINED.value
        yield from _records_of_calls(origin, sent, undetermined)
        if not sent:
            yield {**origin, "title": f"task {task['task']}", **undetermined}


def _records_of_calls(
    origin: ResourceRecord, sent: Iterable[SentWrite], outcome: ResourceRecord
) -> Iterator[ResourceRecord]:
    """For a task that left no records, make one for each resource from the calls that it logged."""
    writes: dict[str, list[ListedWrite]] = {}
    for write in sent:
        listed = ListedWrite(action=write.action, target=write.target, reason=write.reason, applied=write.applied)
        writes.setdefault(write.title, []).append(listed)
    for title, of_resource in writes.items():
        yield {**origin, "title": title, **outcome, "writes": of_resource}


def _why_failed(task: TaskRecord) -> str:
    if task["finished"]:
        return task["msg"] or "It has no_log."
    if task["check_mode"] or (task["logs_writes"] and not task["hidden"]):
        return "The task was cut off, or its outcome could not be stored."
    return "The task was cut off, or its outcome could not be stored. It may have written to AWS."


def _has_changed(task: TaskRecord) -> bool:
    if task.get("records"):
        return bool(task["changed"])
    return bool(task["changed"]) or any(write.applied for write in task["sent"])


def _surely_changes(task: TaskRecord) -> bool:
    """Tell whether a task changes something or finds it missing, and does not just fail to rule a change out."""
    if task["outcomes"]:
        return not {Outcome.PLANNED.value, Outcome.APPLIED.value}.isdisjoint(task["outcomes"])
    return any(write.applied for write in task["sent"])


def _hosts_by_account(tasks: Iterable[TaskRecord]) -> dict[str, list[str]]:
    pairs = ((task["host"], note["account"]) for task in tasks for note in task.get("permissions", ()))
    return dict(sorted(group_titles(pairs).items()))


def _guards(tasks: Iterable[TaskRecord]) -> GuardsInForce:
    """Count the tasks that manage resources, and how many of them each guard bound."""
    managing = [task for task in tasks if task.get("records")]
    return {
        "tasks": len(managing),
        "in_force": dict(Counter(one for task in managing for one in task.get("guards", ()))),
    }


def _audits(tasks: Iterable[TaskRecord]) -> list[dict[str, Any]]:
    """Return the answers of iam_access_info. One that several hosts or tasks give stands once."""
    return list({json.dumps(audit): audit for task in tasks for audit in task.get("audits", ())}.values())


def _undone(record: Record) -> ResourceRecord:
    calls = [{"action": call.action, "reason": call.reason} for call in record.calls if not call.precaution]
    kind, name, account, region = record.address
    return ResourceRecord(kind=kind, name=name, account=account, region=region, title=record.title, calls=calls)


def _free_places(stored: ResourceRecord) -> Iterator[str]:
    """Name the places in a record that the review could not know, and that an approval therefore leaves free."""
    if "calls" not in stored:
        return
    record = Record.from_json(stored)
    if has_placeholder(record.address.name) and record.calls and record.before is None:
        yield "its name. The run is refused if that turns out to be something with a policy to lose"
    elif record.before is None:
        yield "its state, since it does not exist yet. The run is refused if it then has a policy to lose"
    for call in record.calls:
        places = _places({"target": call.target, **call.content}, "")
        # A secret parameter's own place says all.
        yield from (f"{call.action} {place}" for place in places if "declaration of parameter" not in place)
    yield from _places((record.after or {}).get("tag", {}), "tag")
    for address, reading in (item for basis in record.bases[:1] for item in basis.readings.items()):
        if reading.is_unread and reading.is_judged and record.before is not None:
            yield f"what decides the access of {title_of(address, reading.name)}, since that could not be judged"


def _places(node: Any, place: str) -> Iterator[str]:
    """Yield the path of each key and text below `place` that holds a placeholder."""
    if isinstance(node, dict):
        for key, item in node.items():
            inner = f"{place}.{key}" if place else key
            if has_placeholder(key):
                yield inner
            else:
                yield from _places(item, inner)
    elif isinstance(node, list):
        for index, item in enumerate(node):
            yield from _places(item, f"{place}[{index}]")
    elif isinstance(node, str) and has_placeholder(node):
        yield place if is_open(node) else f"{place}: {node[:200]}"


def _unmanaged(tasks: Iterable[TaskRecord], resources: Iterable[ResourceRecord]) -> dict[str, Any]:
    """Return, by account, what tasks found unlisted and no other task of the run manages."""
    managed: dict[str, dict[Address, list[Managed]]] = {}
    for record in (record for record in resources if "kind" in record):
        of_account = managed.setdefault(record["account"], {})
        of_account.setdefault(_address_of(record)._replace(account=""), []).append(record.get("manages", {}))

    found: dict[str, dict[str, dict[str, Any]]] = {}
    for note in (note for task in tasks for note in task.get("unmanaged", ())):
        lists, of_account = found.setdefault(note["account"], {}), managed.get(note["account"], {})
        for key, kind in ((kind.listed_as, kind) for kind in KINDS if kind.listed_as):
            items = lists.setdefault(key, {})
            for item in note.get(key, ()):
                if kind.address(item["name"])._replace(region=item.get("region", "")) not in of_account:
                    items[item["arn"]] = item
        holdings = (one for one in note.get("holdings", ()) if not is_managed(one, of_account))
        lists.setdefault("holdings", {}).update({str(holding): holding for holding in holdings})
    return {account: {key: list(items.values()) for key, items in lists.items()} for account, lists in found.items()}

"""The report in sentences, for the terminal and the page alike."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils._approval.plan_file import plan_id
from ...module_utils._engine.model.outcome import Outcome
from ...module_utils._engine.output import ResourceRecord
from ...module_utils._policy.explain.phrases import exemption_phrase
from ...module_utils._values.errors import exemption_lines
from ...module_utils._values.text import first_lines, group_titles, join_first, printable
from ...module_utils._values.unknown import show_unknown_names
from . import stack_resources
from .audits import audit_lines, use_phrase
from .consequences import access_lines, path_lines
from .document import CHANGES, count_unmanaged, outcomes
from .places import MOST_TITLES, Places, Statement, place_of
from .shapes import Report

# For each of CHANGES.
_VERBS = {
    Outcome.PLANNED: ("to create", "to change", "to replace", "to delete"),
    Outcome.APPLIED: ("created", "changed", "replaced", "deleted"),
}
_MOST_IN_TERMINAL = 15
_MOST_IN_HEAD = 4
_MOST_GUARD_LINES = 30
_MOST_REASONS = 4
_WIDTH = 120

CHANGES_HEADING = "Changes"
AUDITS_HEADING = "Who can do what"


class Section(NamedTuple):
    heading: str
    lines: list[str]


def headline(report: Report) -> str:
    """Count the resources by what becomes of them, in one sentence."""
    found = outcomes(report["resources"])
    by_change, by_outcome = Counter(found), Counter(outcome for _change, outcome in found)
    parts = [
        (by_change[change, outcome], verb)
        for outcome, verbs in _VERBS.items()
        for change, verb in zip(CHANGES, verbs, strict=True)
    ]
    parts.append((sum(record["status"] == "undetermined" for record in report["resources"]), "undetermined"))
    parts += [(by_outcome[outcome], outcome.value) for outcome in (Outcome.REFUSED, Outcome.HELD_BACK, Outcome.FAILED)]
    parts.append((sum(len(record.get("drift", ())) for record in report["resources"]), "drifted inside stacks"))
    parts.append((sum(record.get("drift_ignored", 0) for record in report["resources"]), "hidden by ignore_drift"))
    parts.append((len(report["undone"]), "reviewed but not done"))
    parts.append((report["summary"]["none"], "unchanged"))
    parts.append((count_unmanaged(report), "not managed"))
    said = ", ".join(f"{count:,} {verb}" for count, verb in parts if count) or "No task managed a resource"
    if report["other_tasks"]:
        return f"{said}. Tasks of other collections may change more."
    return f"{said}." if report["changed"] or report["failed"] or report["drifted"] else f"No changes. {said}."


def head(report: Report) -> list[str]:
    """Return the lines that say what the run was: where, under which limits, and what the report leaves out."""
    accounts = [f"{account} ({join_first(hosts, _MOST_IN_HEAD)})" for account, hosts in report["hosts"].items()]
    tasks, in_force = report["guards"]["tasks"], report["guards"]["in_force"]
    guards = [
        guard if count == tasks else f"{guard} (in {count} of {tasks} tasks)" for guard, count in in_force.items()
    ]
    is_plan = report["check_mode"] and not report["failed"]
    rows = {
        "Plan": [plan_id(report)] if is_plan else [],
        "Approved": [f"plan {one}" for one in report["approved_plans"]],
        "Accounts": textwrap.wrap(join_first(accounts, 50), _WIDTH, break_on_hyphens=False),
        "Limited to": [" ".join(report["selection"])] if report["selection"] else [],
        "Guards": first_lines(guards, _MOST_GUARD_LINES) or ["none"],
        "Not covered": first_lines(_not_covered(report, Places(report)), _MOST_IN_HEAD),
    }
    return [
        _shown(f"{f'{name}:' if index == 0 else '':<13}{line}")
        for name, lines in rows.items()
        for index, line in enumerate(lines)
    ]


def sections(report: Report) -> list[Section]:
    """Return the sections, most urgent first, without the empty ones."""
    places, records = Places(report), report["resources"]

    def with_outcome(outcome: Outcome) -> list[ResourceRecord]:
        return [record for record in records if record["outcome"] == outcome.value]

    def said_once(statements: Iterable[Statement]) -> list[str]:
        return [f"{one.who}: {one.text}" for one in places.said_once(statements)]

    def not_applied(some: Sequence[ResourceRecord]) -> list[str]:
        gains = [*path_lines(some, places), *access_lines(some, "gained", places)]
        return [*_changes(some, places), *(["Not gained:"] if gains else []), *(f"  {line}" for line in gains)]

    refused, effective = with_outcome(Outcome.REFUSED), in_effect(report)
    previews = [record for record in records if _is_preview(record, report) and record["status"] != "failed"]
    not_covered = _not_covered(report, places)
    lacking = (exemption for record in refused for exemption in record.get("lacks", ()))
    found = [
        Section("Resources that hold data", said_once(stack_resources.data_at_risk(effective))),
        Section("Failed", said_once(_messages(with_outcome(Outcome.FAILED)))),
        Section("Written by tasks that did not finish", said_once(_unfinished_writes(records))),
        Section("Refused", [*said_once(_messages(refused)), *not_applied(refused), *exemption_lines(lacking)]),
        Section("Held back, since another entry was refused or failed", not_applied(with_outcome(Outcome.HELD_BACK))),
        Section("Reviewed, but not done", said_once(_undone(report["undone"]))),
        Section("Drift", said_once(stack_resources.drift(records))),
        Section("Paths opened", path_lines(effective, places)),
        Section("Access gained", access_lines(effective, "gained", places)),
        Section("Undetermined", said_once(_undetermined(records))),
        Section("Warnings", _warnings(report)),
        Section("Exempt from a guard", said_once(_exemptions(records))),
        Section(CHANGES_HEADING, list(_changes([one for one in effective if one["status"] != "failed"], places))),
        Section("Inside the stacks", said_once(stack_resources.other_changes(effective))),
        Section("Access lost", access_lines(effective, "lost", places)),
        Section("Only previewed, by a task with check_mode", not_applied(previews)),
        Section("Known only after apply, and so left free", said_once(_free_places(effective))),
        Section("Not covered", not_covered if len(not_covered) > _MOST_IN_HEAD else []),
        Section(AUDITS_HEADING, list(audit_lines(report["audits"], names_accounts=len(report["hosts"]) > 1))),
        Section("Not managed", [*_unmanaged(report["unmanaged"]), *report["unmanaged_gaps"]]),
    ]
    return [Section(heading, list(map(_shown, lines))) for heading, lines in found if lines]


def in_effect(report: Report) -> list[ResourceRecord]:
    """Return the records whose writes were made, if only in part, or that a real run would make."""

    def is_in_effect(record: ResourceRecord) -> bool:
        if record["outcome"] == Outcome.FAILED.value:
            return record.get("check_mode") or any(write["applied"] for write in record.get("writes", ()))
        return Outcome(record["outcome"]) not in (Outcome.REFUSED, Outcome.HELD_BACK)

    return [record for record in report["resources"] if is_in_effect(record) and not _is_preview(record, report)]


def access_in_full(report: Report) -> list[str]:
    """List all access that is gained and lost, if the sections have some of it only in brief."""
    places, records, lines = Places(report), in_effect(report), []
    if any(record.get("resource_changes") for record in records):
        for side in ("gained", "lost"):
            if (whole := access_lines(records, side, places, in_full=True)) != access_lines(records, side, places):
                lines += whole
    return list(map(_shown, lines))


def all_changes(report: Report, with_reasons: bool) -> list[str]:
    """List the changes so that every resource is named. Without reasons, that takes little more than the names."""
    records = [record for record in in_effect(report) if record["status"] != "failed"]
    lines = _changes(records, Places(report), len(records), with_reasons)
    wrapper = textwrap.TextWrapper(_WIDTH * 4, subsequent_indent=" " * 8, break_on_hyphens=False)
    return [_shown(part) for line in lines for part in wrapper.wrap(printable(line))]


def for_the_terminal(report: Report) -> Iterator[str]:
    yield headline(report)
    yield from head(report)
    for heading, lines in sections(report):
        yield f"\n{heading}"
        yield from (f"  {line}" for line in first_lines(lines, _MOST_IN_TERMINAL))


def _shown(line: str) -> str:
    return printable(show_unknown_names(line))


def _is_preview(record: ResourceRecord, report: Report) -> bool:
    """Tell whether the task only looks, even when the playbook runs for real."""
    return bool(record.get("preview") or (record.get("check_mode") and not report["check_mode"]))


def _not_covered(report: Report, places: Places) -> list[str]:
    others = group_titles((one["host"], (one["task"], one["action"], one["reason"])) for one in report["other_tasks"])
    lines = [
        f"task {task} ({action}) {reason} on {join_first(hosts, _MOST_IN_HEAD)}"
        for (task, action, reason), hosts in others.items()
    ]
    if any(stack_resources.ingress(in_effect(report))):
        lines.insert(0, "no guard judges networks, and this run opens ports to the internet")
    if any(record.get("unlinted") for record in report["resources"]):
        lines.append("templates were not linted, since cfn-lint is not installed")
    statements = []
    for record in (record for record in report["resources"] if not _is_preview(record, report)):
        if "kind" not in record and record["status"] == "undetermined":
            statements.append(Statement(record["title"], place_of(record), "; ".join(record["doubts"])))
        statements += [_about(record, gap) for gap in (*record.get("unchecked", ()), *record.get("drift_gaps", ()))]
        caveats = (one for one in record.get("access", ()) if "caveat" in one)
        statements += [Statement(one["subject"], place_of(record), one["caveat"]) for one in caveats]
    return lines + [f"{one.who}: {one.text}" for one in places.said_once(statements)]


def _warnings(report: Report) -> list[str]:
    """Return the tasks' warnings, apart from those whose matter has a section of its own."""
    said = {*report["unmanaged_gaps"], "these have drifted"}
    for record in report["resources"]:
        said.update(record.get("doubts", ()), record.get("unchecked", ()), record.get("drift_gaps", ()))
    return [warning for warning in report["warnings"] if not any(gap in warning for gap in said)]


def _about(record: ResourceRecord, text: str) -> Statement:
    return Statement(record["title"], place_of(record), text)


def _messages(records: Iterable[ResourceRecord]) -> Iterator[Statement]:
    return (_about(record, line) for record in records for line in record["msg"].split("\n"))


def _unfinished_writes(records: Iterable[ResourceRecord]) -> Iterator[Statement]:
    for record in records:
        for write in record.get("writes", ()):
            if record["status"] != "ok" and write["applied"]:
                yield _about(record, f"{write['action']} ({write['reason']})")


def _undone(records: Iterable[ResourceRecord]) -> Iterator[Statement]:
    for record in records:
        calls = [f"{call['action']} ({call['reason']})" for call in record["calls"]]
        yield _about(record, join_first(calls, _MOST_REASONS, "; "))


def _undetermined(records: Iterable[ResourceRecord]) -> Iterator[Statement]:
    return (_about(record, "; ".join(record["doubts"])) for record in records if record["status"] == "undetermined")


def _exemptions(records: Iterable[ResourceRecord]) -> Iterator[Statement]:
    for record in records:
        for judgement in record.get("access", ()):
            for exemption in judgement.get("exemptions", ()):
                yield Statement(judgement["subject"], place_of(record), exemption_phrase(exemption))


def _free_places(records: Iterable[ResourceRecord]) -> Iterator[Statement]:
    return (_about(record, place) for record in records for place in record.get("free", ()))


def _changes(
    records: Sequence[ResourceRecord], places: Places, most_titles: int = MOST_TITLES, with_reasons: bool = True
) -> Iterator[str]:
    for change in reversed(CHANGES):
        concerned = (one for one in records if one["change"] == change and one["outcome"] != Outcome.UNDETERMINED.value)
        statements = (_about(record, _reasons(record) if with_reasons else "") for record in concerned)
        for who, reasons, _is_plural in places.said_once(statements, most_titles):
            yield f"{change.replace('update', 'change'):<8}{who}: {reasons}".removesuffix(": ")


def _reasons(record: ResourceRecord) -> str:
    if record["change"] in ("create", "delete"):
        return ""
    return join_first([call["reason"].removeprefix("changed: ") for call in record["calls"]], _MOST_REASONS, "; ")


def _unmanaged(accounts: Mapping[str, Any]) -> Iterator[str]:
    for account, found in accounts.items():
        place = f" in {account}" if len(accounts) > 1 else ""
        for holding in found["holdings"]:
            yield f"{holding['type']} {holding['name']} of {holding['holder']}{place}"
        for user in found["users"]:
            yield f"user {user['name']}{place}, created {user['created'][:10]}, {_holding(user)}"
        yield from (f"group {group['name']}{place}" for group in found["groups"])
        yield from (f"SAML provider {provider['name']}{place}" for provider in found["saml_providers"])
        for role in found["roles"]:
            yield f"role {role['name']}{place}, {use_phrase(role['last_used'])}, {_holding(role)}"
        yield from (f"policy {policy['name']}{place}" for policy in found["policies"])
        yield from (f"provider {provider['name']}{place}" for provider in found["oidc_providers"])
        yield from (f"stack {stack['name']}{place} in {stack['region']}" for stack in found["stacks"])


def _holding(principal: Mapping[str, Any]) -> str:
    """Say what an unmanaged role or user holds."""
    text = f"holds {join_first(principal['holds'], _MOST_REASONS) or 'nothing'}"
    return f"is an administrator, and {text}" if principal["administrator"] else text

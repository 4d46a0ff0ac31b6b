"""Reading a plan: the JSON report of a check. The report's callback writes it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from . import format_1, format_2
from .record import Record

FORMAT = 3


class PlanError(Exception):
    """Why a file is no plan. The text follows the file's name in a sentence."""


class PlanFile(NamedTuple):
    id: str
    # None in format 1, which binds a run to nothing but its records: it does not expire, and nobody checks for drift.
    created: datetime | None
    # Those of the tasks that can write in a real run, in the order of the review.
    records: list[Record]


def read_plan(path: Path) -> PlanFile:
    """Read a plan of this format or an earlier one."""
    try:
        report = json.loads(path.read_bytes())
    except OSError as error:
        raise PlanError(f"cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError):
        report = None
    if not isinstance(report, dict) or not isinstance(report.get("format"), int):
        raise PlanError("is damaged, or is not the JSON that STEADY_AWS_REPORT writes")
    if report["format"] > FORMAT:
        raise PlanError(f"has format {report['format']}, and this release reads up to {FORMAT}. Upgrade steady.aws")
    if report.get("checksum") != checksum(report):
        raise PlanError("is damaged, or was edited after the review")
    if not report["check_mode"]:
        raise PlanError("is the report of a real run. Make one with --check")
    if report["failed"]:
        raise PlanError("is the report of a check that failed. Fix that, and review again")

    created = datetime.fromisoformat(report["created"]) if report["format"] > 1 else None
    planned = [record for record in report["resources"] if "calls" in record and not record.get("preview")]
    if report["format"] == 1:
        planned = format_1.migrate(planned)
    if report["format"] <= 2:
        planned = format_2.migrate(planned)
    return PlanFile(plan_id(report), created, list(map(Record.from_json, planned)))


def plan_id(report: Mapping[str, Any]) -> str:
    """Return what a plan goes by: the start of its checksum."""
    return str(report["checksum"][:16])


def checksum(report: Mapping[str, Any]) -> str:
    """Return a hash of the report, which shows damage and careless edits. It is no signature."""
    digest = hashlib.sha256()
    for piece in pieces({key: report[key] for key in sorted(report) if key != "checksum"}, sort_keys=True):
        digest.update(piece.encode())
    return digest.hexdigest()


def pieces(report: Mapping[str, Any], sort_keys: bool = False, line_break: str = "") -> Iterator[str]:
    """Yield what json.dumps makes of the report, a record at a time. Whole, a large one would fill memory."""
    for index, (key, value) in enumerate(report.items()):
        yield f"{', ' if index else '{'}{line_break}{json.dumps(key)}: "
        if key == "resources" and isinstance(value, list) and value:
            for number, record in enumerate(value):
                yield f"{', ' if number else '['}{line_break}{json.dumps(record, sort_keys=sort_keys)}"
            yield "]"
        else:
            yield json.dumps(value, sort_keys=sort_keys)
    yield f"{line_break}}}{line_break}"

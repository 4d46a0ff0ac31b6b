"""The report as a page for a pull request. All that comes from users or AWS stands in a code fence, or is escaped."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...module_utils._engine.output import ResourceRecord, StoredView
from ...module_utils._engine.render.diff import ViewChange, diff_entries
from ...module_utils._kinds.registry import KINDS
from ...module_utils._values.text import printable
from ...module_utils._values.unknown import show_unknown_names
from .audits import mermaid
from .places import Places, Statement, place_of
from .shapes import Report
from .summary import AUDITS_HEADING, CHANGES_HEADING, access_in_full, all_changes, head, headline, in_effect, sections

# GitHub takes 65,536 characters. This counts bytes, and leaves room for the headings and for the poster's own words.
_LARGEST = 60000
# How much of that the list of changes may take, with and without reasons, to name every resource.
_ROOM_FOR_REASONS = 20000
_ROOM_FOR_NAMES = 45000
# Packaging knows the page by this, and keeps it out of archives.
_SIGNATURE = "<!-- steady.aws report -->"
_LONGEST_LINE = 3000
_LONGEST_BACKTICKS = 20
_MOST_GRAPHS = 3
# A call of an intrinsic function on one or two texts, as indented JSON has it. It fits on one line.
_SHORT_CALL = re.compile(r'\{\n *"(Ref|Fn::\w+)": (".*"|\[(\n *".*",?){1,2}\n *\])\n *\}')
# What a fold takes beside its text, and the least text that is worth one.
_FOLD_MARKUP = 160
_SMALLEST_FOLD = 400
# The order in which details get room. The whole text of a new template tells a reviewer the least.
_DETAILS_ORDER = (("replace", "update"), ("delete",), ("create",))


class _Fold(NamedTuple):
    """The difference that one or more resources share."""

    summary: str
    # The JSON of its entries. Only those that get room are turned into lines.
    entries: str


def page(report: Report) -> str:
    head_lines = list(map(_shortened, head(report)))
    parts = {heading: list(map(_shortened, lines)) for heading, lines in sections(report)}
    graphs = [_fenced("mermaid", lines) for lines in map(mermaid, report["audits"]) if lines][:_MOST_GRAPHS]
    room = _LARGEST - _size([*head_lines, *graphs])
    shares = {}
    if changes := _complete_changes(report):
        parts[CHANGES_HEADING] = changes
        shares[CHANGES_HEADING] = _size(changes)
        room -= _size(changes)
    others = [heading for heading in parts if heading not in shares]
    shares.update(zip(others, _shares([_size(parts[heading]) for heading in others], room), strict=True))

    blocks = [f"## AWS {'plan' if report['check_mode'] else 'changes'}\n{_SIGNATURE}", headline(report)]
    blocks.append(_fenced("text", head_lines))
    for heading, lines in parts.items():
        blocks += [f"### {heading}", *_cut_to("text", lines, shares[heading])]
        if heading == AUDITS_HEADING:
            blocks += graphs
    blocks += _details(report, room - sum(shares[heading] for heading in others))
    return "\n\n".join(blocks) + "\n"


def _complete_changes(report: Report) -> list[str]:
    """Return the fullest list of changes that names every resource and fits, or none."""
    for with_reasons, room in ((True, _ROOM_FOR_REASONS), (False, _ROOM_FOR_NAMES)):
        lines = list(map(_shortened, all_changes(report, with_reasons)))
        if _size(lines) <= room:
            return lines
    return []


def _details(report: Report, room: int) -> Iterator[str]:
    """Yield a fold for each difference, as far as the room goes."""
    places, records = Places(report), in_effect(report)
    blocks, left_out = [], 0
    if access := list(map(_shortened, access_in_full(report))):
        share = max(min(_size(access), room // 2), 0)
        blocks += ["<details><summary>All access, in full</summary>", *_cut_to("text", access, share), "</details>"]
        room -= share + _FOLD_MARKUP
    for changes in _DETAILS_ORDER:
        folds = _folds([record for record in records if record["change"] in changes], places)
        shown = folds[: max(room, 0) // (_FOLD_MARKUP + _SMALLEST_FOLD)]
        left_out += len(folds) - len(shown)
        contents = [list(map(_shortened, _diff_lines(fold.entries))) for fold in shown]
        headers = [_shortened(fold.summary) for fold in shown]
        room -= sum(_FOLD_MARKUP + len(_escaped(header).encode()) for header in headers)
        shares = _shares(list(map(_size, contents)), max(room, 0))
        room -= sum(shares)
        for header, lines, share in zip(headers, contents, shares, strict=True):
            opening = f"<details><summary><code>{_escaped(header)}</code></summary>"
            blocks += [opening, *_cut_to("diff", lines, share), "</details>"]
    if blocks or left_out:
        yield "### Details"
    yield from blocks
    if left_out:
        yield f"**Cut: the details of {left_out:,} more changes.** The JSON report has them all."


def _folds(records: Sequence[ResourceRecord], places: Places) -> list[_Fold]:
    statements = []
    for record in records:
        stored, after = record.get("before"), record.get("after")
        if after is None:
            continue
        views = stored if isinstance(stored, dict) else {}, after
        old, new = map(_without, views, record.get("inactive", ([], [])))
        if entries := diff_entries([ViewChange("", old, new)], KINDS.plurals):
            text = json.dumps([record["change"], entries], sort_keys=True)
            statements.append(Statement(record["title"], place_of(record), text))
    folds = []
    for who, text, _is_plural in places.said_once(statements, most_titles=6):
        change, _entries = json.loads(text)
        folds.append(_Fold(printable(show_unknown_names(f"{change.replace('update', 'change')} {who}")), text))
    return folds


def _without(view: StoredView, facts: Sequence[Sequence[str]]) -> StoredView:
    left_out = set(map(tuple, facts))
    return {
        section: {name: value for name, value in values.items() if (section, name) not in left_out}
        for section, values in view.items()
    }


def _diff_lines(text: str) -> Iterator[str]:
    """Yield the lines of a unified diff."""
    _change, entries = json.loads(text)
    for entry in entries:
        yield f"@@ {entry['after_header'].removeprefix(', ') or 'settings'} @@"
        lines = difflib.unified_diff(_lines(entry["before"]), _lines(entry["after"]), lineterm="", n=4)
        yield from ("  ..." if line.startswith("@@") else printable(line) for line in list(lines)[3:])


def _lines(side: Any) -> list[str]:
    if isinstance(side, str):
        return side.split("\n")[:-1]
    text = json.dumps(side, indent=2, sort_keys=True, ensure_ascii=False)
    return _SHORT_CALL.sub(lambda call: re.sub(r"\n *", "", call.group()), text).split("\n") if side else []


def _shortened(line: str) -> str:
    # A longer fence than this is not needed then, and Markdown's parsers have limits for one.
    line = re.sub(f"`{{{_LONGEST_BACKTICKS},}}", "[backticks]", line)
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} [cut: {len(line) - _LONGEST_LINE:,} more]"


def _escaped(text: str) -> str:
    """Spell each character that HTML or Markdown could act on as a numeric reference."""
    return re.sub(r"[^\w ,.:;()/=+-]", lambda found: f"&#{ord(found.group())};", text)


def _shares(sizes: Sequence[int], room: int) -> list[int]:
    """Divide the room among texts of these sizes. All get an equal share, and the long ones what the short leave."""
    shares = [0] * len(sizes)
    for done, index in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        shares[index] = min(sizes[index], room // (len(sizes) - done))
        room -= shares[index]
    return shares


def _cut_to(language: str, lines: Sequence[str], room: int) -> Iterator[str]:
    """Yield a fence with the lines that fit, and then say how many did not."""
    count = 0
    while count < len(lines) and (room := room - _size(lines[count : count + 1])) >= 0:
        count += 1
    yield _fenced(language, lines[:count])
    if count < len(lines):
        yield f"**Cut: {len(lines) - count:,} more lines.** The JSON report has them all."


def _size(lines: Sequence[str]) -> int:
    return sum(len(line.encode(errors="backslashreplace")) + 1 for line in lines)


def _fenced(language: str, lines: Sequence[str]) -> str:
    text = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"

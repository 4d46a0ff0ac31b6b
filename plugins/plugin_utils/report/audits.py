"""The answers of iam_access_info, in sentences and as a graph."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._policy.explain.paths import condition_proviso, path_rank, route, stop_name
from ...module_utils._policy.explain.phrases import display_text

Audit = Mapping[str, Any]

_MOST_EDGES = 20
_LONGEST_LABEL = 80
# Mermaid looks for the word "direction" and a space even inside a label.
_NOT_PLAIN = re.compile(r"[^A-Za-z0-9 -]|(?<=direction) ")


def audit_lines(audits: Sequence[Audit], names_accounts: bool) -> Iterator[str]:
    """Yield each question with its answer, and then who can enter from outside."""
    entrances: dict[str, dict[str, None]] = {}
    for audit in audits:
        place = f" in {audit['account']}" if names_accounts else ""
        yield f"Who {_ability(audit)}{place}:"
        answers = [_answer(principal, audit) for principal in audit["principals"]] or ["nobody"]
        yield from (f"  {line}" for line in (*answers, *audit["gaps"]))
        lines = (f"  {path['source']}: {route(path)}" for path in audit["outsiders"])
        entrances.setdefault(place, {}).update(dict.fromkeys(lines))
    for place, of_account in entrances.items():
        if of_account:
            yield f"Who can enter{place} from outside the trusted accounts:"
            yield from of_account
    if audits:
        yield "Service control policies are not counted, and may deny some of this."


def use_phrase(last_used: str | None) -> str:
    return f"last used {last_used[:10]}" if last_used else "no use on record"


def mermaid(audit: Audit) -> list[str]:
    """Return the lines of a flowchart of the gravest paths. It is empty if nobody needs a path."""
    edges: dict[tuple[str, str], Mapping[str, Any]] = {}
    for path in sorted(audit["principals"], key=path_rank):
        names = [path["source"], *map(stop_name, path["steps"])]
        own = dict(zip(itertools.pairwise(names), path["steps"], strict=True))
        if len(edges.keys() | own.keys()) <= _MOST_EDGES:
            edges.update(own)
    # No name is an id, so none can be taken for Mermaid's syntax.
    ids = {name: f"n{number}" for number, name in enumerate(dict.fromkeys(name for edge in edges for name in edge))}
    lines = [f'  {ids[name]}["{_label(name)}"]' for name in ids]
    for (source, target), step in edges.items():
        arrow = "-.->" if "needs" in step else "-->"
        lines.append(f'  {ids[source]} {arrow}|"{_label(", ".join(step["actions"]))}"| {ids[target]}')
    return ["flowchart LR", *lines] if edges else []


def _ability(audit: Audit) -> str:
    if audit["action"] is None:
        return "is, or can become, an administrator"
    return f"can call {audit['action']} on {audit['resource']}"


def _answer(principal: Mapping[str, Any], audit: Audit) -> str:
    """Say how one principal can do it, as in "role ci: through role etl, by inline policy app; no use on record"."""
    # The policy that allows it is named at the end, whichever the question.
    path = {**principal, "administrator": ""}
    parts = [f"through {route(path, in_full=True)}"] if principal["steps"] else []
    parts.append(f"{'allowed' if audit['action'] else 'an administrator'} by {principal['policy']}")
    if principal["condition_keys"]:
        parts[-1] += f", {condition_proviso(principal['condition_keys'])}"
    if "last_used" in principal and principal["is_use_known"]:
        parts.append(use_phrase(principal["last_used"]))
    return f"{principal['source']}{'' if principal['certain'] else ' (uncertain)'}: {'; '.join(parts)}"


def _label(text: str) -> str:
    """Spell each character that Mermaid, Markdown or HTML could act on as a numeric reference."""
    shown = display_text(text)
    shortened = shown if len(shown) <= _LONGEST_LABEL else f"{shown[:_LONGEST_LABEL]}..."
    return _NOT_PLAIN.sub(lambda found: f"#{ord(found.group())};", shortened)

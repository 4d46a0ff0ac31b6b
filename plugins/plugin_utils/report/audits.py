"""The answers of iam_access_info, in sentences and as a graph."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._kinds.registry import KINDS
from ...module_utils._policy.explain.paths import (
    condition_proviso,
    impersonal,
    path_predicate,
    path_rank,
    route,
    stop_name,
)
from ...module_utils._policy.explain.phrases import display_text
from ...module_utils._values.text import join_titles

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
        if "becomes" in audit:
            yield f"What {audit['principal']} can do and become{place}:"
            answers = [f"holds {', '.join(audit['holds']) or 'nothing'}", *map(path_predicate, audit["becomes"])]
        elif "principal" in audit:
            yield f"Whether {audit['principal']} {_ability(audit)}{place}:"
            answers = list(_answers(audit)) or ["no"]
        else:
            yield f"Who {_ability(audit)}{place}:"
            answers = list(_answers(audit)) or ["nobody"]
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
    for path in sorted(audit.get("becomes", audit["principals"]), key=path_rank):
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


def _answers(audit: Audit) -> Iterator[str]:
    """Say how each can do it, as in "role ci: through role etl; allowed by inline policy app; no use on record".

    Those who share a path share a line.
    """
    lines: dict[object, list[Mapping[str, Any]]] = {}
    for one in audit["principals"]:
        is_shared = one["steps"] and not one["from_outside"]
        lines.setdefault((_how(one, audit), one["certain"]) if is_shared else id(one), []).append(one)
    for first, *others in lines.values():
        who = join_titles([one["source"] for one in (first, *others)], KINDS.plurals, limit=1 + len(others))
        has_use = not others and "last_used" in first and first["is_use_known"]
        use = f"; {use_phrase(first['last_used'])}" if has_use else ""
        yield f"{who}{'' if first['certain'] else ' (uncertain)'}: {_how(first, audit)}{use}"


def _how(principal: Mapping[str, Any], audit: Audit) -> str:
    # The policy that allows it is named at the end, whichever the question.
    path = {**impersonal(principal), "administrator": ""}
    through = f"through {route(path, in_full=True)}; " if principal["steps"] else ""
    proviso = f", {condition_proviso(principal['condition_keys'])}" if principal["condition_keys"] else ""
    return f"{through}{'allowed' if audit['action'] else 'an administrator'} by {principal['policy']}{proviso}"


def _label(text: str) -> str:
    """Spell each character that Mermaid, Markdown or HTML could act on as a numeric reference."""
    shown = display_text(text)
    shortened = shown if len(shown) <= _LONGEST_LABEL else f"{shown[:_LONGEST_LABEL]}..."
    return _NOT_PLAIN.sub(lambda found: f"#{ord(found.group())};", shortened)

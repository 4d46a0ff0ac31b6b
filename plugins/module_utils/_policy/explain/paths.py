"""A path, by which one principal comes to act as another, as plain data and as a sentence."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypedDict

from ..._values.text import join_first
from ..language.document import Document
from .phrases import display_text

_MOST_KEYS = 3
_ITSELF = "itself"


class _RequiredStepKeys(TypedDict):
    # What it leads to, such as "role etl".
    to: str
    arn: str
    actions: list[str]


class PathStep(_RequiredStepKeys, total=False):
    """One step of a path."""

    # It only assumes the role, so a sentence need not name its action.
    assumes: bool
    # It gives a principal more access than that has now.
    raises: bool
    # The keys of the conditions that a request has to meet.
    condition_keys: list[str]
    # It is open for some value of text that is not known yet.
    unresolved: bool
    # It is open for some meaning of a policy that cannot be read or parsed.
    in_doubt: bool
    # What has to exist, though IAM cannot show it. This makes the step uncertain.
    needs: str
    # Only an audit has these, since a review must not publish the policies of other principals.
    policy: str
    condition: Document


class _RequiredPathKeys(TypedDict):
    # Who can take it, such as "role ci" or "account 999999999999".
    source: str
    from_outside: bool
    certain: bool
    # The policy that makes its end an administrator. Empty if the end is none.
    administrator: str
    steps: list[PathStep]


class Path(_RequiredPathKeys, total=False):
    """How a principal or an outsider comes to act as another principal."""

    # How many further paths of this source are left out of the list.
    more_paths: int
    # Of an uncertain path, to how many other principals its source may come by the same actions.
    other_ends: int


def path_rank(path: Mapping[str, Any]) -> tuple[bool, int, int]:
    """Return a key that sorts the certain first, then those from outside or to an administrator, then the short."""
    gravity = path["from_outside"] + bool(path["administrator"])
    return not path["certain"], -gravity, len(path["steps"])


def path_sentence(path: Mapping[str, Any]) -> str:
    """Describe a path, as in "role ci can become role etl: iam:PassRole and lambda:CreateFunction"."""
    return f"{display_text(path['source'])} {path_predicate(path)}"


def impersonal(path: Mapping[str, Any]) -> dict[str, Any]:
    """Return a path that calls its source "itself", so that all who take it the same way can share a sentence."""
    steps = [{**step, "to": _ITSELF} if step["to"] == path["source"] else step for step in path["steps"]]
    return {**path, "source": _ITSELF, "steps": steps}


def path_predicate(path: Mapping[str, Any]) -> str:
    """Return what that sentence says of the path's source."""
    steps, verb = path["steps"], "can" if path["certain"] else "may"
    if not steps:
        return display_text(f"is an administrator ({path['administrator']})")
    if path["administrator"]:
        goal = "become an administrator"
    else:
        goal = "raise its own access" if _raises_itself(path) else f"become {stop_name(steps[-1])}"
    if "other_ends" in path:
        goal += f", or one of {path['other_ends']:,} others" if path["other_ends"] > 1 else ", or one other"
    text = f"{verb} {goal}: {route(path)}"
    if "more_paths" in path:
        text += f", and has {path['more_paths']:,} more new paths"
    return display_text(text)


def route(path: Mapping[str, Any], in_full: bool = False) -> str:
    """Say which way a path goes, and what it depends on. Unless `in_full`, a single step may be just its actions."""
    steps = path["steps"]
    is_end_said = _raises_itself(path) or not (path["administrator"] or path["from_outside"])
    if len(steps) == 1 and is_end_said and not in_full:
        way = _series(steps[0]["actions"])
    else:
        way = " -> ".join(_stop(step, path["administrator"] if step is steps[-1] else "") for step in steps)
    return ", ".join((way, *_provisos(steps)))


def _raises_itself(path: Mapping[str, Any]) -> bool:
    steps = path["steps"]
    return len(steps) == 1 and steps[0]["to"] == path["source"]


def stop_name(step: Mapping[str, Any]) -> str:
    """Name where a step leads."""
    return f"{step['to']} with more access" if step.get("raises") else str(step["to"])


def _stop(step: Mapping[str, Any], policy: str) -> str:
    """Name where a step leads, with the policy that matters there, and how it gets there."""
    text = f"{step['to']} ({policy})" if policy and not step.get("raises") else stop_name(step)
    return text if step.get("assumes") else f"{text} by {_series(step['actions'])}"


def condition_proviso(keys: Sequence[str]) -> str:
    return f"under a condition on {join_first(keys, _MOST_KEYS)}"


def _provisos(steps: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    if keys := list(dict.fromkeys(key for step in steps for key in step.get("condition_keys", ()))):
        yield condition_proviso(keys)
    if any(step.get("unresolved") for step in steps):
        yield "depending on text that is not known yet"
    if any(step.get("in_doubt") for step in steps):
        yield "depending on a policy that cannot be read or parsed"
    if needs := list(dict.fromkeys(step["needs"] for step in steps if "needs" in step)):
        yield f"uncertain since it needs {_series(needs)}"


def _series(items: Sequence[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last

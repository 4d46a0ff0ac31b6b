"""Summarize the solver's gains as a short list of entries, widest first.

Gains that differ only in their actions become one entry, which gets an example request and, where it helps, a cause.
"""

from __future__ import annotations

import copy
import functools
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from ..._values.unknown import has_unknown
from ..language.document import Document, content_key, lower
from ..language.statements import PolicyKind
from ..model.clauses import ACTION, ELEMENTS, PRINCIPAL, RESOURCE, Request, single_value
from ..model.globs import Glob
from ..model.names import Slot
from ..model.patterns import action_pattern
from ..model.rules import Rule
from ..solver.gains import Gain
from ..solver.queries import ALLOWED_BY_RESOURCES, Query
from .examples import as_example, realistic_request
from .levels import summary_of, weightiest_first
from .phrases import MOST_ACTIONS_NAMED, ONLY_WHEN, condition_phrase
from .results import Access

MOST_ENTRIES = 20
MOST_NAMES = 20

_READ_ONLY_ACTION = re.compile(r"[^:]*:(batch)?(get|list|describe|view|search|lookup|read)")
_POWERFUL_SERVICES = ("iam:", "sts:", "kms:", "organizations:", "sso:", "secretsmanager:")

# Some of the keys of an Entry, while it is being built.
_Fields = dict[str, Any]


@dataclass
class _Group:
    """Gains that differ only in their actions, and so become one entry."""

    shared_fields: _Fields
    gains: list[Gain] = field(default_factory=list)

    @functools.cached_property
    def fields(self) -> _Fields:
        """The shared fields and the actions, with long lists cut short. Read it only once all gains are added."""
        actions = dict.fromkeys(glob.text for gain in self.gains for glob in gain.actions)
        fields: _Fields = {"actions": sorted(actions, key=_action_weight, reverse=True), **self.shared_fields}
        if len(actions) > MOST_ACTIONS_NAMED:
            fields.update(actions=weightiest_first(fields["actions"]), levels=summary_of(fields["actions"]))
        for key in ("actions", "resources", "principals"):
            names = fields[key]
            if len(names) > MOST_NAMES:
                # A * goes first, so that it is never cut off.
                fields[key] = sorted(names, key=lambda name: name != "*")[:MOST_NAMES]
                fields[f"more_{key}"] = len(names) - MOST_NAMES
        return fields


def entries(gains: Iterable[Gain], kind: PolicyKind, lost: bool = False) -> list[Access]:
    """Return at most MOST_ENTRIES entries for the gains. With `lost`, they are those of the reverse change."""
    groups = sorted(_grouped(gains, kind, lost), key=_rank, reverse=True)
    if len(groups) > MOST_ENTRIES:
        last = MOST_ENTRIES - 1
        groups = [*groups[:last], _merged(groups[last:])]
    return [_entry(group, kind, lost) for group in groups]


def _rank(group: _Group) -> tuple[bool, float]:
    """What the subject's own policies allow comes before what only a resource's policy may."""
    return group.gains[0].query.grant is not ALLOWED_BY_RESOURCES, breadth(group.fields)


def breadth(entry: Mapping[str, Any]) -> float:
    """Return a rough score of how much an entry covers, for sorting. The wider entry has the larger score."""
    score = math.log10(sum(map(_action_weight, entry["actions"])) + entry.get("more_actions", 0))
    resources = entry["resources"]
    if not resources or "*" in resources:
        score += 2
    elif any("*" in resource for resource in resources):
        score += 1
    if "*" in entry["principals"]:
        score += 6
    if not entry["condition"]:
        score += 1
    return score


@functools.cache
def _action_weight(action: str) -> int:
    """Return a weight that grows with how many actions a pattern covers, and with how much harm they can do."""
    action = lower(action)
    if action.startswith("*"):
        return 10**7
    if action.endswith(":*"):
        size = 1000
    elif "*" in action:
        size = 10
    else:
        size = 1
    if _READ_ONLY_ACTION.match(action):
        return size
    if action.startswith(_POWERFUL_SERVICES):
        return size * 400
    return size * 20


def _grouped(gains: Iterable[Gain], kind: PolicyKind, lost: bool) -> list[_Group]:
    """Group the gains by their shared fields.

    An action that had no Allow is reported once, even if a Deny or the boundary refused it as well. For that, the
    gains must come in the order of `queries`, and repeated actions are removed from the later ones.
    """
    groups: dict[str, _Group] = {}
    reported: dict[object, set[Glob]] = {}
    for gain in gains:
        query = gain.query
        target = (query.grant, gain.resources, gain.principals, *gain.condition_values.values())
        newly_allowed = reported.setdefault(target, set())
        if query.lifted_deny or query.lifted_boundary:
            gain.actions = [glob for glob in gain.actions if glob not in newly_allowed]
        else:
            newly_allowed.update(gain.actions)
        if not gain.actions:
            continue
        shared_fields = _shared_fields(gain, kind, lost)
        # Each NotAction has exceptions of its own, so it gets a group of its own.
        not_action = query.grant.identity if query.grant.actions.negated else None
        key = content_key([shared_fields, not_action])
        groups.setdefault(key, _Group(shared_fields)).gains.append(gain)
    return list(groups.values())


def _shared_fields(gain: Gain, kind: PolicyKind, lost: bool) -> _Fields:
    """Return the fields of a gain's entry that do not depend on its actions."""
    query = gain.query
    rules = [query.lifted_deny, query.grant] if query.lifted_deny else [query.grant]
    fields: _Fields = {
        "resources": [] if kind == "trust" else list(gain.resources),
        "principals": [] if kind == "identity" else list(gain.principals),
        "condition": _condition(gain, rules),
    }
    # A NotResource or NotPrincipal reads as "* except ...".
    names = {RESOURCE: gain.resources, PRINCIPAL: gain.principals}
    for rule in rules:
        for clause in rule.clauses:
            if clause.negated and not clause.key and names[clause.part] == ("*",):
                key = "except_resources" if clause.part == RESOURCE else "except_principals"
                fields[key] = list(dict.fromkeys(glob.text for glob in clause.globs))
    if query.lifted_deny:
        fields["by_deny"] = True
        if kind == "resource" and query.grant.source:
            fields["has_allow"] = True
    if cause := _cause(query, lost):
        fields["because"] = cause
    return fields


def _condition(gain: Gain, rules: list[Rule]) -> Document:
    """Merge the conditions of the rules, keeping only the listed values that contribute to the gain."""
    condition: Document = {}
    for rule in rules:
        for operator, keys in rule.condition.items():
            condition.setdefault(operator, {}).update(copy.deepcopy(keys))
    for clause, values in gain.condition_values.items():
        condition[clause.operator][clause.key] = list(values)
    return condition


def _hides_a_condition(query: Query) -> bool:
    """Tell whether a lifted Deny and the Allow test one key with other values. An entry can show only the Allow's."""
    if query.lifted_deny is None:
        return False
    allowed = query.grant.condition
    return any(
        allowed.get(operator, {}).get(key, values) != values
        for operator, keys in query.lifted_deny.condition.items()
        for key, values in keys.items()
    )


def _cause(query: Query, lost: bool) -> str | None:
    """Say which statement or policy brings the change about."""
    when = "now" if lost else "no longer"
    where = ", where a resource's own policy allows it" if query.grant is ALLOWED_BY_RESOURCES else ""
    if query.lifted_deny:
        return f"a Deny in {query.lifted_deny.source} {when} covers it{where}"
    if query.lifted_boundary:
        return f"the boundary {when} keeps it out{where}"
    source = query.grant.source
    # To name the subject's only policy would add nothing.
    if source is None or source.slot is Slot.SOLE:
        return None
    return f"was in {source}" if lost else f"in {source}"


def _merged(groups: list[_Group]) -> _Group:
    """Return one group for all those that do not fit in the list."""
    fields: _Fields = {"condition": {}, "because": f"{len(groups)} smaller changes together, without their conditions"}
    for key in ("resources", "principals"):
        fields[key] = list(dict.fromkeys(name for group in groups for name in group.shared_fields[key]))
    return _Group(fields, [gain for group in groups for gain in group.gains])


def _entry(group: _Group, kind: PolicyKind, lost: bool) -> Access:
    """Complete a group's entry with an example for its widest action, and with what that example shows."""
    entry = cast(Access, dict(group.fields))
    gain, actions = _gain_with_action(group, entry["actions"][0])
    request = realistic_request(gain, actions)
    if any(member.in_part or _hides_a_condition(member.query) for member in group.gains):
        entry["in_part"] = True
    unmet = _unmet_condition(gain.query.outside.rules, request)
    # An example that fails its own query comes from a relaxed search, which assumed something of an unknown value.
    if has_unknown(unmet) or not gain.query.matches(request):
        entry["because"] = "depending on text that is not known yet"
    elif len(group.gains) == 1 and _tested_keys(unmet) - _tested_keys(entry["condition"]):
        when = "now" if lost else "before,"
        entry["because"] = f"{when} {ONLY_WHEN} {condition_phrase(unmet)}"
    if exceptions := _excepted_actions(group):
        entry["except_actions"] = exceptions
    entry["example"] = as_example(request, gain.query, actions, has_principal=kind != "identity")
    return entry


def _gain_with_action(group: _Group, action: str) -> tuple[Gain, Glob]:
    """Return the first gain that has this action pattern, and the pattern."""
    return next((gain, glob) for gain in group.gains for glob in gain.actions if glob.text == action)


def _excepted_actions(group: _Group) -> list[str]:
    """Return some actions that the entry's wildcards cover, but that none of its queries can gain."""
    wildcards = [glob for glob in map(action_pattern, group.fields["actions"]) if not glob.is_literal]
    if not wildcards:
        return []
    queries = dict.fromkeys(gain.query for gain in group.gains)
    first, *others = (_ruled_out_actions(query, wildcards) for query in queries)
    common = set(first).intersection(*others)
    return [action for action in dict.fromkeys(first) if action in common][:MOST_NAMES]


def _ruled_out_actions(query: Query, wildcards: list[Glob]) -> list[str]:
    """Return the actions within the wildcards that a NotAction leaves out, or that a Deny refuses outright."""
    rules = [rule for rule in (query.grant, *query.inside) if rule.actions.negated]
    for rule in query.outside.rules:
        if not rule.allows and not rule.clauses and not rule.actions.negated:
            rules.append(rule)
    patterns = (pattern for rule in rules for pattern in rule.actions.patterns)
    return [pattern.text for pattern in patterns if any(wildcard.covers(pattern) for wildcard in wildcards)]


def _tested_keys(condition: Document) -> set[tuple[str, bool]]:
    """Return each key of the condition, with whether it is tested for its presence and not for its value."""
    return {(lower(key), operator == "Null") for operator, keys in condition.items() for key in keys}


def _unmet_condition(rules: Iterable[Rule], request: Request) -> Document:
    """Find an Allow of the other side that misses the request only by its condition, and return the tests that fail."""
    for rule in rules:
        is_conditional_allow = rule.source and rule.allows and rule.condition
        if not is_conditional_allow or not rule.actions.include(single_value(request, ACTION)):
            continue
        unmet = list(rule.unmet_clauses(request))
        if any(clause.part in ELEMENTS for clause in unmet):
            continue
        condition: Document = {}
        for clause in unmet:
            condition.setdefault(clause.operator, {})[clause.key] = rule.condition[clause.operator][clause.key]
        return condition
    return {}

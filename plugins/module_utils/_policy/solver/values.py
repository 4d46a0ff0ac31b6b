"""Find values for one part of a request, such that some clauses hold and others fail.

Each constraint comes down to a membership: the value must match one of some patterns, or none of them. For "a/* holds,
and a/b* fails", the value must be inside a/* and outside a/b*, and a/example is such a value.

The simplest answer is tried first: no value at all, then one value, then several. A text comes from readable samples
if one fits, and otherwise from `shortest_text`. A number, date or address comes from around the ends of the intervals.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..model.budget import Budget, UndecidedError
from ..model.clauses import ACTION, ELEMENTS, Clause, Pattern, Values
from ..model.globs import ANY_TEXT, Glob, is_covered, shortest_text
from ..model.intervals import Interval, representatives
from ..model.patterns import text_pattern
from .samples import samples

_BOOLEANS = (text_pattern("true", "exact"), text_pattern("false", "exact"))
_BOOLEAN_KEYS = ("aws:securetransport", "aws:multifactorauthpresent", "aws:viaawsservice", "aws:principalisawsservice")
# The parts that cannot have just any text, with patterns for what they can have.
_DOMAINS = {ACTION: (text_pattern("*:*", "wildcards"),), **dict.fromkeys(_BOOLEAN_KEYS, _BOOLEANS)}
_SINGLE_VALUED_KEY = re.compile(r"aws:(principal|source)(account|arn|orgid|owner|ip|vpce?)|kms:calleraccount|.*:sub")
_MULTIVALUED_KEY = re.compile(r"aws:(tagkeys|calledvia|\w+orgpaths|principalservicenameslist)|.*:amr")


class Constraint(NamedTuple):
    """A clause, and whether it must hold or fail."""

    clause: Clause
    holds: bool


class _Requirement(NamedTuple):
    """A value must match one of the patterns if `inside`, and otherwise none of them."""

    patterns: Sequence[Pattern]
    inside: bool


def may_be_multivalued(clause: Clause) -> bool:
    """Tell whether the clause's key can have several values, going by its name and the operator."""
    if clause.operator.startswith(("ForAllValues:", "ForAnyValue:")):
        return not _SINGLE_VALUED_KEY.fullmatch(clause.part)
    return bool(clause.operator and _MULTIVALUED_KEY.fullmatch(clause.part))


def find_values(
    part: str, constraints: Sequence[Constraint], multivalued: bool, relaxed: bool, budget: Budget
) -> Values | None:
    """Return values for the part that meet all the constraints. An empty tuple means that the key is left out.

    None is a proof that there are no such values. With symbols, or if `relaxed`, the values may not really work.
    """
    if part not in ELEMENTS and all(clause.if_missing == holds for clause, holds in constraints):
        return ()
    value = _one_value(part, list(map(_membership, constraints)), budget)
    if value is not None:
        return (value,)
    if not multivalued:
        return None
    # AWS does not document a plain operator on several values. Its simulator fails it, so that reading comes first.
    quantified = [constraint for constraint in constraints if constraint.clause.quantifier]
    plain = [constraint for constraint in constraints if not constraint.clause.quantifier]
    if not any(constraint.holds for constraint in plain):
        values = _several_values(part, quantified, budget)
        if values is not None:
            return values
    # In the other reading, one matching value is enough.
    if relaxed and plain:
        return _several_values(part, constraints, budget)
    return None


def _membership(constraint: Constraint) -> _Requirement:
    return _Requirement(constraint.clause.patterns, inside=constraint.holds != constraint.clause.negated)


def _binds_every_value(constraint: Constraint) -> bool:
    """Tell whether all values must meet the constraint, as when ForAllValues holds or ForAnyValue fails."""
    clause = constraint.clause
    tests_every_value = clause.quantifier == "ForAllValues" if clause.quantifier else clause.negated
    return constraint.holds == tests_every_value


def _several_values(part: str, constraints: Sequence[Constraint], budget: Budget) -> Values | None:
    """Find at least two values. Each constraint that needs only some value gets a value of its own."""
    for_all = [_membership(constraint) for constraint in constraints if _binds_every_value(constraint)]
    for_some = [_membership(constraint) for constraint in constraints if not _binds_every_value(constraint)]
    needs = [[*for_all, membership] for membership in for_some] or [for_all]
    values: list[str] = []
    for memberships in needs:
        value = _one_value(part, memberships, budget)
        if value is None:
            return None
        values.append(value)
    if len(set(values)) > 1:
        return tuple(dict.fromkeys(values))
    first = values[0]
    if any(constraint.clause.symbols for constraint in constraints):
        # The one value stands for all the texts that the symbols can be.
        return (first, first)
    second = _one_value(part, [*for_all, _Requirement((Glob("", first),), inside=False)], budget)
    return None if second is None else (first, second)


def _one_value(part: str, memberships: list[_Requirement], budget: Budget) -> str | None:
    """Find a value that meets all the memberships."""
    if any(inside and not patterns for patterns, inside in memberships):
        return None
    textual = [membership for membership in memberships if all(isinstance(one, Glob) for one in membership.patterns)]
    text = _find_text(part, textual, budget)
    if text is None or len(textual) == len(memberships):
        return text

    candidates: list[str] = []
    for on_scale in _by_scale(memberships).values():
        value = _find_point(on_scale, budget)
        if value is None or len(on_scale) == len(memberships):
            return value
        intervals = [one for membership in on_scale for one in membership.patterns if isinstance(one, Interval)]
        budget.spend(20 * len(intervals) ** 2)
        candidates += (value, f"{value}.0", *representatives(intervals))

    # The key is compared as several types, such as text and number. Try what suits one type against all of them.
    literal_lists = [_literals(patterns) for patterns, inside in textual if inside]
    for value in itertools.chain(candidates, [text], *literal_lists):
        if _fits(value, memberships):
            return value
    if literal_lists and all(literal_lists):
        # The value has to be one of these literals, and none of them fits.
        return None
    raise UndecidedError(f"{part} is compared as more than one type")


def _by_scale(memberships: list[_Requirement]) -> dict[str, list[_Requirement]]:
    """Group the memberships that have intervals into Numeric, Date and IpAddress."""
    groups: dict[str, list[_Requirement]] = {}
    for membership in memberships:
        first = next(iter(membership.patterns), None)
        if isinstance(first, Interval):
            groups.setdefault(first.scale, []).append(membership)
    return groups


def _find_point(memberships: list[_Requirement], budget: Budget) -> str | None:
    """Find a number, date or address. The last resort is other text, which lies outside every interval."""
    unwanted = dict.fromkeys(one for patterns, inside in memberships if not inside for one in patterns)
    wanted = [[one for one in patterns if one not in unwanted] for patterns, inside in memberships if inside]
    budget.spend(2 * sum(len(membership.patterns) for membership in memberships))
    if not all(wanted):
        return None
    intervals = [pattern for pattern in itertools.chain(unwanted, *wanted) if isinstance(pattern, Interval)]
    for value in itertools.chain(representatives(intervals), ["example"]):
        budget.spend(20 + 4 * sum(map(len, wanted)))
        if all(_matches_any(value, patterns) for patterns in wanted):
            budget.spend(4 * len(unwanted))
            if not _matches_any(value, unwanted):
                return value
    return None


def _literals(patterns: Sequence[Pattern]) -> list[str]:
    """Return the texts of the patterns if all of them are literal, and otherwise nothing."""
    literals = [pattern.prefix for pattern in patterns if isinstance(pattern, Glob) and pattern.is_literal]
    return literals if len(literals) == len(patterns) else []


def _matches_any(value: str, patterns: Iterable[Pattern]) -> bool:
    return any(pattern.matches(value) for pattern in patterns)


def _fits(value: str, memberships: Iterable[_Requirement]) -> bool:
    return all(_matches_any(value, patterns) == inside for patterns, inside in memberships)


def _find_text(part: str, memberships: list[_Requirement], budget: Budget) -> str | None:
    """Find a text that meets memberships whose patterns are all globs."""
    # The text must match one pattern from each wanted group, and no unwanted pattern.
    wanted: list[Sequence[Glob]] = [_DOMAINS[part]] if part in _DOMAINS else []
    unwanted: list[Glob] = []
    for patterns, inside in memberships:
        globs = [pattern for pattern in patterns if isinstance(pattern, Glob)]
        if not inside:
            unwanted += globs
        elif ANY_TEXT not in globs:
            wanted.append(globs)
    groups = _viable_groups(wanted or [[ANY_TEXT]], unwanted, budget)
    if groups is None:
        return None
    # What a pattern with a symbol excludes is not known, so from here on it excludes nothing.
    unwanted = [glob for glob in unwanted if not glob.symbols]
    sample = _fitting_sample(part, groups, unwanted, budget)
    if sample is not None:
        return sample
    return _constructed_text(groups, unwanted, budget)


def _viable_groups(wanted: list[Sequence[Glob]], unwanted: list[Glob], budget: Budget) -> list[list[Glob]] | None:
    """Drop the wanted patterns that plainly cannot be used, and widen the rest. Return None if a group runs empty."""
    groups: list[list[Glob]] = []
    for group in sorted(wanted, key=len):
        # The first group is the smallest, so it is the cheapest to test the others against.
        first_group = groups[0] if groups else []
        budget.spend(5 + len(group) * (2 + len(unwanted) + len(first_group)) // 2)
        overlapping = [glob for glob in group if not first_group or any(map(glob.may_overlap, first_group))]
        viable = [glob.widened for glob in overlapping if not is_covered(glob, unwanted, budget)]
        if not viable:
            return None
        groups.append(viable)
    return groups


def _fitting_sample(part: str, groups: list[list[Glob]], unwanted: list[Glob], budget: Budget) -> str | None:
    """Return the first readable sample of a wanted pattern that meets all the memberships."""
    pattern_count = len(unwanted) + sum(map(len, groups))
    for glob in itertools.chain.from_iterable(groups):
        for text in samples(part, glob):
            budget.spend((10 + pattern_count) * (1 + len(text) ** 2 // 8192))
            if all(_matches_any(text, group) for group in groups) and not _matches_any(text, unwanted):
                return text
    return None


def _constructed_text(groups: list[list[Glob]], unwanted: list[Glob], budget: Budget) -> str | None:
    """Run the exhaustive search for each way to choose one pattern from each group."""
    for chosen in itertools.product(*groups):
        budget.spend(len(chosen) ** 2)
        # A literal matches only one text, which has been tried as a sample.
        if any(glob.is_literal for glob in chosen):
            continue
        if not all(first.may_overlap(second) for first, second in itertools.combinations(chosen, 2)):
            continue
        relevant = [glob for glob in unwanted if all(map(glob.may_overlap, chosen))]
        text = shortest_text(chosen, relevant, budget)
        if text is not None:
            return text
    return None

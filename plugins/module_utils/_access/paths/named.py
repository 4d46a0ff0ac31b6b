"""The functions and instances that a caller's policies name, so that the model can tell which role each runs as."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..._policy.model.clauses import RESOURCE
from ..._policy.model.globs import Glob
from ..._policy.model.patterns import text_pattern
from ..._policy.model.rules import Rule
from ..._values.arns import parse_arn
from .catalogue import RESOURCE_OF, WayIn

# The resource part of an ARN that spells out one function, perhaps with a qualifier, or one instance.
_ONE_WORKLOAD = re.compile(r"(?:function:|instance/)(?P<name>[\w-]+)(:.*)?")
_REGION = re.compile(r"[a-z0-9-]+")


class NamedWorkload(NamedTuple):
    name: str
    # Empty where the policy has a wildcard.
    region: str


class Named(NamedTuple):
    """What some Allows say of the things that a way in takes over."""

    workloads: tuple[NamedWorkload, ...]
    # Whether they may also apply to others.
    has_others: bool


def named_workloads(way: WayIn, allows: Iterable[Rule]) -> Named:
    """Return the functions or the instances that these Allows for the way's first action spell out."""
    if not way.workload:
        return Named((), has_others=True)
    service, resource = RESOURCE_OF[way.further[0][0]]
    any_of_the_kind = text_pattern(f"arn:*:{service}:*:*:{resource}", "wildcards", form="resource")
    workloads: dict[NamedWorkload, None] = {}
    has_others = False
    for rule in allows:
        listed = (clause.globs for clause in rule.clauses if clause.part == RESOURCE and not clause.negated)
        for glob in next(listed, (any_of_the_kind,)):
            if glob.widened.may_overlap(any_of_the_kind):
                workload = _spelt_out(glob)
                workloads.update({workload: None} if workload else {})
                has_others |= not (workload and workload.region)
    return Named(tuple(workloads), has_others)


def _spelt_out(glob: Glob) -> NamedWorkload | None:
    arn = parse_arn(glob.text)
    found = None if glob.symbols else _ONE_WORKLOAD.fullmatch(arn.resource)
    return found and NamedWorkload(found["name"], arn.region if _REGION.fullmatch(arn.region) else "")

"""Whether an action is allowed on every resource of its kind, and not only on those with some name or tag."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ..._policy.model.clauses import RESOURCE, Clause
from ..._policy.model.patterns import text_pattern
from ..._policy.model.rules import Rule
from ..._policy.solver.permits import Facts, find_permit
from ..._values.arns import parse_arn
from ..._values.unknown import has_unknown
from .actor import Actor, boundary_group

# What is allowed on a resource with a name that nobody would choose, and without tags, is allowed on any.
# The ARNs of some kinds have several parts, and EC2's ids start with their kind.
_ODD_NAMES = ("q7zx0j", "q7zx0j/q7zx0j", "i-0q7zx0j", "lt-0q7zx0j")


def is_allowed_anywhere(actor: Actor, action: str, kind: tuple[str, str]) -> bool:
    """`kind` is a service and the resource of an ARN, as in ("lambda", "function:*")."""
    own, permissions = parse_arn(actor.arn), actor.permissions(action)
    service, resource = kind
    arns = (f"arn:{own.partition}:{service}:*:{own.account}:{resource.replace('*', name)}" for name in _ODD_NAMES)
    request = Facts(
        {"aws:resourceaccount": (own.account,)},
        complete=("aws:resourcetag/", f"{service}:resourcetag/", f"{action.partition(':')[0]}:resourcetag/"),
        limits=(Clause(RESOURCE, tuple(text_pattern(arn, "wildcards", form="resource") for arn in arns)),),
    )
    actor.rulebook.spend()
    route = [_without_unknown_names(allows) for allows in (permissions.allows, *boundary_group(permissions))]
    return find_permit([route], permissions.denies, actor.as_caller.merged(request)) is not None


def _without_unknown_names(allows: Iterable[Rule]) -> list[Rule]:
    """A name that is not known yet, as in function:<Worker>, is that of one resource."""

    def known(clause: Clause) -> Clause:
        if clause.part != RESOURCE or clause.negated:
            return clause
        return replace(
            clause, patterns=tuple(one for one in clause.globs if not has_unknown(parse_arn(one.text).resource))
        )

    return [replace(rule, clauses=tuple(map(known, rule.clauses))) for rule in allows]

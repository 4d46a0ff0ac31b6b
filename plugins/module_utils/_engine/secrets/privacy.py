"""Telling the policies that a run writes from those that it only reads, whose conditions a verdict does not show."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..._policy.explain.private_values import condition_values
from ..._policy.language.document import Document
from ..._policy.model.change import PolicyChange
from ..._values.arns import account_of
from ..model.view import View, differences, is_policy, shown, value_of


def with_private_values(changes: Sequence[PolicyChange], before: View, after: View) -> tuple[PolicyChange, ...]:
    """Return the changes of a plan with these views, each with the values that are not to be shown."""
    edited = (value_of(view, fact) for fact in differences(shown(before), shown(after)) for view in (before, after))
    written = condition_values(filter(is_policy, edited))

    def marked(change: PolicyChange) -> PolicyChange:
        held = condition_values([*change.before.all_documents().values(), *change.after.all_documents().values()])
        private = held and held - written - condition_values(_public_documents(change))
        return replace(change, private_values=frozenset(private))

    return tuple(map(marked, changes))


def _public_documents(change: PolicyChange) -> Iterator[Document]:
    """Yield AWS's own policies, and those that a template or another task of the run writes."""
    for side, other in ((change.before, change.after), (change.after, change.before)):
        for ref, document in side.all_documents().items():
            if origin := side.origins.get(ref):
                is_public = not origin.is_live or account_of(origin.name) == "aws"
            else:
                is_public = change.from_template and document != other.all_documents().get(ref)
            if is_public:
                yield document

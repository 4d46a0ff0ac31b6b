"""Gathering all the policies that apply to a principal, each under the label by which a verdict names it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from .._policy.language.document import Document
from .._policy.model.change import BOUNDARY, Origin, Policies
from .._values.arns import last_segment
from .principal import Principal
from .roles.read import is_trust_of_nobody

# Gives a managed policy's document by its ARN, or None if that cannot be read, and where it comes from.
DocumentLookup = Callable[[str], tuple["Document | None", Origin]]


class Holding(NamedTuple):
    """One policy of a principal."""

    label: str
    # The principal itself, or one of its groups.
    holder: Principal
    name: str
    # Empty for an inline policy.
    arn: str = ""


def holdings(principal: Principal, groups: Iterable[Principal]) -> Iterator[Holding]:
    """Yield the inline and managed policies of a principal and of its groups."""
    for holder in (principal, *groups):
        suffix = "" if holder is principal else f" of {holder.title}"
        yield from (Holding(f"inline policy {name}{suffix}", holder, name) for name in holder.inline)
        names = [last_segment(arn) for arn in holder.attached]
        for name, arn in zip(names, holder.attached, strict=True):
            yield Holding(f"managed policy {name if names.count(name) == 1 else arn}{suffix}", holder, name, arn)


def gather_policies(principal: Principal, groups: Mapping[str, Principal | None], lookup: DocumentLookup) -> Policies:
    """Return a principal's policies, with a reason for each that cannot be read. `groups` are its own, by name."""
    documents: dict[str, Document] = {}
    origins = {"": Origin(principal.kind.name, principal.name, principal.is_live)}
    existing = [group for group in groups.values() if group]
    unread = [f"group {name} does not exist yet" for name, group in groups.items() if group is None]
    unread += [reason for holder in (principal, *existing) for reason in holder.unread]

    def add_managed(label: str, arn: str) -> None:
        document, origins[label] = lookup(arn)
        if document is None:
            unread.append(f"policy {last_segment(arn)} does not exist yet, or this caller may not read it")
        else:
            documents[label] = document

    for label, holder, name, arn in holdings(principal, existing):
        if arn:
            add_managed(label, arn)
        else:
            documents[label] = holder.inline[name]
    if principal.boundary:
        add_managed(BOUNDARY, principal.boundary)
    boundary = documents.pop(BOUNDARY, None)
    trust = None if is_trust_of_nobody(principal.trust or {}) else principal.trust
    return Policies(documents, boundary, tuple(unread), trust, origins)

"""Subjects, which are the roles, users, groups and resources that policies belong to, and the policies of each."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..._policy.language.document import Document, PolicyError, parse
from ..._policy.language.statements import PolicyKind, statements
from ..._policy.model.names import PolicyRef, Slot


class SubjectType(NamedTuple):
    """What a subject is, such as a role or a bucket."""

    # What a report calls it.
    noun: str
    # The last part of its resource type, for the subjects that another resource can attach a policy to.
    type_name: str = ""

    def matches(self, resource_type: str) -> bool:
        """Tell whether resources of this CloudFormation type are such subjects."""
        return resource_type.lower().endswith(f"::{self.type_name.lower()}")


ROLE = SubjectType("role", "Role")
USER = SubjectType("user", "User")
GROUP = SubjectType("group", "Group")
MANAGED_POLICY = SubjectType("managed policy")
PERMISSION_SET = SubjectType("permission set")
# An inline policy whose properties are unresolved, so that the identities that it is for are not known.
UNRESOLVED_POLICY = SubjectType("policy")


class Holder(NamedTuple):
    """What a set of policies belongs to. A role is two subjects: one for its permissions, and one for its trust."""

    type: SubjectType
    # A logical id or, in quotes, the name of something outside the stack.
    name: str
    kind: PolicyKind


@dataclass
class SubjectPolicies:
    """The policies that a template gives to one subject. A document can still be JSON text, or a placeholder."""

    documents: dict[PolicyRef, Any] = field(default_factory=dict)
    # The logical ids of the template's own managed policies that it holds, and the ARNs of others.
    managed_ids: list[str] = field(default_factory=list)
    attached_arns: list[str] = field(default_factory=list)
    # The same for its permissions boundary.
    boundary_id: str = ""
    boundary_arn: str = ""
    # A user's groups, as Holder names them.
    groups: list[str] = field(default_factory=list)
    # What resources put into each place that AWS has only once, such as "inline policy app", by their logical ids.
    writers: dict[str, dict[str, Any]] = field(default_factory=dict, compare=False)
    # Why the subject's policies may be other than these.
    unread: set[str] = field(default_factory=set)

    def note_writer(self, source: str, place: str, document: Any) -> None:
        """Note that a resource fills this place, and so empties it when it is deleted."""
        self.writers.setdefault(place, {})[source] = document

    def add_inline(self, source: str, name: object, document: Any) -> None:
        """Add an inline policy. Of two different ones with the same name, either may win."""
        ref = PolicyRef(Slot.INLINE, str(name))
        self.note_writer(source, str(ref), document)
        if self.documents.setdefault(ref, document) != document:
            self.unread.add(f"{ref} is defined twice")

    def parsed(self) -> dict[PolicyRef, Document]:
        return {ref: as_document(written) for ref, written in self.documents.items()}

    def doubts(self) -> tuple[str, ...]:
        """Return each reason why the policies may be other than `parsed` gives them."""
        unresolved = (ref for ref, document in self.parsed().items() if not is_worked_out(document))
        return (*sorted(self.unread), *(f"{ref} cannot be worked out from the template" for ref in unresolved))


def as_document(written: Any) -> Document:
    """Parse a policy of a template. What is none, such as a placeholder, is kept as one statement, so that it shows."""
    try:
        return parse(written)
    except PolicyError:
        return {"Statement": written}


def is_worked_out(document: Document) -> bool:
    """Tell whether no placeholder stands for whole statements."""
    return all(isinstance(statement, dict) for statement in statements(document))

"""The input of an analysis: the policies of one subject, before and after a plan."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..language.document import Document
from ..language.statements import PolicyKind

# The labels under which a boundary and a trust policy stand beside a subject's other policies.
BOUNDARY = "the boundary"
TRUST = "the trust policy"


class Origin(NamedTuple):
    """The principal or the managed policy that some policies were read from."""

    kind: str
    # A principal's name, or a policy's ARN.
    name: str
    # Whether they are as IAM holds them now, and not as some task would leave them.
    is_live: bool


class ConditionValue(NamedTuple):
    # In lower case.
    key: str
    text: str


@dataclass(frozen=True)
class Policies:
    """All the policies that apply to a subject at one time."""

    # By label, such as "inline policy app".
    documents: Mapping[str, Document]
    # The permissions boundary, if there is one.
    boundary: Document | None = None
    # The reasons why some policies could not be read. With any, the change cannot be judged.
    unread: tuple[str, ...] = ()
    # The solver looks at neither of the following, but an approval rests on both.
    # Who may use a role's permissions.
    trust: Document | None = None
    # By label, where each managed policy comes from. The empty label has the principal itself.
    origins: Mapping[str, Origin] = field(default_factory=dict)

    def by_label(self) -> dict[str, Document]:
        """Return all documents, with the boundary and the trust policy among them."""
        others = {BOUNDARY: self.boundary, TRUST: self.trust}
        return {**self.documents, **{label: document for label, document in others.items() if document is not None}}


@dataclass(frozen=True)
class PolicyChange:
    """A change to one kind of policy of one subject, such as a role's permissions or its trust."""

    # Such as "role web".
    subject: str
    kind: PolicyKind
    before: Policies
    after: Policies
    # The subject may have further policies. They may allow anything, so a Deny counts even with no Allow beside it.
    partial: bool = False
    # The account of the resource that holds the policies, or an unknown value.
    owner: str = ""
    # What the verdict leaves out, because it could not be read. Unlike `unread`, this does not stop a verdict.
    caveat: str = ""
    # The managed policies, providers and groups whose holders were looked up for this, or with a caveat could not be.
    holders_of: tuple[str, ...] = ()
    # Whether the subject stands for principals that are not known, such as those of a template that cannot be read.
    stands_for_others: bool = False
    # Whether it comes from a template, in which a placeholder may turn out to be a whole list, or nothing.
    from_template: bool = False
    # Whether it may happen in place of the subject's other change, depending on a value that is not known yet.
    is_alternative: bool = False
    # The values that a verdict must not show, since they are only in policies that the run does not write.
    private_values: frozenset[ConditionValue] = field(default=frozenset(), repr=False)

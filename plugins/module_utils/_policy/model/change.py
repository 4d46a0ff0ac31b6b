"""The input of an analysis: the policies of one subject, before and after a plan."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..language.document import Document
from ..language.statements import PolicyKind
from .clauses import Values
from .names import BOUNDARY, TRUST, PolicyRef, Slot, Subject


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

    documents: Mapping[PolicyRef, Document]
    # The permissions boundary, if there is one.
    boundary: Document | None = None
    # The reasons why some policies could not be read. With any, the change cannot be judged.
    unread: tuple[str, ...] = ()
    # The solver looks at neither of the following.
    # Who may use a role's permissions.
    trust: Document | None = None
    # Where each managed policy comes from.
    origins: Mapping[PolicyRef, Origin] = field(default_factory=dict)
    # The role, user or group that has them. None if there is none at this time, or the subject is something else.
    principal: Origin | None = None
    # The values that all the subject's requests have for some condition keys, such as its tags. Empty means none.
    request_values: Mapping[str, Values] = field(default_factory=dict)

    @classmethod
    def unnamed(cls, documents: Iterable[Document], boundary: Document | None = None) -> Policies:
        """Return these documents for a comparison that is never put into words."""
        return cls({PolicyRef(Slot.SEPARATE, str(number)): one for number, one in enumerate(documents)}, boundary)

    def all_documents(self) -> dict[PolicyRef, Document]:
        """Return the documents, with the boundary and the trust policy among them."""
        others = {BOUNDARY: self.boundary, TRUST: self.trust}
        return {**self.documents, **{ref: document for ref, document in others.items() if document is not None}}


NO_POLICIES = Policies({})
# The subject of a comparison whose outcome is all that matters.
NOBODY = Subject("", "")


@dataclass(frozen=True)
class PolicyChange:
    """A change to one kind of policy of one subject, such as a role's permissions or its trust."""

    subject: Subject
    kind: PolicyKind
    before: Policies
    after: Policies
    # The subject may have further policies. They may allow anything, so a Deny counts even with no Allow beside it.
    partial: bool = False
    # The account of the resource that holds the policies, or an unknown value.
    owner: str = ""
    # What the verdict leaves out, because it could not be read. Unlike `unread`, this does not stop a verdict.
    caveat: str = ""
    # Whether the subject stands for principals that are not known, such as those of a template that cannot be read.
    stands_for_others: bool = False
    # Whether it comes from a template, in which a placeholder may turn out to be a whole list, or nothing.
    from_template: bool = False
    # Whether it may happen in place of the subject's other change, depending on a value that is not known yet.
    is_alternative: bool = False
    # The values that a verdict must not show, since they are only in policies that the run does not write.
    private_values: frozenset[ConditionValue] = field(default=frozenset(), repr=False)
    # Of a role, the callers from outside the trusted accounts who may assume it, and so share in what it gains.
    open_to: tuple[str, ...] = ()
    # Of a user, the groups that it is in afterwards, by the names that their policies have for them.
    groups: Mapping[str, Subject] = field(default_factory=dict)
    # Whether it is a managed policy that nobody holds.
    is_unheld: bool = False

    @property
    def is_of_lasting_principal(self) -> bool:
        """Whether it is about what a principal may do that exists before and after it."""
        return self.kind == "identity" and bool(self.before.principal and self.after.principal)

    @property
    def is_of_request_values(self) -> bool:
        """Whether it compares the same documents for two kinds of requests, as when a tag changes."""
        return self.before.request_values != self.after.request_values


def trust_change(subject: Subject, old: Document | None, new: Document | None) -> PolicyChange:
    """Return the change between two trust policies. None trusts nobody."""
    before, after = (Policies({TRUST: trust} if trust else {}) for trust in (old, new))
    return PolicyChange(subject, "trust", before, after)

"""The model with what a task has found: the entries that it has read, and those that its templates declare."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from .._account.principal import Principal
from .._account.relations import address_of
from .._engine.model.compatibility import is_compatible
from .._engine.model.effect import Found, Knowledge
from .._engine.model.kinds import Address
from .._kinds.iam import OIDC_PROVIDER
from .._policy.language.document import Document
from .._policy.language.statements import statements
from .._policy.model.names import THE_POLICY, TRUST, PolicyRef, Slot
from .._values.arns import last_segment
from .._values.unknown import has_unknown
from .entries import Entry, ManagedPolicy, PolicySet
from .model import Derived, Model, UnreadableError


class AsFound(Derived):
    """Where a task knows only a part of an entry, AWS is asked, and that part stands in if AWS cannot tell."""

    def __init__(self, earlier: Model, found: Mapping[Address, Found]) -> None:
        super().__init__(earlier)
        self.found = found
        # For each entry that has been asked for and is only what the task knows, why AWS could not tell.
        self.stand_ins: dict[Address, str] = {}

    def work_out(self, address: Address, name: str) -> Entry | None:
        found = self.found.get(address)
        entry: Entry | None = found.entry if found else self.earlier.entry(address, name)
        if found is None or not self.needs_earlier(address):
            return entry
        try:
            read = self.earlier.entry(address, _name_of(entry) or name)
        except UnreadableError as error:
            self.stand_ins[address] = str(error)
            return entry
        if read is None and entry is not None:
            self.stand_ins[address] = "it was not found in AWS"
        return _as_written(read, found) if read else entry

    def needs_earlier(self, address: Address) -> bool:
        return address not in self.found or self.found[address].knowledge is Knowledge.IN_PART

    def candidates(self, reference: str) -> Mapping[Address, str]:
        found = self.found.get(address_of(reference))
        declared = (one.entry for one in self.found.values() if isinstance(one.entry, Principal))
        known = {principal.address: principal.name for principal in declared if principal.refers_to(reference)}
        # Nobody holds a policy that does not exist, or is in such a group. A trust can name any provider.
        is_absent = found and found.entry is None and address_of(reference).kind != OIDC_PROVIDER.name
        is_unnamed = found and found.knowledge is Knowledge.ALL_THERE_IS
        return known if is_absent or is_unnamed else {**known, **self.earlier.candidates(reference)}

    def own_names(self, kind: str) -> Iterable[str]:
        return (address.name for address in self.found if address.kind == kind)


def _name_of(entry: Entry | None) -> str:
    if isinstance(entry, ManagedPolicy):
        return entry.arn
    return entry.name if isinstance(entry, Principal) else ""


def _as_written(read: Any, found: Found) -> Entry:
    """Spell the documents that AWS has as the task's template does, where they fit it.

    AWS has a queue's ARN where a template has a placeholder, so one would look like a change from the other. And AWS
    has a secret's value where the template has none.
    """
    written, doubts = found.entry, []

    def spelt(ref: PolicyRef, live: Document, template: Document | None) -> Document:
        if template is None or not has_unknown(template):
            return live
        if is_compatible(template, live):
            return template
        if found.hides_secrets:
            doubts.append(f"{ref} is not as its stack left it, and may hold a secret")
            return template
        return {**live, "Statement": [_written_statement(one, template) for one in statements(live)]}

    if isinstance(written, Principal):
        inline = {
            name: spelt(PolicyRef(Slot.INLINE, name), document, written.inline.get(name))
            for name, document in read.inline.items()
        }
        trust = read.trust and spelt(TRUST, read.trust, written.trust)
        tags = {**read.tags, **{key: one for key, one in written.tags.items() if key in read.tags and has_unknown(one)}}
        read = read._replace(inline=inline, trust=trust, tags=tags, unread=(*read.unread, *doubts))
    elif isinstance(written, ManagedPolicy):
        document = spelt(PolicyRef(Slot.MANAGED, last_segment(read.arn)), read.document, written.document)
        read = read._replace(document=document, unread=tuple(doubts))
    elif isinstance(written, PolicySet):
        ref, template = next(iter(written.documents.items()), (THE_POLICY, None))
        live = read.documents.get(THE_POLICY)
        documents = {ref: spelt(ref, live, template)} if live else {}
        read = written._replace(documents=documents, unread=(*written.unread, *doubts))
    entry: Entry = read
    return entry


def _written_statement(live: Any, template: Document) -> Any:
    """Return the statement of the template that a stored one comes from, or else the stored one."""
    fitting = (one for one in statements(template) if is_compatible({"Statement": [one]}, {"Statement": [live]}))
    return next(fitting, live)

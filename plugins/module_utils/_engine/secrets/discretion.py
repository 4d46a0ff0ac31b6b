"""Keeping out of a report the secrets that a task has only read from AWS.

An external id is one by its nature. Of any other, only the stack that put it into a policy knows, so that stack leaves
the policy in the journal as its template has it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from ..._policy.model.change import Policies, PolicyChange
from ..._policy.model.names import BOUNDARY
from ..._values.arns import last_segment
from ..._values.secrets import withhold
from ..._values.trees import walk
from ..journal.lines import Mark
from ..journal.store import Journal
from ..model.compatibility import is_compatible
from ..model.findings import Basis, Findings
from ..model.plan import JudgedPlan
from ..model.secrets import SecretPolicy
from ..model.view import View, is_policy
from .conditions import without_shared_secrets

_TOPIC = "secret-policies"
# Takes a document and the name of its holder.
_Spelling = Callable[[Any, str], Any]


def note_secret_policies(journal: Journal, policies: Iterable[SecretPolicy], secrets: Sequence[str]) -> None:
    for holder, document in policies if journal.keeps_values else ():
        journal.mark(Mark(_TOPIC, "", [holder.lower(), withhold(document, secrets)]))


class Discretion:
    """Gives a task's plans as a report may have them."""

    def __init__(self, journal: Journal) -> None:
        self._templates: dict[str, list[Any]] = {}
        for holder, document in journal.marks(_TOPIC, ""):
            self._templates.setdefault(holder, []).append(document)

    def templates_of(self, holder: str) -> Sequence[Any]:
        """Return the policies of a principal, or the managed policy, that a stack has put a secret into."""
        return self._templates.get(holder.lower(), ())

    def of(self, judged: JudgedPlan[Any]) -> JudgedPlan[Any]:
        """Return the plan with placeholders for those secrets. What its own calls send is the task's, and stays."""
        if not judged.calls:
            # Its record has only what the task manages.
            return judged
        sent = [call.reviewed_content for call in judged.calls]
        own_texts = {node for node in walk(list(map(dict, sent))) if isinstance(node, str)}

        def as_in_template(value: Any, holder: str) -> Any:
            templates = self.templates_of(holder) if is_policy(value) else ()
            return next((one for one in templates if is_compatible(one, value)), value)

        def document(value: Any, holder: str) -> Any:
            return without_shared_secrets(as_in_template(value, holder), own_texts)

        def view(state: View, holder: str = judged.address.name, spell: _Spelling = document) -> View:
            return {
                section: {key: spell(one, holder) for key, one in facts.items()} for section, facts in state.items()
            }

        def basis(own: Basis) -> Basis:
            """Its values are stored as digests, which leave out external ids by themselves."""
            respelt = {
                address: one._replace(
                    before=view(one.before, address.name, as_in_template),
                    after=view(one.after, address.name, as_in_template),
                )
                for address, one in own.readings.items()
                if self.templates_of(address.name)
            }
            return own._replace(readings={**own.readings, **respelt})

        def changes(listed: Sequence[PolicyChange], spell: _Spelling) -> tuple[PolicyChange, ...]:
            sides = ((change.subject, side) for change in listed for side in (change.before, change.after))
            names = {subject: side.principal.name for subject, side in sides if side.principal}
            return tuple(_respelt(one, names.get(one.subject, judged.address.name), spell) for one in listed)

        own, paths, bases = judged.findings
        return replace(
            judged,
            before=view(judged.before),
            after=view(judged.after),
            between=tuple(map(view, judged.between)),
            findings=Findings(changes(own, document), paths, tuple(map(basis, bases))),
        )


def _respelt(change: PolicyChange, principal: str, spell: _Spelling) -> PolicyChange:
    """Return the change of a principal with each of its documents as `spell` gives it."""

    def policies(side: Policies) -> Policies:
        holders = {ref: last_segment(origin.name) for ref, origin in side.origins.items()}
        documents = {ref: spell(one, holders.get(ref, principal)) for ref, one in side.documents.items()}
        boundary = spell(side.boundary, holders.get(BOUNDARY, ""))
        return replace(side, documents=documents, boundary=boundary, trust=spell(side.trust, principal))

    return replace(change, before=policies(change.before), after=policies(change.after))

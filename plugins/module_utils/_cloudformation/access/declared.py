"""What a template gives to IAM's principals and managed policies, under their names in the account."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from ..._account.kinds import PRINCIPAL_KINDS
from ..._account.principal import Principal
from ..._engine.model.kinds import Address
from ..._policy.language.document import Document
from ..._policy.model.change import TRUST
from ..._values.unknown import UNKNOWN, UNKNOWN_TEXT, has_anonymous_unknown, unknown_text
from ..template.iam_names import IamName, IamNames
from .deployment import Deployment
from .policies import ManagedPolicyLookup, TemplatePair, as_document, is_worked_out
from .policy_holders import PolicyHolders
from .stacks import StackChange
from .subjects import GROUP, MANAGED_POLICY, ROLE, USER, Subject, SubjectPolicies


class DeclaredPrincipal(NamedTuple):
    # With only what this template gives it.
    principal: Principal
    # What a verdict calls it, and what one from the template alone does. Only an outside principal's can differ.
    title: str
    template_title: str
    # Empty for one that is not a resource of the stack.
    logical_id: str
    # Whether its resource has been replaced, and an UpdateReplacePolicy keeps it in the account.
    is_left_behind: bool = False


class DeclaredPolicy(NamedTuple):
    document: Document
    title: str
    logical_id: str


def declared_sides(
    stack: StackChange, imports: Mapping[str, str], managed: ManagedPolicyLookup = lambda arn: None
) -> tuple[Declared, Declared] | None:
    """Return the old and the new side of a stack, or None if a template could not be read."""
    pair = stack.pair
    if pair is None:
        return None
    old_holders, new_holders = pair.holders(managed)
    old = Declared(pair, pair.before, old_holders, stack.old_names, imports, retained={})
    retained = {logical_id: old.names[logical_id] for logical_id in pair.after.retained & old.names.keys()}
    new = Declared(pair, pair.after, new_holders, stack.new_names, imports, retained)
    new.principals.update(old.left_behind(new))
    return old, new


class Declared:
    """One side of a stack's change. A principal or a policy whose name cannot be told is left out."""

    def __init__(
        self,
        pair: TemplatePair,
        deployment: Deployment,
        holders: PolicyHolders,
        names: IamNames | None,
        imports: Mapping[str, str],
        retained: Mapping[str, IamName],
    ) -> None:
        self.deployment = deployment
        known = {**retained, **(names.by_logical_id if names else {})}
        # A loop over a parameter that may change has no resources by these ids.
        self.names = {logical_id: name for logical_id, name in known.items() if logical_id in deployment.resources}
        self._holders, self._imports = holders, imports
        # The placeholders that stand for an IAM resource of a nested stack, and the text of each.
        self._nested = {
            deployment.reference(child, f"Outputs.{output}"): text
            for child, of_child in (names.children if names else {}).items()
            for output, text in of_child.outputs().items()
        }
        self.principals: dict[Address, DeclaredPrincipal] = {}
        # By ARN.
        self.policies: dict[str, DeclaredPolicy] = {}
        # The titles of the subjects that are, or that hold, a resource which is left out.
        self.incomplete = {
            pair.title(subject)
            for subject, policies in holders.by_subject.items()
            if subject.type in (ROLE, USER, GROUP, MANAGED_POLICY) and self._rests_on_unnamed(subject, policies)
        }
        for subject, policies in holders.by_subject.items():
            name = self._name_of(subject.name)
            if subject.kind != "identity" or name is None:
                continue
            logical_id, title = subject.name if subject.name in self.names else "", pair.title(subject)
            if subject.type in (ROLE, USER, GROUP):
                principal = self._principal(subject, name, policies)
                own_title = title if logical_id else f"{subject.type.noun} {name!r} outside stack {pair.stack}"
                self.principals[principal.address] = DeclaredPrincipal(principal, own_title, title, logical_id)
            elif subject.type is MANAGED_POLICY:
                document = as_document(policies.documents["the policy"])
                self.policies[self.names[logical_id].arn] = DeclaredPolicy(document, title, logical_id)

    def known_text(self, rendered: str) -> str:
        """Fill in what a rendered name or ARN takes from an export, or from a nested stack's IAM resource."""

        def known(placeholder: str) -> str:
            export = self.deployment.imports.get(placeholder, "")
            return self._nested.get(placeholder) or self._imports.get(export, placeholder)

        return UNKNOWN_TEXT.sub(lambda found: known(found.group()), rendered)

    def as_in_account(self, rendered: str) -> str:
        """Fill in the same, and call the stack's own IAM resources by the names that the account has for them."""
        own = self._own_names
        return UNKNOWN_TEXT.sub(lambda found: own.get(found.group(), found.group()), self.known_text(rendered))

    @cached_property
    def _own_names(self) -> dict[str, str]:
        return {unknown_text(logical_id): name.name for logical_id, name in self.names.items()}

    def left_behind(self, new: Declared) -> Iterator[tuple[Address, DeclaredPrincipal]]:
        """Yield the principals that are replaced but retained. They keep only what their own resource gave them."""
        for address, declared in self.principals.items():
            name, logical_id = declared.principal.name, declared.logical_id
            resource = new.deployment.resources.get(logical_id, {}) if logical_id in new.names else {}
            if address in new.principals or resource.get("UpdateReplacePolicy", "Delete") == "Delete":
                continue
            own = PolicyHolders(self.deployment, only=[logical_id]).by_subject
            [subject] = (one for one in own if one.name == logical_id and one.kind == "identity")
            principal = self._principal(subject, name, own[subject])
            yield (
                address,
                DeclaredPrincipal(principal, f"replaced {declared.title}", "", logical_id, is_left_behind=True),
            )

    def _rests_on_unnamed(self, subject: Subject, policies: SubjectPolicies) -> bool:
        used = (subject.name, policies.boundary_id, *policies.managed_ids, *policies.groups)
        return any(name in self.deployment.resources and name not in self.names for name in used)

    def _name_of(self, subject_name: str) -> str | None:
        if subject_name in self.names:
            return self.names[subject_name].name
        name = self.known_text(self._holders.outside_names.get(subject_name, UNKNOWN))
        return None if has_anonymous_unknown(name) else name

    def _principal(self, subject: Subject, name: str, policies: SubjectPolicies) -> Principal:
        trusting = self._holders.by_subject.get(subject._replace(kind="trust"), SubjectPolicies())
        trust = as_document(trusting.documents[TRUST]) if trusting.documents else None
        inline = {policy: as_document(written) for policy, written in policies.inline.items()}
        documents = {TRUST: trust or {}, **{f"inline policy {policy}": one for policy, one in inline.items()}}
        unread = [
            f"{label} cannot be worked out from the template"
            for label in documents
            if not is_worked_out(documents[label])
        ]
        boundary = self._arn_of(policies.boundary_id) if policies.boundary_id else str(policies.boundary or "")
        return Principal(
            PRINCIPAL_KINDS[subject.type.noun],
            name,
            inline,
            attached=tuple(
                sorted({*map(self.known_text, policies.own_arns), *map(self._arn_of, policies.managed_ids)})
            ),
            boundary=self.known_text(boundary),
            trust=trust,
            groups=tuple(sorted(self._name_of(group) or UNKNOWN for group in policies.groups)),
            unread=(*sorted({*policies.unread, *trusting.unread}), *unread),
        )

    def _arn_of(self, logical_id: str) -> str:
        return self.names[logical_id].arn if logical_id in self.names else UNKNOWN

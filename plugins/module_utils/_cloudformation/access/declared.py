"""What a template gives to IAM's principals and managed policies, under their names in the account."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ..._access.entries import ManagedPolicy
from ..._account.principal import Principal
from ..._aws.tags import Tags
from ..._engine.model.kinds import Address
from ..._kinds.iam import PRINCIPAL_KINDS
from ..._policy.language.document import Document, listed
from ..._policy.language.statements import statements
from ..._policy.model.names import THE_POLICY, TRUST, Subject
from ..._values.arns import last_segment
from ..._values.unknown import UNKNOWN, has_anonymous_unknown, open_unknown, replace_unknowns, unknown_text
from ..template.iam_names import IamName, IamNames, made_up_name
from .pair import TemplatePair
from .policy_holders import PolicyHolders
from .rendered import Deployment
from .stacks import StackChange
from .subjects import GROUP, MANAGED_POLICY, ROLE, USER, Holder, SubjectPolicies


class DeclaredPrincipal(NamedTuple):
    # With only what this template gives it.
    principal: Principal
    subject: Subject
    # Empty for one that is not a resource of the stack.
    logical_id: str
    # Whether the account cannot be asked for it, or for something that it holds, since that has no known name.
    is_unnamed: bool = False


class DeclaredPolicy(NamedTuple):
    policy: ManagedPolicy
    subject: Subject
    logical_id: str
    is_unnamed: bool


class Surroundings(NamedTuple):
    """What both templates of a stack take from outside."""

    # The known values of exports, by name.
    imports: Mapping[str, str]
    # A stack gives its own tags to its roles and users.
    old_tags: Tags
    new_tags: Tags


def declared_sides(stack: StackChange, pair: TemplatePair, outside: Surroundings) -> tuple[Declared, Declared]:
    """Return the old and the new side of a stack."""
    old_holders, new_holders = pair.holders()
    old = Declared(pair, pair.before, old_holders, stack.old_names, outside.imports, outside.old_tags)
    new = Declared(pair, pair.after, new_holders, stack.new_names, outside.imports, outside.new_tags, old)
    new.principals.update(old.left_behind(new))
    return old, new


class Declared:
    """One side of a stack's change. An IAM resource whose name cannot be told has a made-up one."""

    def __init__(
        self,
        pair: TemplatePair,
        deployment: Deployment,
        holders: PolicyHolders,
        names: IamNames | None,
        imports: Mapping[str, str],
        tags: Tags,
        earlier: Declared | None = None,
    ) -> None:
        self.deployment, self.holders = deployment, holders
        self._pair, self._imports, self._tags = pair, imports, tags
        known = dict(names.by_logical_id) if names else {}
        # What is retained keeps its name. So does one whose name can no longer be told, for all that is known.
        former = earlier.names if earlier else {}
        partition, account = (deployment.reference(f"AWS::{name}") for name in ("Partition", "AccountId"))
        self.names: dict[str, IamName] = {}
        for logical_id in deployment.resources:
            if made_up := made_up_name(pair.stack, logical_id, deployment.type_of(logical_id), partition, account):
                is_same_type = logical_id in former and pair.before.type_of(logical_id) == deployment.type_of(
                    logical_id
                )
                self.names[logical_id] = known.get(logical_id, former[logical_id] if is_same_type else made_up)
        retained = deployment.retained - earlier.unnamed if earlier else set()
        self.unnamed: set[str] = self.names.keys() - known.keys() - retained
        # The placeholders that stand for an IAM resource of a nested stack, and the text of each.
        self._nested = {
            deployment.reference(child, f"Outputs.{output}"): text
            for child, of_child in (names.children if names else {}).items()
            for output, text in of_child.outputs().items()
        }
        self.principals: dict[Address, DeclaredPrincipal] = {}
        # By ARN.
        self.policies: dict[str, DeclaredPolicy] = {}
        for holder, policies in holders.by_subject.items():
            if holder.type in (ROLE, USER, GROUP) and holder.kind == "identity":
                declared = self._declared_principal(holder, policies)
                self.principals[declared.principal.address] = declared
            elif holder.type is MANAGED_POLICY:
                arn, subject = self.names[holder.name].arn, pair.subject(holder.type.noun, holder.name)
                policy = ManagedPolicy(arn, policies.parsed()[THE_POLICY], is_live=False, unread=policies.doubts())
                self.policies[arn] = DeclaredPolicy(policy, subject, holder.name, holder.name in self.unnamed)

    def known_text(self, rendered: str) -> str:
        """Fill in what a rendered name or ARN takes from an export, or from a nested stack's IAM resource."""

        def known(placeholder: str) -> str:
            export = self.deployment.imports.get(placeholder, "")
            return self._nested.get(placeholder) or self._imports.get(export, placeholder)

        return replace_unknowns(rendered, lambda unknown: known(unknown.text))

    def as_in_account(self, rendered: str) -> str:
        """Fill in the same, and call the stack's own IAM resources by the names that the account has for them."""
        own = self._own_names
        return replace_unknowns(self.known_text(rendered), lambda unknown: own.get(unknown.text, unknown.text))

    def name_of(self, rendered: str) -> str:
        """Return the name in the account of the IAM resource that a rendered name or ARN refers to."""
        return self._by_reference.get(rendered) or last_segment(self.known_text(rendered))

    @cached_property
    def _own_names(self) -> dict[str, str]:
        return {unknown_text(name): one.name for name, one in self.names.items() if name not in self.unnamed}

    @cached_property
    def _by_reference(self) -> dict[str, str]:
        reference = self.deployment.reference
        return {reference(name, attribute): one.name for name, one in self.names.items() for attribute in ("", "Arn")}

    def left_behind(self, new: Declared) -> Iterator[tuple[Address, DeclaredPrincipal]]:
        """Yield the principals that are replaced but retained. They keep only what their own resource gave them."""
        for address, declared in self.principals.items():
            logical_id = declared.logical_id
            resource = new.deployment.resources.get(logical_id, {}) if logical_id in new.names else {}
            if address in new.principals or resource.get("UpdateReplacePolicy", "Delete") == "Delete":
                continue
            own = PolicyHolders(self.deployment, only=[logical_id]).by_subject
            [holder] = (one for one in own if one.name == logical_id and one.kind == "identity")
            kept = self._declared_principal(holder, own[holder])
            yield address, kept._replace(subject=replace(declared.subject, is_replaced=True))

    def _declared_principal(self, holder: Holder, policies: SubjectPolicies) -> DeclaredPrincipal:
        logical_id = holder.name if holder.name in self.names else ""
        name = self._name_of_holder(holder.name)
        subject = self._pair.subject(holder.type.noun, holder.name)
        used = (logical_id, policies.boundary_id, *policies.managed_ids, *policies.groups)
        is_unnamed = not self.unnamed.isdisjoint(used) or has_anonymous_unknown(name)
        principal = self._principal(holder, name, policies)
        if not logical_id:
            return DeclaredPrincipal(principal, replace(subject, name=repr(name)), "", is_unnamed)
        principal = principal._replace(path=self.names[logical_id].path)
        if holder.type is not GROUP:
            principal = principal._replace(tags={**self._tags, **self._own_tags(logical_id)})
        return DeclaredPrincipal(principal, subject, logical_id, is_unnamed)

    def _name_of_holder(self, name: str) -> str:
        if name in self.names:
            return self.names[name].name
        return self.known_text(self.holders.outside_names.get(name, UNKNOWN))

    def _principal(self, holder: Holder, name: str, policies: SubjectPolicies) -> Principal:
        trusting = self.holders.policies_of(holder._replace(kind="trust"))
        managed = (self.names[logical_id].arn for logical_id in policies.managed_ids)
        boundary = self.names[policies.boundary_id].arn if policies.boundary_id else policies.boundary_arn
        return Principal(
            PRINCIPAL_KINDS[holder.type.noun],
            name,
            inline={ref.name: document for ref, document in policies.parsed().items()},
            attached=tuple(sorted({*map(self.known_text, policies.attached_arns), *managed})),
            boundary=self.known_text(boundary),
            trust=self._trust(trusting),
            groups=tuple(sorted(map(self._name_of_holder, policies.groups))),
            unread=tuple(dict.fromkeys((*policies.doubts(), *trusting.doubts()))),
        )

    def _trust(self, trusting: SubjectPolicies) -> Document | None:
        """Return a role's trust. Text to which an unknown value could add statements has a placeholder for those."""
        trust, written = trusting.parsed().get(TRUST), trusting.documents.get(TRUST)
        if trust and isinstance(written, str) and self.deployment.quotes.unescaped_placeholders(written):
            return {**trust, "Statement": [*statements(trust), open_unknown("statements")]}
        return trust

    def _own_tags(self, logical_id: str) -> dict[str, str]:
        """Return a resource's tags. A placeholder for whole tags is kept as one, so that all count as not known."""
        tags = listed(self.deployment.properties(logical_id).get("Tags", []))
        pairs = ((tag.get("Key"), tag.get("Value")) if isinstance(tag, dict) else (tag, tag) for tag in tags)
        return {str(key): str(value) for key, value in pairs}

"""Compare two templates of a stack, and list the subjects whose policies may differ between them."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from ..._aws.bucket_keys import is_keyed_by_content
from ..._policy.explain.phrases import display_text
from ..._policy.language.document import Document, PolicyError, parse
from ..._policy.language.statements import has_deny, statements
from ..._policy.model.change import Policies, PolicyChange
from ..._values.arns import last_segment
from ..._values.unknown import has_anonymous_unknown, has_unknown
from ..template.iam_names import MANAGED_POLICY_TYPE
from ..template.resolve import unconditional_names_in
from ..template.transforms import LANGUAGE_EXTENSIONS, SAM, find_transforms
from .deployment import Deployment
from .grants import grant_changes
from .policy_holders import NAMED_IAM_TYPES, PolicyHolders
from .resource_types import DEPLOYS_A_TEMPLATE, is_separate_policy, policy_paths
from .subjects import MANAGED_POLICY, ROLE, USER, Subject, SubjectPolicies

# A parsed template, or None where there is no stack.
Tree: TypeAlias = "dict[str, Any] | None"
# Returns the document of the managed policy with an ARN, or None if it does not exist or cannot be read.
ManagedPolicyLookup: TypeAlias = Callable[[str], "Document | None"]

_VERSIONED_URL = re.compile("[?&]versionId=")


class TemplatePair(NamedTuple):
    """One stack before and after a change. `stack` is its name or, for a nested one, its path."""

    stack: str
    before: Deployment
    after: Deployment

    @classmethod
    def of(
        cls,
        stack: str,
        before_tree: Tree,
        before_parameters: Mapping[str, str],
        after_tree: Tree,
        after_parameters: Mapping[str, str],
    ) -> TemplatePair:
        """A parameter that is absent may have changed. For a secret that stays, give `unknown_text(name)` twice."""
        before = Deployment("old", before_tree, before_parameters)
        after = Deployment("new", after_tree, after_parameters)
        after.retain_from(before)
        return cls(stack, before, after)

    def holders(self, managed: ManagedPolicyLookup) -> tuple[PolicyHolders, PolicyHolders]:
        """Return the subjects of the old and of the new template, with their policies."""
        created = _new_iam_resources(self.before, self.after)
        taken = [name for name in created if _is_existing_policy(self.after, name, managed)]
        old, new = PolicyHolders(self.before), PolicyHolders(self.after, created, taken)
        for subject, policies in new.by_subject.items():
            policies.unread.update(_denies_at_risk(old.policies_of(subject), policies))
        return old, new

    def title(self, subject: Subject) -> str:
        """Return what a verdict calls a subject, such as "role Worker in stack app"."""
        is_inside = subject.name in self.before.resources or subject.name in self.after.resources
        return display_text(f"{subject.type.noun} {subject.name} {'in' if is_inside else 'outside'} stack {self.stack}")


def policy_changes(
    pair: TemplatePair, managed: ManagedPolicyLookup, compared_separately: Collection[str] = (), sam_failure: str = ""
) -> list[PolicyChange]:
    """Return a change for each subject whose policies may differ, and for each resource whose other grants may.

    If policies that cannot be read may change too, the first change is about the stack as a whole, and says why.
    `compared_separately` has the logical ids of the nested stacks whose templates the caller compares itself.
    `sam_failure` says why a template was not expanded.
    """
    stack, before, after = pair
    reasons: list[str] = []
    if before.macro_input_digest() != after.macro_input_digest():
        reasons += _unread_transforms(before.tree, sam_failure)
        reasons += _unread_transforms(after.tree, sam_failure)
    reasons += _unread_templates(before, after, compared_separately)

    changes = []
    if reasons:
        unread = Policies({}, unread=tuple(dict.fromkeys(reasons)))
        changes.append(PolicyChange(f"stack {stack}", "resource", Policies({}), unread, stands_for_others=True))
    account = (before if before.tree else after).reference("AWS::AccountId")
    changes += _subject_changes(pair, managed, account)
    changes += grant_changes(stack, before, after)
    return changes


def _subject_changes(pair: TemplatePair, managed: ManagedPolicyLookup, account: str) -> Iterator[PolicyChange]:
    _stack, before, after = pair
    old_holders, new_holders = pair.holders(managed)
    used_managed_policies = old_holders.used_managed_policies | new_holders.used_managed_policies

    for subject in dict.fromkeys([*new_holders.by_subject, *old_holders.by_subject]):
        old = old_holders.policies_of(subject)
        new = new_holders.policies_of(subject)
        if old == new and not has_anonymous_unknown(new):
            continue
        in_stack = _Presence(subject.name in before.resources, subject.name in after.resources)
        if subject.type is MANAGED_POLICY and not in_stack.on_both_sides and subject.name in used_managed_policies:
            # A managed policy that is created or deleted is judged as a part of the identities that use it.
            continue
        yield PolicyChange(
            pair.title(subject),
            subject.kind,
            _PolicyReader(managed).read(old),
            _PolicyReader(managed).read(new),
            partial=_is_partial(subject, in_stack) or _is_deleted_without_its_target(subject.name, before, after),
            owner=account if subject.kind == "resource" else "",
        )


class _Presence(NamedTuple):
    """Whether a subject is a resource of the stack, before and after the change."""

    before: bool
    after: bool

    @property
    def on_both_sides(self) -> bool:
        return self.before and self.after

    @property
    def on_either_side(self) -> bool:
        return self.before or self.after


def _is_partial(subject: Subject, in_stack: _Presence) -> bool:
    """Tell whether policies that the template does not show may allow what the subject's own policies deny."""
    if subject.kind == "trust":
        return False
    if in_stack.on_both_sides:
        # The template has all the policies of its roles and users. Any other subject's are combined with more.
        return subject.type not in (ROLE, USER)
    # A subject that is created or deleted takes its denials with it. One outside the stack has other policies.
    return not in_stack.on_either_side


def _is_deleted_without_its_target(name: str, before: Deployment, after: Deployment) -> bool:
    """Tell whether this is a resource policy that is deleted, while what it protects may stay."""
    deleted = before.resources.keys() - after.resources.keys()
    if name not in deleted or not is_separate_policy(before.type_of(name)):
        return False
    properties = before.resources[name].get("Properties")
    if not isinstance(properties, dict):
        return True
    document_properties = policy_paths(before.type_of(name))
    targets = [value for key, value in properties.items() if key not in document_properties]
    return deleted.isdisjoint(unconditional_names_in(targets))


def _denies_at_risk(old: SubjectPolicies, new: SubjectPolicies) -> Iterator[str]:
    """Yield a reason for each place that may hold a Deny, and that one resource fills while another gives it up.

    CloudFormation cleans up after the old resource last, which takes away what the new one has written.
    """
    for place, writers in new.writers.items():
        leaving = old.writers.get(place, {}).keys() - writers.keys()
        documents = map(as_document, writers.values())
        if leaving and any(not is_worked_out(document) or has_deny(document) for document in documents):
            yield f"{place} may be lost with any Deny in it, when {min(leaving)} gives it up to {min(writers)}"


def _new_iam_resources(before: Deployment, after: Deployment) -> list[str]:
    """Return the logical ids of the roles, users, groups and managed policies whose names are new to the stack."""
    existing = {(before.type_of(name), before.reference(name)) for name in _iam_resources(before)}
    return [name for name in _iam_resources(after) if (after.type_of(name), after.reference(name)) not in existing]


def _iam_resources(deployment: Deployment) -> list[str]:
    names = [name for name in deployment.resources if name not in deployment.retained]
    return [name for name in names if deployment.type_of(name) in NAMED_IAM_TYPES]


def _is_existing_policy(deployment: Deployment, name: str, managed: ManagedPolicyLookup) -> bool:
    """Tell whether the resource is a managed policy, and the account has one with its ARN."""
    arn = deployment.reference(name)
    return deployment.type_of(name) == MANAGED_POLICY_TYPE and not has_unknown(arn) and managed(arn) is not None


def _unread_transforms(tree: Tree, sam_failure: str) -> Iterator[str]:
    """Yield a reason for each transform and module that can add policies."""
    for name, _location in find_transforms(tree or {}):
        if name == SAM and sam_failure:
            yield sam_failure
        # `resolve` does the work of this one.
        elif name != LANGUAGE_EXTENSIONS:
            yield f"{name} can make policies that the template does not show"


class _TemplateUse(NamedTuple):
    """A resource that deploys another template, on one side of the change."""

    properties: dict[str, Any]
    unresolved_definition: str | None

    @property
    def may_change_behind_url(self) -> bool:
        """Whether the same TemplateURL may give another template at the next deployment."""
        url = self.properties.get("TemplateURL")
        if not url:
            return False
        return not is_keyed_by_content(str(url)) and not _VERSIONED_URL.search(str(url))


def _unread_templates(before: Deployment, after: Deployment, compared_separately: Collection[str]) -> Iterator[str]:
    """Yield a reason for each nested stack, stack set or provisioned product that may change, and is not compared."""
    for name in dict.fromkeys([*after.resources, *before.resources]):
        old = _template_use(before, name)
        new = _template_use(after, name)
        may_change = old != new or (new is not None and new.may_change_behind_url)
        if may_change and name not in compared_separately:
            yield f"{name} deploys another template, whose policies are not read"


def _template_use(deployment: Deployment, name: str) -> _TemplateUse | None:
    if name not in deployment.resources or deployment.type_of(name) not in DEPLOYS_A_TEMPLATE:
        return None
    return _TemplateUse(deployment.properties(name), deployment.unresolved_definition(name))


class _PolicyReader:
    """Parses one subject's documents and fetches its managed policies, and notes each that cannot be read."""

    def __init__(self, managed: ManagedPolicyLookup) -> None:
        self._managed = managed
        self._unread: list[str] = []

    def read(self, policies: SubjectPolicies) -> Policies:
        outside = (f"the policies of group {group} are not in the template" for group in policies.outside_groups)
        self._unread = sorted({*policies.unread, *outside})
        documents = {label: self._parse(label, written) for label, written in policies.documents.items()}
        for arn in sorted(policies.attached_arns):
            label = f"managed policy {last_segment(arn)}"
            if label in documents:
                label = f"managed policy {arn}"
            documents[label] = self._fetch(arn)
        boundary = None
        if policies.boundary_is_arn:
            boundary = self._fetch(policies.boundary)
        elif policies.boundary is not None:
            boundary = self._parse("the boundary", policies.boundary)
        return Policies(documents, boundary, tuple(self._unread))

    def _fetch(self, arn: str) -> Document:
        document = self._managed(arn)
        if document is None:
            self._unread.append(f"the managed policy {arn} could not be read")
            return {}
        return document

    def _parse(self, label: str, written: Any) -> Document:
        document = as_document(written)
        if not is_worked_out(document):
            self._unread.append(f"{label} cannot be worked out from the template")
        return document


def as_document(written: Any) -> Document:
    """Parse a policy of a template. What is none, such as a placeholder, is kept as one statement, so that it shows."""
    try:
        return parse(written)
    except PolicyError:
        return {"Statement": written}


def is_worked_out(document: Document) -> bool:
    """Tell whether no placeholder stands for whole statements."""
    return all(isinstance(statement, dict) for statement in statements(document))

"""One stack's templates before and after a change, and what they leave unread."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from ..._aws.bucket_keys import is_keyed_by_content
from ..._policy.explain.phrases import display_text
from ..._policy.language.statements import has_deny
from ..._policy.model.names import Subject
from ..changes.update import StackUpdate
from ..template.transforms import LANGUAGE_EXTENSIONS, SAM, find_transforms
from .policy_holders import NAMED_IAM_TYPES, PolicyHolders
from .rendered import Deployment
from .resource_types import DEPLOYS_A_TEMPLATE
from .subjects import SubjectPolicies, as_document, is_worked_out

# A parsed template, or None where there is no stack.
Tree: TypeAlias = "dict[str, Any] | None"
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
        update: StackUpdate | None = None,
    ) -> TemplatePair:
        """A parameter that is absent may have changed. For a secret that stays, give `unknown_text(name)` twice.

        `update` is needed wherever there are two templates.
        """
        before = Deployment("old", before_tree, before_parameters)
        after = Deployment("new", after_tree, after_parameters, update)
        after.retain_from(before)
        return cls(stack, before, after)

    def holders(self) -> tuple[PolicyHolders, PolicyHolders]:
        """Return the subjects of the old and of the new template, with their policies."""
        old, new = PolicyHolders(self.before), PolicyHolders(self.after, _new_iam_resources(self.before, self.after))
        for subject, policies in new.by_subject.items():
            policies.unread.update(_denies_at_risk(old.policies_of(subject), policies))
        return old, new

    def subject(self, noun: str, name: str) -> Subject:
        """Return what a verdict calls a holder or another resource, such as "role Worker in stack app"."""
        is_inside = name in self.before.resources or name in self.after.resources
        return Subject(noun, display_text(name), display_text(self.stack), is_outside=not is_inside)

    def unread_parts(self, compared_separately: Collection[str], sam_failure: str) -> tuple[str, ...]:
        """Give each reason why policies may change that the templates do not show.

        `compared_separately` has the logical ids of the nested stacks whose templates the caller compares itself.
        `sam_failure` says why a template was not expanded.
        """
        reasons: list[str] = []
        if self.before.macro_input_digest() != self.after.macro_input_digest():
            reasons += _unread_transforms(self.before.tree, sam_failure)
            reasons += _unread_transforms(self.after.tree, sam_failure)
        reasons += _unread_templates(self.before, self.after, compared_separately)
        return tuple(dict.fromkeys(reasons))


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

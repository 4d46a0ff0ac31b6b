"""Warn of what the lint finds in the policies that a deployment adds or edits.

These are never refusals: a template's policy may be one that the lint does not know the rules of.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..._kinds.registry import KINDS
from ..._policy import lint
from ..._policy.language.document import PolicyError, parse
from ..._policy.model.names import PolicyRef, Slot
from ..._resource_policies.registry import BY_KIND
from ..._values.text import group_titles, join_titles
from ..._values.unknown import show_unknown_names
from ..read.state import StackState
from ..spec import StackSpec
from ..template.resolve import as_mapping
from .pair import TemplatePair
from .policy_holders import PolicyHolders
from .policy_resources import POLICY_RESOURCES
from .stacks import stack_changes
from .subjects import Holder, is_worked_out


def policy_warnings(state: StackState, spec: StackSpec) -> list[str]:
    """Return each finding once, with the subjects that it is about."""
    findings = (one for stack in stack_changes(state, spec) if stack.pair for one in _findings(stack.pair))
    return [
        show_unknown_names(f"{join_titles(titles, KINDS.plurals)}, {text}")
        for text, titles in group_titles(findings).items()
    ]


def _findings(pair: TemplatePair) -> Iterator[tuple[str, str]]:
    old, new = PolicyHolders(pair.before), PolicyHolders(pair.after)
    partition = pair.after.reference("AWS::Partition")
    # Many subjects can hold one document, and the search for public access is slow.
    known: dict[str, list[str]] = {}
    for subject, policies in new.by_subject.items():
        deployed = old.policies_of(subject).documents
        for ref, written in policies.documents.items():
            if written != deployed.get(ref) and not _is_made_by_aws(ref, pair):
                may_be_public = _allows_public_policy(subject.name, pair)
                key = f"{subject.type.noun} {subject.kind} {may_be_public} {written}"
                if key not in known:
                    known[key] = _lint(written, subject, partition, may_be_public)
                yield from (
                    (str(pair.subject(subject.type.noun, subject.name)), f"{ref}: {finding}") for finding in known[key]
                )


def _is_made_by_aws(ref: PolicyRef, pair: TemplatePair) -> bool:
    """Tell whether a document is only what a resource such as AWS::Lambda::Permission comes to."""
    resource = POLICY_RESOURCES.get(pair.after.type_of(ref.name)) if ref.slot is Slot.SEPARATE else None
    return resource is not None and resource.adds_statement


def _allows_public_policy(name: str, pair: TemplatePair) -> bool:
    """Tell whether a template turns a bucket's Block Public Access off, or may. A setting left out is off."""
    if name not in pair.after.resources or pair.after.type_of(name) != "AWS::S3::Bucket":
        return False
    block = pair.after.properties(name).get("PublicAccessBlockConfiguration")
    return block is not None and str(as_mapping(block).get("BlockPublicPolicy")).lower() != "true"


def _lint(written: object, subject: Holder, partition: str, may_be_public: bool) -> list[str]:
    try:
        document = parse(written)
    except PolicyError:
        return []
    if not document or not is_worked_out(document):
        return []
    if mistakes := lint.refusals(document, subject.kind, partition):
        return [f"AWS would refuse it: {mistake.rstrip('.')}." for mistake in mistakes]
    described = BY_KIND.get(subject.type.noun)
    of_service = described.rules.warnings(described.service, document, may_be_public) if described else ()
    return [*lint.hints(document, subject.kind), *of_service]

"""Warn of what the lint finds in the policies that a deployment adds or edits.

These are never refusals: a template's policy may be one that the lint does not know the rules of.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..._kinds.registry import KINDS
from ..._policy import lint
from ..._policy.language.document import PolicyError, parse
from ..._policy.model.names import PolicyRef, Slot
from ..._values.text import group_titles, join_titles
from ..._values.unknown import show_unknown_names
from ..read.state import StackState
from ..spec import StackSpec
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
                key = f"{subject.kind} {written}"
                if key not in known:
                    known[key] = _lint(written, subject, partition)
                yield from (
                    (str(pair.subject(subject.type.noun, subject.name)), f"{ref}: {finding}") for finding in known[key]
                )


def _is_made_by_aws(ref: PolicyRef, pair: TemplatePair) -> bool:
    """Tell whether a document is only what a resource such as AWS::Lambda::Permission comes to."""
    resource = POLICY_RESOURCES.get(pair.after.type_of(ref.name)) if ref.slot is Slot.SEPARATE else None
    return resource is not None and resource.adds_statement


def _lint(written: object, subject: Holder, partition: str) -> list[str]:
    try:
        document = parse(written)
    except PolicyError:
        return []
    if not document or not is_worked_out(document):
        return []
    mistakes = lint.refusals(document, subject.kind, partition)
    return [f"AWS would refuse it: {mistake.rstrip('.')}." for mistake in mistakes] or lint.hints(
        document, subject.kind
    )

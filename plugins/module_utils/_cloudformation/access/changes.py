"""The access that a deployment changes, and its effects on IAM, in a stack and in its nested stacks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..._account.model import Account
from ..._account.reader import AccountReader
from ..._aws.tags import Tags
from ..._engine.context import TaskAws
from ..._engine.model.effect import Effect, Effects, SecretPolicy
from ..._engine.model.view import is_policy
from ..._policy.model.change import Policies, PolicyChange
from ..._values.arns import last_segment
from ..._values.secrets import WITHHELD, withhold
from ..._values.trees import map_texts
from ..._values.unknown import UNKNOWN, has_unknown, opened, qualified
from ..read.state import StackState
from ..spec import StackSpec
from .declared import Declared, declared_sides
from .effects import iam_effects
from .kept_names import with_kept_names
from .live import LiveChanges
from .policies import policy_changes
from .stacks import deployed_stacks, stack_changes


def access_changes(aws: TaskAws, state: StackState, spec: StackSpec) -> list[PolicyChange]:
    """List the policies that the task changes by creating, updating or deleting the stack."""
    account = Account(aws, AccountReader())
    changes = list(_changes(state, spec, account))
    if spec.present and state.live:
        changes += _alternatives(changes, state, spec, account)
        if state.live.left_unfinished:
            # A plan pins the last change of each subject, which should be the one that was read from IAM.
            changes = [*_unfinished_changes(state, spec, account), *changes]
    return [replace(change, from_template=True) for change in changes]


def _changes(state: StackState, spec: StackSpec, before: Account) -> Iterator[PolicyChange]:
    stacks = stack_changes(state, spec)
    sides = {stack.name: declared_sides(stack, state.iam_imports, before.document) for stack in stacks}
    after = before.after(Effects(effect for pair in sides.values() if pair for effect in iam_effects(*pair, {}, {})))
    for stack in stacks:
        declared = sides[stack.name]
        if stack.pair is None or declared is None:
            unread = Policies({}, unread=("its template could not be read",))
            yield PolicyChange(f"stack {stack.name}", "resource", Policies({}), unread, stands_for_others=True)
        else:
            from_template = policy_changes(stack.pair, before.document, stack.children, stack.sam_failure)
            yield from LiveChanges(stack, *declared, before, after).replacing(from_template)


def _alternatives(
    changes: Sequence[PolicyChange], state: StackState, spec: StackSpec, account: Account
) -> list[PolicyChange]:
    """List what happens in place of these changes, if the IAM names that are not known yet stay as they are."""
    wanted = with_kept_names(state.wanted, state.deployed)
    if wanted is state.wanted:
        return []
    listed = {(change.subject, change.kind): change for change in changes}
    others = _changes(replace(state, wanted=wanted), spec, account)
    return [replace(one, is_alternative=True) for one in others if one != listed.get((one.subject, one.kind))]


def _unfinished_changes(state: StackState, spec: StackSpec, account: Account) -> Iterator[PolicyChange]:
    """Yield all that the templates grant. After a failure without rollback, they show what was never deployed."""
    caveat = "all of its template counts as new, since the stack's last operation did not finish"
    for stack in stack_changes(replace(state, stack=None), spec):
        if stack.pair:
            changes = policy_changes(stack.pair, account.document, stack.children, stack.sam_failure)
            yield from (replace(change, caveat=caveat) for change in changes)


def predicted_iam(state: StackState, spec: StackSpec, secrets: Sequence[str]) -> Iterator[Effect]:
    """Yield what later tasks are to know of the roles, users, groups, policies and instance profiles."""
    old_tags: Tags = state.live.tags if state.live else {}
    for stack in stack_changes(state, spec):
        declared = declared_sides(stack, state.iam_imports)
        if declared:
            effects = iam_effects(*declared, old_tags, spec.tags.applied_to(old_tags))
            yield from (_for_later_tasks(effect, stack.name, declared[1], secrets) for effect in effects)


def _for_later_tasks(effect: Effect, stack: str, side: Declared, secrets: Sequence[str]) -> Effect:
    """Make each text that holds a secret unknown, and keep the template's placeholders apart from other stacks'."""

    def outside_template(text: str) -> str:
        return opened(qualified(side.as_in_account(text), stack))

    def spelt(value: Any) -> Any:
        hidden = map_texts(withhold(value, secrets), lambda text: UNKNOWN if text == WITHHELD else text)
        return _map_policies(hidden, lambda policy: map_texts(policy, outside_template))

    links = {relation: dict(changes) for relation, changes in effect.links.items()}
    return effect._replace(state=spelt(effect.state), links=spelt(links), edits=spelt(dict(effect.edits)))


def _map_policies(node: Any, edit: Callable[[Any], Any]) -> Any:
    if is_policy(node):
        return edit(node)
    return {key: _map_policies(item, edit) for key, item in node.items()} if isinstance(node, dict) else node


def secret_policies(state: StackState, spec: StackSpec) -> Iterator[SecretPolicy]:
    """Yield the deployed policies that may hold a secret, as their templates have them."""
    for stack in deployed_stacks(spec.name, state.deployed):
        declared = declared_sides(stack, {}) if stack.has_secrets else None
        if declared is None:
            continue
        deployed, _deleted = declared
        documents = [(last_segment(arn), policy.document) for arn, policy in deployed.policies.items()]
        for principal, *_names in deployed.principals.values():
            documents += [(principal.name, one) for one in (*principal.inline.values(), principal.trust) if one]
        yield from (SecretPolicy(holder, document) for holder, document in documents if has_unknown(document))

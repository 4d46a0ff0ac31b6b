"""A deployment as effects on the model of access, in a stack and in its nested stacks. It takes no read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..._access.entries import ENTRY, STACK_RESOURCE, Entry, Grant
from ..._account.principal import CREATED
from ..._engine.model.effect import Effect, Found, Knowledge
from ..._engine.model.kinds import Address
from ..._engine.model.secrets import SecretPolicy
from ..._engine.model.view import is_policy
from ..._kinds.iam import PRINCIPAL_KINDS
from ..._policy.model.names import Subject
from ..._values.arns import last_segment
from ..._values.secrets import WITHHELD, withhold
from ..._values.trees import map_texts
from ..._values.unknown import UNKNOWN, has_unknown, opened, qualified
from ..read.state import StackState
from ..spec import StackSpec
from ..template.protected import ProtectedOutput, protected_outputs
from .declared import Declared, Surroundings, declared_sides
from .grants import changed_grants
from .iam_effects import iam_effects
from .kept_names import with_kept_names
from .policy_effects import policy_effects
from .route_changes import RouteChanges
from .stacks import StackChange, deployed_stacks, stack_changes
from .workloads import workload_effects

_UNFINISHED = "all of its template counts as new, since the stack's last operation did not finish"


def access_effects(state: StackState, spec: StackSpec, secrets: Sequence[str]) -> list[Effect]:
    """Return the effects of creating, updating or deleting the stack."""
    old_tags = state.live.tags if state.live else {}
    outside = Surroundings(state.known_imports, old_tags, spec.tags.applied_to(old_tags))
    wanted = state.wanted.resolved if spec.present else None
    effects: list[Effect] = []
    for stack in stack_changes(state, spec):
        outputs = protected_outputs(spec.name, wanted) if wanted and stack.name == spec.name else {}
        effects += effects_in(stack, outside, list(outputs.values()), secrets)
    return _as_one_deployment(effects)


def alternative_effects(state: StackState, spec: StackSpec, secrets: Sequence[str]) -> Iterator[list[Effect]]:
    """Yield the effects of each other way in which an update can turn out."""
    if not (spec.present and state.live):
        return
    wanted = with_kept_names(state.wanted, state.deployed)
    if wanted is not state.wanted:
        yield access_effects(replace(state, wanted=wanted), spec, secrets)
    if state.live.left_unfinished:
        # After a failure without rollback, the deployed templates show what was never deployed.
        as_new = access_effects(replace(state, stack=None), spec, secrets)
        yield [_with_found(effect, knowledge=Knowledge.ALL_THERE_IS, caveat=_UNFINISHED) for effect in as_new]


def effects_in(
    stack: StackChange, outside: Surroundings, outputs: Sequence[ProtectedOutput] = (), secrets: Sequence[str] = ()
) -> Iterator[Effect]:
    """Yield the effects of one stack's two templates, without those of its nested stacks."""
    pair = stack.pair
    unread = pair.unread_parts(stack.children, stack.sam_failure) if pair else ("its template could not be read",)
    if unread:
        yield _entry_effect(Subject("stack", stack.name), Grant(), Grant(unread, stands_for_others=True))
    if pair is None:
        return
    old, new = declared_sides(stack, pair, outside)
    for effect in (
        *iam_effects(old, new),
        *policy_effects(pair, old, new, stack.physical_ids, outputs),
        *workload_effects(pair, old, new, stack.physical_ids),
    ):
        if effect.is_told and not effect.is_empty:
            effect = effect._replace(outside=_as_seen_outside(effect.outside or effect, stack.name, new, secrets))
        yield _with_found(effect, hides_secrets=stack.has_secrets)
    routes = RouteChanges(pair.before, pair.after)
    for api, before, after in routes.policies():
        yield _entry_effect(pair.subject(api.noun, api.name), before, after)
    for name, grant in _as_one_each([*changed_grants(pair.before, pair.after), *routes.grants()]).items():
        yield _entry_effect(pair.subject("resource", name), Grant(), grant)


def _as_one_each(grants: Sequence[tuple[str, Grant | None]]) -> dict[str, Grant | None]:
    """Put together each resource's grants. It narrows access, which None says, only if all of them do."""
    doubts: dict[str, tuple[str, ...]] = {}
    for name, grant in grants:
        doubts[name] = (*doubts.get(name, ()), *(grant.doubts if grant else ()))
    return {name: Grant(reasons) if reasons else None for name, reasons in doubts.items()}


def _as_one_deployment(effects: Sequence[Effect]) -> list[Effect]:
    """Put together what the stacks of a tree say of one principal. It is made before any of them adds to it."""
    found: dict[Address, Found] = {}
    for effect in effects:
        if effect.found and effect.kind.name in PRINCIPAL_KINDS:
            earlier = found.get(effect.address)
            found[effect.address] = _together(earlier, effect.found) if earlier else effect.found
    whole = (one._replace(found=found.get(one.address, one.found)) if one.found else one for one in effects)
    return sorted(whole, key=lambda effect: not (effect.state or {}).get(CREATED))


def _together(first: Found, second: Found) -> Found:
    """The stack that has the principal as its resource names it, and the other adds its inline policies."""
    owner, other = (second, first) if first.subject and first.subject.is_outside else (first, second)
    entry = owner.entry and owner.entry._replace(
        inline={**(other.entry.inline if other.entry else {}), **owner.entry.inline}
    )
    return owner._replace(entry=entry, hides_secrets=first.hides_secrets or second.hides_secrets)


def _entry_effect(subject: Subject, before: Entry, after: Entry | None) -> Effect:
    """Return the effect on an entry that only the templates know of."""
    found = Found(before, Knowledge.ALL_THERE_IS, subject)
    return Effect(STACK_RESOURCE, STACK_RESOURCE.address(str(subject)), {ENTRY: after}, found=found, is_told=False)


def _with_found(effect: Effect, **fields: Any) -> Effect:
    return effect._replace(found=effect.found._replace(**fields)) if effect.found else effect


def _as_seen_outside(effect: Effect, stack: str, side: Declared, secrets: Sequence[str]) -> Effect:
    """Make each text that holds a secret unknown, and keep the template's placeholders apart from other stacks'."""

    def outside_template(text: str) -> str:
        return opened(qualified(side.as_in_account(text), stack))

    def spelt(value: Any) -> Any:
        hidden = map_texts(withhold(value, secrets), lambda text: UNKNOWN if text == WITHHELD else text)
        return _map_policies(hidden, lambda policy: map_texts(policy, outside_template))

    links = {relation: dict(changes) for relation, changes in effect.links.items()}
    return Effect(effect.kind, effect.address, spelt(effect.state), spelt(links), spelt(dict(effect.edits)))


def _map_policies(node: Any, edit: Callable[[Any], Any]) -> Any:
    if is_policy(node):
        return edit(node)
    return {key: _map_policies(item, edit) for key, item in node.items()} if isinstance(node, dict) else node


def secret_policies(state: StackState, spec: StackSpec) -> Iterator[SecretPolicy]:
    """Yield the deployed policies that may hold a secret, as their templates have them."""
    for stack in deployed_stacks(spec.name, state.deployed):
        if not (stack.pair and stack.has_secrets):
            continue
        deployed, _deleted = declared_sides(stack, stack.pair, Surroundings({}, {}, {}))
        documents = [(last_segment(arn), one.policy.document) for arn, one in deployed.policies.items()]
        for principal in (one.principal for one in deployed.principals.values()):
            documents += [(principal.name, one) for one in (*principal.inline.values(), principal.trust) if one]
        yield from (SecretPolicy(holder, document) for holder, document in documents if has_unknown(document))

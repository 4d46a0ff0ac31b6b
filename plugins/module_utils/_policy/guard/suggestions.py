"""The narrowest exemptions that would pass a refused change, and their spelling for a playbook."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..._values.arns import account_of
from ..._values.unknown import has_unknown, replace_unknowns
from ..explain.private_values import condition_values
from ..language.actions import split_action
from ..language.document import Document, content_key, lower
from ..language.statements import SECRET_KEYS, has_deny, statements
from ..model.change import PolicyChange
from ..model.names import Subject
from ..solver.gains import Gain
from .breaches import breaches, forbidden_gains
from .exemptions import group_behind
from .settings import Exemption, Guard

_REASON = "say why"
_REASON_IF_WIDER = "say why, and note that this would pass more than the change"
# More names than these make a line that nobody reads.
_MOST_NAMES = 20


def suggestions(guard: Guard, change: PolicyChange, own_account: str) -> list[Exemption]:
    """Return the exemptions that the guard lacks to pass a change."""

    def passes(exemptions: list[Exemption]) -> bool:
        return not breaches(guard.exempting(exemptions), change, own_account)

    if passes([]):
        return []
    gains = [gain for found in forbidden_gains(guard, change, own_account).values() for gain in found.gains]
    options = _from_narrow_to_wide(_joined(_for_gain(gain, change) for gain in gains), change) if gains else ()
    return first_that(passes, options, change.subject)


def first_that(
    passes: Callable[[list[Exemption]], bool], options: Iterable[list[Exemption]], subject: Subject | str
) -> list[Exemption]:
    """Return the first option that passes, or else an exemption of the subject without limits."""
    return next(filter(passes, options), [suggestion(subject)])


def suggestion(subject: Subject | str, **limits: Any) -> Exemption:
    """Return an exemption whose reason is left to the user."""
    return Exemption(_with_wildcards(str(subject)), _REASON, **limits)


def wider(exemption: Exemption) -> Exemption:
    """Mark an exemption that cannot be as narrow as the change."""
    return exemption._replace(reason=_REASON_IF_WIDER)


def as_yaml(exemption: Exemption) -> str:
    """Spell an exemption on one line. It has no double quote, which Ansible's output would escape."""
    limits = {key: getattr(exemption, key) for key in ("actions", "resources", "principals", "condition")}
    fields = {"subject": exemption.subject, **limits, "reason": exemption.reason}
    return "{" + ", ".join(f"{key}: {_flow(value)}" for key, value in fields.items() if value) + "}"


def _from_narrow_to_wide(exact: list[Exemption], change: PolicyChange) -> Iterator[list[Exemption]]:
    """The solver cannot always prove that a gain lies within a condition or a resource of the same spelling."""
    for confinement in _confinements(change):
        yield [one._replace(condition={**(one.condition or {}), **confinement}, reason=_REASON) for one in exact]
    yield exact
    yield _joined(wider(one._replace(condition=None)) for one in exact)
    yield _joined(wider(one._replace(condition=None, resources=())) for one in exact)


def _confinements(change: PolicyChange) -> Iterator[Document]:
    """Yield what each Deny of the form "unless this key has that value" leaves to a policy's callers."""
    documents = change.after.documents.values() if change.kind != "identity" else ()
    for deny in (one for document in documents for one in statements(document) if has_deny({"Statement": [one]})):
        match list((_showable_condition(deny.get("Condition", {}), change) or {}).items()):
            case [(operator, tests)] if "Not" in operator and len(tests) == 1:
                yield {operator.replace("Not", ""): tests}


def _for_gain(gain: Gain, change: PolicyChange) -> Exemption:
    """Return an exemption with the elements of a gain. What a user gains through a group is left to that group."""
    actions, condition = [glob.text for glob in gain.actions], gain.query.grant.condition
    exemption = suggestion(
        change.groups.get(group_behind(gain.query), change.subject),
        actions=tuple(map(_with_wildcards, actions)),
        resources=() if change.kind == "trust" else tuple(map(_with_wildcards, gain.resources)),
        principals=() if change.kind == "identity" else tuple(map(_known_principal, gain.principals)),
        condition=_showable_condition(condition, change),
    )
    is_limited_by_a_deny = "*" in exemption.principals and not all(rule.allows for rule in gain.query.outside.rules)
    is_spelt_out = (exemption.condition or {}) == condition and not has_unknown(
        [actions, gain.resources, gain.principals]
    )
    return exemption if is_spelt_out and not is_limited_by_a_deny else wider(exemption)


def _joined(exemptions: Iterable[Exemption]) -> list[Exemption]:
    """Make one of the exemptions that differ only in their actions."""
    joined: dict[str, Exemption] = {}
    for one in exemptions:
        key = content_key(one._replace(actions=()))
        joined[key] = one._replace(actions=(*joined[key].actions, *one.actions)) if key in joined else one
    shortened = ((one, one._replace(actions=_shortened(one.actions))) for one in joined.values())
    return [short if {*short.actions} == {*one.actions} else wider(short) for one, short in shortened]


def _shortened(actions: tuple[str, ...]) -> tuple[str, ...]:
    """Return the actions or, where they are too many, wildcards for their services or for all."""
    services = [f"{split_action(action).service}:*" if ":" in action else "*" for action in actions]
    spellings = (tuple(dict.fromkeys(names)) for names in (actions, services))
    return next((names for names in spellings if len(names) <= _MOST_NAMES), ("*",))


def _with_wildcards(text: str) -> str:
    """No option can hold text that is not known yet."""
    return replace_unknowns(text, lambda _unknown: "*")


def _known_principal(name: str) -> str:
    """Return a principal or, if it is not known yet, the narrowest one that is sure to include it."""
    if not has_unknown(name):
        return name
    return account_of(name) if account_of(name).isdigit() and "-provider/" not in name else "*"


def _showable_condition(condition: Document, change: PolicyChange) -> Document | None:
    """Return a condition without the tests whose values are secret, private or not known yet."""

    def is_showable(operator: str, key: str, values: Any) -> bool:
        texts = condition_values([{"Statement": {"Condition": {operator: {key: values}}}}])
        return (
            lower(key) not in SECRET_KEYS and not has_unknown([key, values]) and texts.isdisjoint(change.private_values)
        )

    kept = {
        operator: {key: values for key, values in tests.items() if is_showable(operator, key, values)}
        for operator, tests in condition.items()
    }
    return {operator: tests for operator, tests in kept.items() if tests} or None


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(_flow, value))}]"
    text = str(value).lower() if isinstance(value, bool) else str(value)
    quoted = "'" + text.replace("'", "''") + "'"
    # Ansible would run a template in it.
    return f"!unsafe {quoted}" if any(mark in text for mark in ("{{", "{%", "{#")) else quoted

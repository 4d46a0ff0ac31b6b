"""The narrowest exemptions that would pass a refused change, and their spelling for a playbook."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..._values.arns import account_of
from ..._values.unknown import has_unknown, replace_unknowns
from ..explain.private_values import condition_values
from ..language.actions import split_action
from ..language.document import Document, content_key, lower
from ..language.statements import SECRET_KEYS
from ..model.change import PolicyChange
from ..model.names import Subject
from ..solver.gains import Gain
from .breaches import breaches, forbidden_gains
from .exemptions import group_behind
from .settings import Exemption, Guard

_REASON = "say why"
# More names than these make a line that nobody reads.
_MOST_NAMES = 20


def suggestions(guard: Guard, change: PolicyChange, own_account: str) -> list[Exemption]:
    """Return the exemptions that the guard lacks to pass a change."""

    def passes(exemptions: list[Exemption]) -> bool:
        return not breaches(guard.exempting(exemptions), change, own_account)

    if passes([]):
        return []
    gains = [gain for found in forbidden_gains(guard, change, own_account).values() for gain in found.gains]
    return first_that(passes, _from_narrow_to_wide(_for_gains(gains, change)), change.subject)


def first_that(
    passes: Callable[[list[Exemption]], bool], options: Iterable[list[Exemption]], subject: Subject | str
) -> list[Exemption]:
    """Return the first option that passes, or else an exemption of the subject without limits."""
    return next(filter(passes, options), [suggestion(subject)])


def suggestion(subject: Subject | str, **limits: Any) -> Exemption:
    """Return an exemption whose reason is left to the user."""
    return Exemption(_with_wildcards(str(subject)), _REASON, **limits)


def as_yaml(exemption: Exemption) -> str:
    """Spell an exemption on one line. It has no double quote, which Ansible's output would escape."""
    limits = {key: getattr(exemption, key) for key in ("actions", "resources", "principals", "condition")}
    fields = {"subject": exemption.subject, **limits, "reason": exemption.reason}
    return "{" + ", ".join(f"{key}: {_flow(value)}" for key, value in fields.items() if value) + "}"


def _from_narrow_to_wide(exact: list[Exemption]) -> Iterator[list[Exemption]]:
    """The solver cannot always prove that a gain lies within a condition or a resource of the same spelling."""
    yield exact
    yield _joined(one._replace(condition=None) for one in exact)
    yield _joined(one._replace(condition=None, resources=()) for one in exact)


def _for_gains(gains: Iterable[Gain], change: PolicyChange) -> list[Exemption]:
    """Return exemptions with the elements of these gains. What a user gains through a group is left to that group."""
    return _joined(
        suggestion(
            change.groups.get(group_behind(gain.query), change.subject),
            actions=tuple(_with_wildcards(glob.text) for glob in gain.actions),
            resources=() if change.kind == "trust" else tuple(map(_with_wildcards, gain.resources)),
            principals=() if change.kind == "identity" else tuple(map(known_principal, gain.principals)),
            condition=showable_condition(gain.query.grant.condition, change),
        )
        for gain in gains
    )


def _joined(exemptions: Iterable[Exemption]) -> list[Exemption]:
    """Make one of the exemptions that differ only in their actions."""
    joined: dict[str, Exemption] = {}
    for one in exemptions:
        key = content_key(one._replace(actions=()))
        joined[key] = one._replace(actions=(*joined[key].actions, *one.actions)) if key in joined else one
    return [one._replace(actions=_shortened(one.actions)) for one in joined.values()]


def _shortened(actions: tuple[str, ...]) -> tuple[str, ...]:
    """Return the actions or, where they are too many, wildcards for their services or for all."""
    services = [f"{split_action(action).service}:*" if ":" in action else "*" for action in actions]
    spellings = (tuple(dict.fromkeys(names)) for names in (actions, services))
    return next((names for names in spellings if len(names) <= _MOST_NAMES), ("*",))


def _with_wildcards(text: str) -> str:
    """No option can hold text that is not known yet."""
    return replace_unknowns(text, lambda _unknown: "*")


def known_principal(name: str) -> str:
    """Return a principal or, if it is not known yet, the narrowest one that is sure to include it."""
    if not has_unknown(name):
        return name
    return account_of(name) if account_of(name).isdigit() and "-provider/" not in name else "*"


def showable_condition(condition: Document, change: PolicyChange) -> Document | None:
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

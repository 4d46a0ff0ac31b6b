"""Turning the guards that are in scope for a task into typed values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from .._aws.settings import parse_accounts
from .._policy.options import parse_policy
from .._values.errors import TaskError
from .._values.inputs import Options, require_format, require_usable_text
from .options import GUARD, validated

if TYPE_CHECKING:
    from .._policy.guard import Guard

_ACTION_PATTERN = r"\*|[\w*?-]+:[\w*?-]+"


def parse_guards(sources: Iterable[tuple[str, object]]) -> tuple[Guard, ...]:
    """Return the distinct guards that limit anything. Each source is a name for messages, and the user's value."""
    guards: list[Guard] = []
    for name, value in sources:
        if value is None:
            continue
        require_usable_text(name, value)
        rules = validated(name, {name: GUARD}, {name: value})[name]
        if _has_limits(rules) and (guard := _parse_guard(name, rules)) not in guards:
            guards.append(guard)
    return tuple(guards)


def guard_warnings(guards: Iterable[Guard]) -> Iterator[str]:
    """Warn of each action in a guard that AWS does not have. One under `never` would protect nothing."""
    for guard in guards:
        from .._policy.hints import actions_in, unknown_action_hints

        for limit, actions in (("never", guard.never), ("within", actions_in(guard.within or {}))):
            yield from (f"{guard.name}.{limit}: {hint}" for hint in unknown_action_hints(actions))


def _has_limits(rules: Options) -> bool:
    return rules["no_new_access"] or any(rules[key] is not None for key in ("within", "never", "trusted_accounts"))


def _parse_guard(name: str, rules: Options) -> Guard:
    # The solver takes a while to import, and most tasks have no guard.
    from .._policy.guard import Exemption, Guard

    for action in rules["never"] or ():
        require_format(f"{name}.never", action or "", _ACTION_PATTERN, "give an action such as iam:Pass*")
    for exemption in rules["exempt"] or ():
        if not exemption["subject"].strip() or not exemption["reason"].strip():
            raise TaskError(f"Each entry of {name}.exempt needs a subject, such as role break-glass, and a reason.")
    accounts = parse_accounts(f"{name}.trusted_accounts", rules["trusted_accounts"])
    return Guard(
        name=name,
        no_new_access=rules["no_new_access"],
        within=None if rules["within"] is None else parse_policy(f"{name}.within", rules["within"], "identity"),
        never=tuple(rules["never"] or ()),
        trusted_accounts=None if accounts is None else tuple(accounts),
        exemptions=tuple(Exemption(entry["subject"], entry["reason"]) for entry in rules["exempt"] or ()),
    )

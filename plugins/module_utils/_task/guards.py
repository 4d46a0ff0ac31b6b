"""Turning the guards that are in scope for a task into typed values."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timezone
from typing import TYPE_CHECKING

from .._aws.settings import parse_accounts
from .._policy.language.document import ORGANIZATION_ID
from .._policy.options import parse_policy
from .._values.errors import TaskError
from .._values.inputs import Options, require_format, require_usable_text
from .options import GUARD, validated

if TYPE_CHECKING:
    from .._policy.guard.settings import Exemption, Guard

_ACTION = r"\*|[\w*?-]+:[\w*?-]+", "give an action such as iam:Pass*"
_ORGANIZATION = ORGANIZATION_ID.pattern, "give an organization's id, such as o-abc1234567"
_LISTS_OF_AN_EXEMPTION = {
    "actions": _ACTION,
    "resources": (
        r"\*|arn:.{1,2000}|([A-Z*]+ /|\$).{0,2000}",
        "give an ARN, such as arn:aws:s3:::logs/*, or a route, such as GET /health",
    ),
    "principals": (
        rf"\*|\d{{12}}|{ORGANIZATION_ID.pattern}|arn:[^*?]+|[\w-]+\.[\w./-]+|[0-9a-f]{{64}}|(AROA|AIDA)\w+",
        "give an account id in quotes, an organization's id, an ARN or a service, without wildcards, or else *",
    ),
}


def parse_guards(sources: Iterable[tuple[str, object]], now: float) -> tuple[tuple[Guard, ...], list[str]]:
    """Return the distinct guards that limit anything, as they are at this time, with the warnings about them.

    Each source is a name for messages, and the user's value.
    """
    today = datetime.fromtimestamp(now, timezone.utc).date()
    guards: list[Guard] = []
    warnings: list[str] = []
    for name, value in (source for source in sources if source[1] is not None):
        require_usable_text(name, value)
        written = _parse_guard(name, validated(name, {name: GUARD}, {name: value})[name])
        expired = [one for one in written.exemptions if one.until and one.until < today]
        guard = replace(written, exemptions=tuple(one for one in written.exemptions if one not in expired))
        if guard.limits and guard not in guards:
            guards.append(guard)
            warnings += _unknown_actions(guard)
            warnings += (f"{name}.exempt: the exemption of {one.subject} ended on {one.until}." for one in expired)
    return tuple(guards), warnings


def _unknown_actions(guard: Guard) -> Iterator[str]:
    """Warn of each action in a guard that AWS does not have. One under `never` would protect nothing."""
    from .._policy.hints import actions_in, unknown_action_hints

    exempt = [action for exemption in guard.exemptions for action in exemption.actions]
    for limit, actions in (("never", guard.never), ("within", actions_in(guard.within or {})), ("exempt", exempt)):
        yield from (f"{guard.name}.{limit}: {hint}" for hint in unknown_action_hints(actions))


def _parse_guard(name: str, rules: Options) -> Guard:
    # Most tasks have no guard.
    from .._policy.guard.settings import Guard

    accounts = parse_accounts(f"{name}.trusted_accounts", rules["trusted_accounts"])
    asks_who_is_let_in = accounts is not None or rules["trusted_organizations"] is not None
    return Guard(
        name=name,
        no_new_access=rules["no_new_access"],
        no_new_administrators=rules["no_new_administrators"],
        within=None if rules["within"] is None else parse_policy(f"{name}.within", rules["within"], "identity"),
        never=_texts(f"{name}.never", rules["never"], *_ACTION),
        trusted_accounts=tuple(accounts or ()) if asks_who_is_let_in else None,
        trusted_organizations=_texts(f"{name}.trusted_organizations", rules["trusted_organizations"], *_ORGANIZATION),
        exemptions=tuple(_parse_exemption(f"{name}.exempt", entry) for entry in rules["exempt"] or ()),
    )


def _parse_exemption(option: str, entry: Options) -> Exemption:
    from .._policy.guard.exemptions import rules_of
    from .._policy.guard.settings import Exemption
    from .._policy.model.budget import UndecidedError

    if not entry["subject"].strip() or not entry["reason"].strip():
        raise TaskError(f"Each entry of {option} needs a subject, such as role break-glass, and a reason.")
    for limit in (*_LISTS_OF_AN_EXEMPTION, "condition"):
        # This is most likely a variable without a value, which must not lift the limit.
        if entry[limit] is not None and not entry[limit]:
            raise TaskError(f"{option}.{limit} is empty for {entry['subject']}. Fill it in, or leave it out.")
    lists = {key: _texts(f"{option}.{key}", entry[key], *rule) for key, rule in _LISTS_OF_AN_EXEMPTION.items()}
    until = None if entry["until"] is None else _date(f"{option}.until", entry["until"])
    exemption = Exemption(entry["subject"], entry["reason"], **lists, condition=entry["condition"], until=until)
    try:
        rules_of(exemption, "resource")
    except UndecidedError as error:
        raise TaskError(f"{option} is not valid for {exemption.subject}: {error}.") from None
    return exemption


def _texts(option: str, texts: Iterable[str] | None, pattern: str, rule: str) -> tuple[str, ...]:
    for text in texts or ():
        require_format(option, text or "", pattern, rule)
    return tuple(texts or ())


def _date(option: str, text: str) -> date:
    with suppress(ValueError):
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            return date.fromisoformat(text)
    raise TaskError(f"{option} {text[:140]!r} is not valid: give a day such as 2027-06-30.")

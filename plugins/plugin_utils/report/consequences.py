"""The access that a run changes, in sentences that are ranked by what could come of it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from typing import Literal, NamedTuple

from ...module_utils._engine.output import ResourceRecord
from ...module_utils._kinds.stacks import STACK
from ...module_utils._policy.explain.entries import breadth
from ...module_utils._policy.explain.levels import Level, level_of
from ...module_utils._policy.explain.paths import impersonal, path_predicate, path_rank
from ...module_utils._policy.explain.phrases import display_text, sentence
from ...module_utils._policy.explain.results import Access, SubjectJudgement
from ...module_utils._policy.language.providers import shared_provider
from ...module_utils._policy.model.patterns import whole_account
from ...module_utils._values.arns import account_of
from ...module_utils._values.text import group_titles, join_first
from .places import Place, Places, Statement, place_of
from .stack_resources import ingress

_Side = Literal["gained", "lost"]

_MOST_HELD = 3
_MOST_SUBJECTS = 25
_MOST_ORDINARY = 20
_MOST_SERVICES = 8


class Consequence(Enum):
    """The gravest comes first. Each value is a heading."""

    ADMINISTRATOR = "Administrators"
    OUTSIDER = "Outsiders and the public"
    UNJUDGED = "Cannot be judged"
    PERMISSIONS = "Managing permissions"
    WRITE = "Writing"
    READ = "Reading"
    LIST = "Listing"
    # A trust that is lost, or that of a new role, whose own gains say what it holds.
    TRUST = "Who may assume a role"


_ORDER = {consequence: position for position, consequence in enumerate(Consequence)}
_IN_BRIEF = "Other access of these stacks, in brief"
_BRIEF_VERBS = {Consequence.WRITE: "writes to", Consequence.READ: "reads", Consequence.LIST: "lists"}


class _Finding(NamedTuple):
    consequence: Consequence
    # None where the access cannot be judged.
    entry: Access | None
    statement: Statement

    @property
    def width(self) -> float:
        return breadth(self.entry) if self.entry else 0


def access_lines(records: Sequence[ResourceRecord], side: _Side, places: Places, in_full: bool = False) -> list[str]:
    """Say what is "gained" or "lost", under a heading for each consequence. Under each, the widest comes first.

    Unless it is wanted `in_full`, a long list has the ordinary access of new and deleted stacks only in brief.
    """
    ranked: dict[Consequence, list[tuple[float, Statement]]] = {consequence: [] for consequence in Consequence}
    found = [(record, one) for record in records for one in _findings(record, side)]
    brief = [one for record, one in found if _is_ordinary(one, record)]
    is_abridged = not in_full and len(places.said_once(one.statement for one in brief)) > _MOST_ORDINARY
    for record, one in found:
        if not (is_abridged and _is_ordinary(one, record)):
            ranked[one.consequence].append((one.width, one.statement))
    if side == "gained":
        ranked[Consequence.OUTSIDER] += [(math.inf, statement) for statement in ingress(records)]
    lines = []
    for consequence, of_consequence in ranked.items():
        statements = (statement for _width, statement in sorted(of_consequence, key=lambda pair: -pair[0]))
        lines += _under(consequence.value, statements, places)
    return lines + (_under(_IN_BRIEF, _in_brief(brief), places) if is_abridged else [])


def _findings(record: ResourceRecord, side: _Side) -> Iterator[_Finding]:
    judgements = record.get("access", ())
    gains = {one["subject"]: one["gained"] for one in judgements if one["gained"] and "holds" not in one}
    for judgement in judgements:
        # A new role gains all that it holds.
        is_new = judgement.get("holds") == gains.get(judgement["subject"], [])
        for consequence, entry, text in _sentences(judgement, side, record["account"], is_new):
            yield _Finding(consequence, entry, Statement(judgement["subject"], place_of(record), text))


def _is_ordinary(finding: _Finding, record: ResourceRecord) -> bool:
    is_whole_stack = record.get("kind") == STACK.name and record["change"] in ("create", "delete")
    is_own = f" in {record['title']}" in finding.statement.title
    return is_whole_stack and is_own and _ORDER[finding.consequence] > _ORDER[Consequence.PERMISSIONS]


def _in_brief(findings: Iterable[_Finding]) -> Iterator[Statement]:
    """Say of each subject only which services it uses, or who uses it."""
    by_subject: dict[tuple[str, Place], list[tuple[str, str]]] = {}
    for consequence, entry, (title, place, _text) in findings:
        by_subject.setdefault((title, place), []).extend(_names_and_verbs(entry, consequence) if entry else ())
    for (title, place), pairs in by_subject.items():
        by_verb = sorted(group_titles(pairs).items())
        yield Statement(
            title, place, "; ".join(f"{verb} {join_first(names, _MOST_SERVICES)}" for verb, names in by_verb)
        )


def _names_and_verbs(entry: Access, consequence: Consequence) -> list[tuple[str, str]]:
    if not entry["principals"]:
        return [(action.partition(":")[0], _BRIEF_VERBS[consequence]) for action in entry["actions"]]
    callers = ["trusted callers"] if entry.get("confined") else entry["principals"]
    return [(name.removesuffix(".amazonaws.com"), "admits" if entry["resources"] else "trusts") for name in callers]


def _under(heading: str, statements: Iterable[Statement], places: Places) -> list[str]:
    merged = places.said_once(statements, _MOST_SUBJECTS)
    said = [f"  {'each of ' if one.is_plural else ''}{one.who} {one.text}" for one in merged]
    return [f"{heading}:", *said] if said else []


def path_lines(records: Iterable[ResourceRecord], places: Places) -> list[str]:
    """Say which paths are opened. Those from outside or to an administrator come first, and then the shortest."""
    found = [
        (path, place_of(record))
        for record in records
        for judgement in record.get("access", ())
        for path in judgement.get("paths", ())
    ]
    found.sort(key=lambda pair: path_rank(pair[0]))
    statements = (Statement(path["source"], place, path_predicate(impersonal(path))) for path, place in found)
    return [
        f"{'each of ' if one.is_plural else ''}{one.who} {one.text}"
        for one in places.said_once(statements, _MOST_SUBJECTS)
    ]


def consequence_of(entry: Access, account: str, held: Iterable[Access] = ()) -> Consequence:
    """Rank an entry. A trust counts for as much as the role `held`, or more if it lets outsiders in."""
    is_trust = not entry["resources"]
    if is_trust:
        found = [consequence_of(one, account) for one in held] or [Consequence.TRUST]
    elif _is_administration(entry):
        found = [Consequence.ADMINISTRATOR]
    else:
        levels = [Level[one["level"].upper()] for one in entry.get("levels", ())]
        found = [Consequence[max(levels or map(level_of, entry["actions"])).name]]
    # To lift a Deny lets nobody in, unless an Allow stands behind it.
    lets_in = is_trust or not entry.get("by_deny") or entry.get("has_allow")
    if (
        lets_in
        and not entry.get("confined")
        and any(_is_outsider(principal, account) for principal in entry["principals"])
    ):
        found.append(Consequence.OUTSIDER)
    return min(found, key=_ORDER.__getitem__)


def _sentences(
    judgement: SubjectJudgement, side: _Side, account: str, is_new_role: bool
) -> Iterator[tuple[Consequence, Access | None, str]]:
    is_gain = side == "gained"
    held = sorted(judgement.get("holds", ()), key=lambda one: _ORDER[consequence_of(one, account)]) if is_gain else []
    for entry in judgement[side]:
        text, consequence = " ".join(sentence(entry, lost=not is_gain)), consequence_of(entry, account, held)
        if is_new_role and consequence_of(entry, account) is not Consequence.OUTSIDER:
            consequence = Consequence.TRUST
        elif is_gain and "holds" in judgement:
            text += f", and holds {_summary(held)}"
        if is_gain and "open_to" in judgement:
            consequence = min(consequence, Consequence.OUTSIDER, key=_ORDER.__getitem__)
            text += f", and is open to {join_first(judgement['open_to'], _MOST_HELD, '; ')}"
        yield consequence, entry, text
    if is_gain and "reason" in judgement:
        yield Consequence.UNJUDGED, None, display_text(f"may gain access that cannot be judged: {judgement['reason']}")


def _summary(held: list[Access]) -> str:
    """Say the gravest of what a role holds, without causes and examples."""
    plain = [{key: value for key, value in entry.items() if key != "because"} for entry in held]
    texts = [sentence(entry, with_example=False)[1] for entry in plain]
    return join_first(texts, _MOST_HELD, "; ") or "nothing that is known"


def _is_administration(entry: Access) -> bool:
    """Tell whether an identity policy grants every action, or all of IAM, on every resource."""
    if entry["principals"] or "*" not in entry["resources"]:
        return False
    covers_iam = not {"*", "*:*", "iam:*"}.isdisjoint(map(str.lower, entry["actions"]))
    return covers_iam and "iam:*" not in map(str.lower, entry.get("except_actions", ()))


def _is_outsider(principal: str, account: str) -> bool:
    """An AWS service is none. A federated caller is, and so is one who is not known yet."""
    if principal.endswith((".amazonaws.com", ".amazonaws.com.cn")) and not shared_provider(principal):
        return principal.startswith("cognito-identity.")
    return "-provider/" in principal or (whole_account(principal) or account_of(principal)) != account

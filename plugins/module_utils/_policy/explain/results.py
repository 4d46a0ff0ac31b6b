"""The types of the plain data that describes a change of access. Tasks return it as JSON."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypedDict

from ..language.document import Document

if TYPE_CHECKING:
    from .paths import Path

Verdict = Literal["same", "wider", "narrower", "mixed", "unknown"]


class Example(TypedDict):
    """One request that is gained or lost."""

    action: str
    resource: str
    # An ARN, or a pair such as {"Service": "ec2.amazonaws.com"}. None in an identity policy, or if anonymous.
    principal: str | dict[str, str] | None
    context: dict[str, str | list[str]]


class LevelSummary(TypedDict):
    """The actions of one access level in a long list."""

    # "permissions", "write", "read" or "list".
    level: str
    count: int
    # The main ones, and how many others there are.
    services: list[str]
    more_services: int


# Python 3.10 has no NotRequired, so required and optional keys need a class each.
class _RequiredAccessKeys(TypedDict):
    actions: list[str]
    # Empty for a trust policy.
    resources: list[str]
    # Empty for an identity policy.
    principals: list[str]
    condition: Document
    example: Example


class Access(_RequiredAccessKeys, total=False):
    """Some access that is gained or lost."""

    # How many names were left out of a long list.
    more_actions: int
    more_resources: int
    more_principals: int
    # Of a long list of actions: all of them, by access level.
    levels: list[LevelSummary]
    # What the wildcards in a list cover, but the entry does not.
    except_actions: list[str]
    except_resources: list[str]
    except_principals: list[str]
    # The cause is a Deny that was removed or added.
    by_deny: bool
    # An Allow of the same policy then decides these requests.
    has_allow: bool
    # Other statements bear on these requests, so perhaps only some of them change.
    in_part: bool
    # Its callers are of the own or of a trusted account, although its principals are not. Only with the report.
    confined: bool
    # The cause in words, such as "in inline policy app".
    because: str


class _RequiredJudgementKeys(TypedDict):
    verdict: Verdict
    # The widest entry comes first.
    gained: list[Access]
    lost: list[Access]


class Judgement(_RequiredJudgementKeys, total=False):
    """What a change to policies does to access."""

    # Why more may be gained or lost than is listed.
    reason: str


class _RequiredExemptionKeys(TypedDict):
    reason: str


class UsedExemption(_RequiredExemptionKeys, total=False):
    """An exemption that spares a gain."""

    # In words.
    limits: str


class SubjectJudgement(Judgement, total=False):
    """A judgement with whom it is about. The report stores these."""

    # Such as "role web".
    subject: str
    # Why guards spare what it may gain.
    exemptions: list[UsedExemption]
    # Of a role that gains a trust: all that it may do, which is what the new callers get.
    holds: list[Access]
    # Of a role that gains: the callers from outside the trusted accounts who may assume it.
    open_to: list[str]
    # What the verdict leaves out, because it could not be read.
    caveat: str
    # The paths that the subject can newly take, gravest first.
    paths: list[Path]

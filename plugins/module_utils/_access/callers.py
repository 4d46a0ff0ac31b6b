"""What the policies of a request can test of the role or the user that makes it."""

from __future__ import annotations

from typing import NamedTuple

from .._account.principal import Principal
from .._policy.language.document import Document
from .._policy.model.change import Policies
from .._policy.model.clauses import Values
from .._policy.model.doubt import parsable
from .._policy.model.rules import Rule, read_rules
from .._policy.solver.permits import Facts
from .._values.inputs import matches_any
from .._values.unknown import has_unknown

PRINCIPAL_TAG = "aws:principaltag/"
PRINCIPAL_ARN = "aws:principalarn"


class Tag(NamedTuple):
    """What a principal's requests have for one tag."""

    # Its own value, or none if it lacks the tag. This may hold a placeholder.
    own: Values
    # Whether whoever assumes the role may give the session another.
    can_be_set: bool

    @property
    def is_open(self) -> bool:
        return self.can_be_set or has_unknown(self.own)


def tag_of(principal: Principal, key: str) -> Tag:
    """Return a principal's tag by its condition key, such as aws:principaltag/team."""
    name = key.removeprefix(PRINCIPAL_TAG)
    own = tuple(str(value) for one, value in principal.tags.items() if one.lower() == name or has_unknown(one))
    can_be_set = has_unknown(list(principal.tags)) or any(
        matches_any(name, _settable_by(rule)) for rule in _tagging_rules(principal)
    )
    return Tag(own, can_be_set)


def tag_facts(principal: Principal) -> Facts:
    """Return what is known of the tags of all of a principal's requests."""
    settable = [name for rule in _tagging_rules(principal) for name in _settable_by(rule)]
    tags = {
        key: tag_of(principal, key) for key in (f"{PRINCIPAL_TAG}{one}".lower() for one in (*principal.tags, *settable))
    }
    may_have_any = any(has_unknown(key) or "*" in key or "?" in key for key in tags)
    return Facts(
        {key: tag.own for key, tag in tags.items() if not tag.is_open},
        complete=() if may_have_any else (PRINCIPAL_TAG,),
        open_keys=tuple(key for key, tag in tags.items() if tag.is_open),
    )


def tested_tags(policies: Policies) -> list[str]:
    """Return the condition keys of the principal's tags that these policies read."""
    documents = (one for one in (*policies.documents.values(), policies.boundary) if one and _may_read_tags(one))
    rules = (rule for document in documents for rule in read_rules(parsable(document)))
    parts = {part for rule in rules for clause in rule.clauses for part in clause.parts_read}
    return sorted(part for part in parts if part.startswith(PRINCIPAL_TAG))


def _may_read_tags(document: Document) -> bool:
    """This spares most documents from being parsed."""
    return PRINCIPAL_TAG in str(document).lower()


def _tagging_rules(principal: Principal) -> list[Rule]:
    rules = read_rules(parsable(principal.trust)) if principal.trust else ()
    return [rule for rule in rules if rule.allows and rule.actions.may_include("sts:tagsession")]


def _settable_by(rule: Rule) -> list[str]:
    """Return patterns of the tags that an Allow of sts:TagSession lets callers set."""
    limits = (one for one in rule.clauses if one.part == "aws:tagkeys" and one.quantifier == "ForAllValues")
    listed = ([glob.text.lower() for glob in one.globs] for one in limits if not (one.negated or one.symbols))
    return next(listed, ["*"])

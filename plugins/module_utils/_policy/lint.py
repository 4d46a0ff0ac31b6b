"""Find the mistakes for which AWS would refuse a document, before anything is written.

A value that is not known yet is never a mistake. The warnings about documents that AWS accepts come from `hints`.
"""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterator
from typing import Any

from .._values.unknown import has_unknown
from .hints import hints
from .language.document import Document, PolicyError, listed, lower
from .language.providers import GITHUB, shared_provider
from .language.statements import PolicyKind, principals, require_shape, statements
from .model.clauses import COMPARISONS, read_operator
from .model.rules import FIELDS, PRINCIPAL_KINDS, VERSIONS

__all__ = ["foreign_partitions", "hints", "mistakes", "refusals"]

_ACTION = re.compile(r"\*|\*:\*|[\w.-]+:[^:]+")
_AWS_PRINCIPAL = re.compile(r"\*|[0-9]{12}|A[A-Z0-9]{15,}(:.+)?|arn:[\w-]+:(iam|sts)::[\w-]+:(root|[a-z-]+/.+)")
_VARIABLE = re.compile(r"\$\{[^${}]*\}")
_FORBIDDEN_FIELDS = {"identity": ("Principal", "NotPrincipal"), "trust": ("Resource", "NotResource", "NotPrincipal")}
_KIND_PHRASES = {"identity": "an identity policy", "trust": "a trust policy"}


def mistakes(document: Document, kind: PolicyKind) -> list[str]:
    """Return a message for each thing in the document that AWS would refuse.

    KMS and EFS accept much that IAM does not, so a resource policy is only held to the grammar that all share.
    """
    try:
        require_shape(document, kind)
    except PolicyError as error:
        return [str(error)]
    found = list(_unknown_fields(document, ("Version", "Id", "Statement"), "the policy"))
    if document.get("Version", VERSIONS[0]) not in VERSIONS and not has_unknown(document["Version"]):
        found.append(f"Version is {document['Version']!r}, and must be {VERSIONS[-1]}")
    sids = set()
    for index, statement in enumerate(statements(document)):
        place = f"Statement[{index}]"
        sid = statement.get("Sid", "")
        found += _statement_mistakes(statement, place, kind)
        if kind != "resource" and isinstance(sid, str) and sid and not has_unknown(sid):
            if sid in sids:
                found.append(f"{place} repeats the Sid {sid!r}")
            elif kind == "identity" and not (sid.isascii() and sid.isalnum()):
                found.append(f"{place}.Sid is {sid!r}, and may hold only letters and digits")
            sids.add(sid)
    return found


def refusals(document: Document, kind: PolicyKind, partition: str) -> list[str]:
    """Return the `mistakes` or, in an identity policy without any, the resources outside the account's partition."""
    found = mistakes(document, kind)
    return foreign_partitions(document, partition) if kind == "identity" and not found else found


def foreign_partitions(document: Document, partition: str) -> list[str]:
    """Return a message for each resource in another partition, such as arn:aws:... in China. IAM refuses those."""
    found = []
    for index, statement in enumerate(statements(document)):
        for resource in listed(statement.get("Resource", statement.get("NotResource"))):
            arn = re.match(r"arn:(?P<partition>aws[a-z-]*):", str(resource))
            if arn and arn["partition"] != partition:
                found.append(
                    f"Statement[{index}] names {resource}, but this account's ARNs start with arn:{partition}:"
                )
    return found


def _statement_mistakes(statement: Document, place: str, kind: PolicyKind) -> Iterator[str]:
    yield from _unknown_fields(statement, FIELDS, place)
    for field, value in statement.items():
        inner = f"{place}.{field}"
        if field in _FORBIDDEN_FIELDS.get(kind, ()):
            yield f"{place} has a {field}, which {_KIND_PHRASES[kind]} cannot have"
        elif field in ("Principal", "NotPrincipal"):
            yield from _principal_mistakes(value, inner, kind)
        elif field == "Condition":
            yield from _condition_mistakes(value, inner)
        elif field in ("Action", "NotAction", "Resource", "NotResource"):
            for item in listed(value):
                if problem := _item_problem(field, item, kind):
                    yield f"{inner} holds {item!r}, {problem}"
    if kind == "trust" and statement["Effect"] == "Allow" and _trusts_all_of_github(statement):
        yield f"{place} trusts GitHub, so its Condition must limit {GITHUB.host}:sub with StringEquals or StringLike"


def _item_problem(field: str, item: object, kind: PolicyKind) -> str | None:
    """Say what is wrong with one action or resource, as the end of a sentence that names it."""
    if not isinstance(item, str):
        return "which is not text"
    if kind == "resource" or has_unknown(item):
        return None
    if field.endswith("Action"):
        return _action_problem(item, kind)
    return _resource_problem(item)


def _action_problem(action: str, kind: PolicyKind) -> str | None:
    if not _ACTION.fullmatch(action.strip()):
        return "which is not an action such as s3:GetObject"
    if kind == "trust" and not lower(action.strip()).startswith(("sts:", "*")):
        return "but a trust policy takes only sts actions"
    return None


def _resource_problem(resource: str) -> str | None:
    if resource == "*" or resource.startswith("${"):
        return None
    # A variable counts as a star, and so does each field that a short ARN lacks.
    fields = _VARIABLE.sub("*", resource).split(":") + ["*"] * 4
    start, partition, service, region, account = fields[:5]
    if start != "arn" or not re.fullmatch(r"aws[\w*?-]*|\*", partition):
        return "which is neither * nor an ARN such as arn:aws:s3:::bucket"
    if not re.fullmatch(r"[\w.-]+|\*", service):
        return "whose service is not written in full"
    is_global = service == "iam" or (service == "s3" and not account)
    if is_global and region not in ("", "*"):
        return f"but such an ARN of {service} has no region"
    return None


def _principal_mistakes(principal: Any, place: str, kind: PolicyKind) -> Iterator[str]:
    if not isinstance(principal, dict):
        is_valid_star = principal == "*" and kind != "trust"
        if not is_valid_star and not has_unknown(principal):
            yield f"{place} must be a mapping, such as {{AWS: ...}} or {{Service: ...}}"
        return
    yield from _unknown_fields(principal, PRINCIPAL_KINDS, place)
    for name in listed(principal.get("AWS", [])):
        if has_unknown(name):
            continue
        if name != "*" and "*" in str(name):
            yield f"{place}.AWS holds {name!r}, but a principal takes no wildcard. Test aws:PrincipalArn instead"
        elif not _AWS_PRINCIPAL.fullmatch(str(name)):
            yield f"{place}.AWS holds {name!r}, which is neither an account id nor the ARN of a role or user"


def _condition_mistakes(condition: Any, place: str) -> Iterator[str]:
    if not isinstance(condition, dict):
        if not has_unknown(condition):
            yield f"{place} must be a mapping of operators"
        return
    for name, keys in condition.items():
        if _is_invalid_operator(name):
            suggestion = _suggestion(name.replace("NullIfExists", "Null"), _all_operators())
            yield f"{place} has the unknown operator {name}{suggestion}"
        elif isinstance(keys, dict):
            for key, values in keys.items():
                if not all(isinstance(value, (str, int, float)) for value in listed(values)):
                    yield f"{place}.{name}.{key} must be a value or a list of values"
        elif not has_unknown(keys):
            yield f"{place}.{name} must be a mapping of condition keys"


def _is_invalid_operator(name: str) -> bool:
    # Null is the one operator that takes no IfExists.
    if name.endswith("NullIfExists"):
        return True
    return read_operator(name) is None and not has_unknown(name)


def _all_operators() -> list[str]:
    quantifiers = ("", "ForAllValues:", "ForAnyValue:")
    names = [quantifier + comparison for quantifier in quantifiers for comparison in COMPARISONS]
    return names + [f"{name}IfExists" for name in names if not name.endswith("Null")]


def _trusts_all_of_github(statement: Document) -> bool:
    """Tell whether the statement names GitHub as a principal, and limits neither the subject nor the workflow."""
    condition = statement.get("Condition", {})
    if GITHUB not in map(shared_provider, principals({"Statement": statement}, "Federated")):
        return False
    if not isinstance(condition, dict) or has_unknown(condition):
        return False
    limiting_keys = (f"{GITHUB.host}:sub", f"{GITHUB.host}:job_workflow_ref")
    for name, keys in condition.items():
        _quantifier, _colon, comparison = name.rpartition(":")
        if not comparison.startswith(("StringEquals", "StringLike")) or not isinstance(keys, dict):
            continue
        if any(lower(key) in limiting_keys and listed(values) != ["*"] for key, values in keys.items()):
            return False
    return True


def _unknown_fields(mapping: Document, known: Collection[str], place: str) -> Iterator[str]:
    for field in mapping:
        if field not in known and not has_unknown(field):
            yield f"{place} has the unknown field {field}{_suggestion(field, known)}"


def _suggestion(word: str, known: Collection[str]) -> str:
    """Return a remark that names the known word most like this one, or nothing if none is close."""
    spellings = {lower(name): name for name in known}
    nearest = difflib.get_close_matches(lower(word[:80]), spellings, n=1)
    return f" (the nearest is {spellings[nearest[0]]})" if nearest else ""

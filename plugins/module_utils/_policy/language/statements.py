"""Read simple facts from a document's statements, without the solver. Every task imports this, so it stays small."""

from __future__ import annotations

import json
import re
from typing import Any, Literal

from .document import Document, PolicyError, listed

PolicyKind = Literal["identity", "trust", "resource"]

# The condition keys whose values are shared secrets, and so say nothing of what is granted.
SECRET_KEYS = ("sts:externalid", "aws:referer", "aws:useragent")

# What a file system without a policy allows to whoever can reach it.
EFS_DEFAULT: Document = {
    "Statement": {
        "Effect": "Allow",
        "Principal": {"AWS": "*"},
        "Action": [f"elasticfilesystem:Client{action}" for action in ("Mount", "Write", "RootAccess")],
        "Condition": {"Bool": {"elasticfilesystem:AccessedViaMountTarget": "true"}},
    }
}

ALLOW_EVERYTHING: Document = {"Version": "2012-10-17", "Statement": {"Effect": "Allow", "Action": "*", "Resource": "*"}}

# Stands in for a policy without statements, which IAM refuses. It has no effect: no Deny can stop this action.
EMPTY_POLICY: Document = {
    "Version": "2012-10-17",
    "Statement": [{"Effect": "Deny", "Action": "sts:GetCallerIdentity", "Resource": "*"}],
}

_ROLE_ARN = re.compile(r"arn:[\w-]+:iam::(?P<account>\d{12}):role/(?:.*/)?(?P<name>[^/]+)")
_SESSION_ARN = re.compile(r"arn:[\w-]+:sts::(?P<account>\d{12}):assumed-role/(?P<name>[^/]+)/.*")
_UNIQUE_ID = re.compile(r"(AROA|AIDA)[A-Z0-9]+")


def statements(document: Document) -> list[Any]:
    """Return the statements as a list. They are not validated, so an item may be of any type."""
    return listed(document.get("Statement", []))


def principals(document: Document, kind: str = "AWS", field: str = "Principal") -> list[str]:
    """Return the principals of one kind, such as AWS or Federated, once each and in the order of the document."""
    names: list[str] = []
    for statement in statements(document):
        if not isinstance(statement, dict):
            continue
        principal = statement.get(field)
        if principal == "*":
            principal = {"AWS": "*"}
        if isinstance(principal, dict):
            names += [name for name in listed(principal.get(kind)) if isinstance(name, str)]
    return list(dict.fromkeys(names))


def trusted_roles(document: Document) -> set[tuple[str, str]]:
    """Return the account and the lower-case name of each role that is a principal, itself or through a session."""
    roles = set()
    for principal in principals(document):
        if role := _ROLE_ARN.fullmatch(principal) or _SESSION_ARN.fullmatch(principal):
            roles.add((role["account"], role["name"].lower()))
    return roles


def has_deny(document: Document) -> bool:
    """Tell whether any statement is a Deny."""
    return any(isinstance(one, dict) and one.get("Effect") == "Deny" for one in statements(document))


def deleted_principal_ids(document: Document) -> list[str]:
    """Return the principals that are the id of a role or user, which is all that AWS keeps of a deleted one."""
    return list(filter(_UNIQUE_ID.fullmatch, principals(document)))


def quota_size(document: Document) -> int:
    """Return the size that counts against IAM's quotas, which is the characters other than white space."""
    return len("".join(json.dumps(document, ensure_ascii=False).split()))


def require_shape(document: Document, kind: PolicyKind) -> None:
    """Raise PolicyError unless there are statements, and each has the elements that its kind of policy needs."""
    if not document.get("Statement"):
        raise PolicyError("the policy has no Statement")
    for index, statement in enumerate(statements(document)):
        if not isinstance(statement, dict) or statement.get("Effect") not in ("Allow", "Deny"):
            raise PolicyError(f"Statement[{index}] needs an Effect of exactly Allow or Deny")
        for field in ("Action", "Resource" if kind == "identity" else "Principal"):
            if bool(statement.get(field)) == bool(statement.get(f"Not{field}")):
                raise PolicyError(f"Statement[{index}] needs either {field} or Not{field}")


def without_efs_additions(stored: Document, written: Document, arn: str) -> Document:
    """Return a policy that EFS stores in a form that can be compared with the one that was written.

    EFS adds an Id and Sids, which are removed unless `written` has them too. A Resource that is missing or "*" becomes
    `arn`, the file system's own.
    """
    if not stored:
        return {}
    written_sids = [statement.get("Sid") for statement in statements(written)]
    document = {**stored, "Statement": [dict(statement) for statement in statements(stored)]}
    if document.get("Id") == "1" and "Id" not in written:
        del document["Id"]
    for statement in document["Statement"]:
        if str(statement.get("Sid")).startswith("efs-statement-") and statement["Sid"] not in written_sids:
            del statement["Sid"]
        if "NotResource" not in statement and statement.get("Resource", "*") in ("*", ["*"]):
            statement["Resource"] = arn
    return document

"""What an administrator is: whoever has all of IAM on every resource, and so can come to do anything."""

from __future__ import annotations

from dataclasses import replace

from ..model.doubt import is_doubt
from ..model.rules import read_rules
from .gains import find_gains
from .queries import Permissions

ALL_OF_IAM = read_rules({"Statement": {"Effect": "Allow", "Action": "iam:*", "Resource": "*"}})


def is_administrator(permissions: Permissions) -> bool:
    """Tell whether these allow all of IAM on every resource, under no condition. A Deny in doubt may deny nothing."""
    sure = tuple(rule for rule in permissions.denies if not any(is_doubt(clause.part) for clause in rule.clauses))
    missing = find_gains(replace(permissions, denies=sure), Permissions(ALL_OF_IAM), partial=False)
    return not missing.gains and not missing.undecided

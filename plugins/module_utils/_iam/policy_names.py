"""From a managed policy's name to its ARN."""

from __future__ import annotations

import threading
from collections.abc import Iterable

from .._aws.api import LARGEST_PAGE, Aws
from .._aws.shapes import last_segment
from .._errors import AwsError, TaskError

# A name that is not in a listing older than this is looked up again.
_FRESH_FOR = 2


class PolicyNames:
    """Lists the policies only when it has to, and once for all the roles of a task."""

    def __init__(self) -> None:
        self._arns: dict[str, list[str]] = {}
        self._listed_at = float("-inf")
        self._lock = threading.Lock()

    def resolve(self, aws: Aws, reference: str, in_use: Iterable[str]) -> str | None:
        """Return the ARN, spelt as in `in_use` if it is among them, or None for an unknown name."""
        wanted = reference.lower()
        arns = [arn for arn in in_use if wanted in (arn.lower(), last_segment(arn).lower())]
        if not arns:
            arns = [reference] if wanted.startswith("arn:") else self._look_up(aws, reference)
        if len(arns) > 1:
            raise TaskError(f"The policy name {reference} could mean {' or '.join(sorted(arns))}. Give the ARN.")
        return arns[0] if arns else None

    def _look_up(self, aws: Aws, name: str) -> list[str]:
        with self._lock:
            if name.lower() not in self._arns and aws.clock.now() - self._listed_at > _FRESH_FOR:
                try:
                    policies = aws.items("iam:ListPolicies", "Policies", Scope="All", PaginationConfig=LARGEST_PAGE)
                except AwsError as error:
                    if error.denied:
                        raise error.advised(f"Give the ARN of {name}, which needs no listing.") from None
                    raise
                self._arns = {}
                for policy in policies:
                    self._arns.setdefault(policy["PolicyName"].lower(), []).append(policy["Arn"])
                self._listed_at = aws.clock.now()
            return self._arns.get(name.lower(), [])


def is_aws_managed(arn: str) -> bool:
    return ":iam::aws:policy/" in arn

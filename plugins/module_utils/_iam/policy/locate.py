"""Finding a customer managed policy by its name, whatever its path."""

from __future__ import annotations

from contextlib import nullcontext

from ..._account.conventions import NO_SUCH_ENTITY
from ..._aws.client import LARGEST_PAGE, Aws
from ..._aws.replies import Reply
from .spec import PolicySpec


def arn_from_options(aws: Aws, spec: PolicySpec) -> str:
    """Return the ARN that the policy has if it is created from these options."""
    return aws.identity.iam_arn(f"policy{spec.path or '/'}{spec.name}")


def locate(aws: Aws, spec: PolicySpec) -> Reply | None:
    """Return GetPolicy's summary, or None. Only a policy that is not at the expected ARN needs a listing."""
    summary = summary_at(aws, arn_from_options(aws, spec))
    if summary:
        return summary
    # Without the listing, a policy under another path seems absent. IAM would refuse to create it again, but a
    # skipped delete would go unnoticed. So a delete that gives no path needs the listing.
    with aws.unless_denied() if spec.present or spec.path else nullcontext():
        for policy in aws.items("iam:ListPolicies", "Policies", Scope="Local", PaginationConfig=LARGEST_PAGE):
            if policy["PolicyName"].lower() == spec.name.lower():
                summary = summary_at(aws, policy["Arn"])
    return summary


def summary_at(aws: Aws, arn: str) -> Reply | None:
    """Return GetPolicy's summary of the policy with this ARN, or None if there is none."""
    reply = aws.find("iam:GetPolicy", NO_SUCH_ENTITY, PolicyArn=arn)
    return reply["Policy"] if reply else None

"""Reading a customer managed policy, as far as the task's plan depends on it."""

from __future__ import annotations

from collections.abc import Mapping

from ..._account.listing import versions_in
from ..._account.policies.cache import read_version
from ..._account.policies.current import policy_as_left
from ..._account.policies.model import Policy
from ..._account.relations import holding
from ..._aws.client import Aws
from ..._aws.replies import Reply
from ..._engine.context import TaskAws
from ..._engine.model.kinds import ResourceKind
from ..._engine.model.view import SETTINGS
from ..._engine.reads.effects import net_effect_at
from ..._engine.reads.freshness import was_replaced
from ..._kinds.iam import POLICY, PRINCIPAL_KINDS
from ..._policy.language.canonical import equivalent
from ..._policy.language.document import Document
from ..._values.arns import last_segment
from ..desired import DesiredIam
from ..reader import IamReader
from .locate import arn_from_options, locate, summary_at
from .spec import PolicySpec


def read_policy(aws: TaskAws, spec: PolicySpec, iam: IamReader) -> Policy:
    """Return the policy after the earlier tasks. Its versions and holders are read only if the plan needs them."""
    detail = iam.snapshot.answer(POLICY.name, spec.name)
    listed_versions = versions_in(detail or {})
    policy = policy_as_left(aws, spec.name)
    if policy is None:
        policy = _fetch(aws, spec, detail, listed_versions)
        if policy.document is not None:
            iam.policies.remember(aws, policy.arn, policy.document)
            # A stack may be about to give it another document.
            policy = policy._replace(**net_effect_at(aws, POLICY, POLICY.address(spec.name)).edits)
    if policy.summary is None:
        return Policy(arn_from_options(aws, spec))

    summary = _with_new_holders_counted(aws, spec, policy.summary)
    policy = policy._replace(summary=summary)
    outdated = spec.present and spec.document is not None and not equivalent(policy.document, spec.document)
    if outdated or spec.only_version or not spec.present:
        versions = _other_versions(aws, policy, summary["DefaultVersionId"], listed_versions, with_documents=outdated)
        policy = policy._replace(other_versions=versions)
    return policy if spec.present else _with_holders(aws, policy, summary, iam.desired)


def _fetch(aws: Aws, spec: PolicySpec, detail: Reply | None, listed_versions: Mapping[str, Document]) -> Policy:
    """Ask IAM. `detail` is what the account's listing has: None if there is no listing, and empty if no policy."""
    summary = None
    if detail is None:
        summary = locate(aws, spec)
    elif detail:
        summary = _summary_from(aws, detail, spec)
    if not summary:
        return Policy("")
    arn, default = summary["Arn"], summary["DefaultVersionId"]
    return Policy(arn, summary, listed_versions.get(default) or read_version(aws, arn, default))


def _with_new_holders_counted(aws: TaskAws, spec: PolicySpec, summary: Reply) -> Reply:
    """Make the summary's counts show that the policy is in use, if earlier tasks would have given it to somebody."""
    net_effect = net_effect_at(aws, POLICY, POLICY.address(spec.name))
    counted = summary.copy()
    for count, as_boundary in (("AttachmentCount", False), ("PermissionsBoundaryUsageCount", True)):
        relations = (holding(kind, as_boundary) for kind in PRINCIPAL_KINDS.values())
        if joined := [name for relation in relations for name in net_effect.linked(relation)]:
            counted[count] = max(summary.get(count, 0), len(joined))
    return counted


def _other_versions(
    aws: Aws, policy: Policy, default: str, listed: Mapping[str, Document], with_documents: bool
) -> dict[str, Document]:
    """Return the versions that are not in force. Without `with_documents`, each document is left empty."""
    known = listed
    if policy.other_versions is not None or policy.is_only_predicted:
        known = policy.other_versions or {}
    elif not listed:
        known = {
            item["VersionId"]: {} for item in aws.items("iam:ListPolicyVersions", "Versions", PolicyArn=policy.arn)
        }
    others = [version for version in known if version != default]
    if with_documents:
        return aws.for_each(lambda version: known[version] or read_version(aws, policy.arn, version), others)
    if policy.other_versions is None:
        return {version: {} for version in others}
    return {version: known[version] for version in others}


def _summary_from(aws: Aws, detail: Reply, spec: PolicySpec) -> Reply | None:
    """Return the summary from the account's listing, or from GetPolicy if the tags or the description matter."""
    if spec.tags.wanted is None and spec.description is None:
        summary = detail.copy()
        del summary["PolicyVersionList"]
        return summary
    return summary_at(aws, detail["Arn"])


def _with_holders(aws: TaskAws, policy: Policy, summary: Reply, desired: DesiredIam) -> Policy:
    """Add the entities that the policy is attached to, and count those that have it as their boundary."""
    bounded = 0
    if summary.get("PermissionsBoundaryUsageCount"):
        bounded = sum(map(len, _holders(aws, policy, desired, as_boundary=True).values()))
    return policy._replace(attachments=_holders(aws, policy, desired, as_boundary=False), boundary_uses=bounded)


def _holders(aws: TaskAws, policy: Policy, desired: DesiredIam, as_boundary: bool) -> dict[str, list[str]]:
    """Name the roles, users and groups that still have the policy once this task's entries have given it up."""
    params = {
        "PolicyArn": policy.arn,
        "PolicyUsageFilter": "PermissionsBoundary" if as_boundary else "PermissionsPolicy",
    }
    pages = [] if policy.is_only_predicted else list(aws.pages("iam:ListEntitiesForPolicy", **params))
    net_effect = net_effect_at(aws, POLICY, POLICY.address(last_segment(policy.arn)))

    def remaining(kind: ResourceKind, entity: str) -> list[str]:
        listed = (item[f"{entity}Name"] for page in pages for item in page[f"Policy{entity}s"])
        held = [name for name in listed if not _was_taken_from(aws, kind, name, policy.arn, as_boundary)]
        names = net_effect.linked(holding(kind, as_boundary), held)
        return [name for name in names if not desired.gives_up_policy(kind.address(name), policy.arn, as_boundary)]

    return {name.title(): remaining(kind, name.title()) for name, kind in PRINCIPAL_KINDS.items()}


def _was_taken_from(aws: TaskAws, kind: ResourceKind, name: str, arn: str, as_boundary: bool) -> bool:
    """Tell whether an earlier task has really taken the policy from a holder, for which IAM still lists it."""
    if as_boundary:
        return was_replaced(aws, kind, kind.address(name), (SETTINGS, "boundary"), arn)
    return was_replaced(aws, kind, kind.address(name), ("managed policy", arn), "attached")

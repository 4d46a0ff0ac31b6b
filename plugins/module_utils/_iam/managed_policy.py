"""A customer managed policy as a resource."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from .._aws.api import LARGEST_PAGE, UNKNOWN, Aws
from .._aws.connection import Reply
from .._aws.shapes import given, snake_case, stored_policy
from .._aws.tags import from_aws, parse_tags, require_iam_characters, to_aws
from .._converge.plan import Blocker, Call, Plan
from .._converge.resource import Resource, Result, parse_wait
from .._errors import Match, TaskError
from .._inputs import Options, parse_policy, require_format
from ..policy import Document, equivalent, normalize, serialize
from .common import (
    ALREADY_GONE,
    CREATED_MEANWHILE,
    NO_SUCH_ENTITY,
    NOT_VISIBLE_YET,
    STILL_IN_USE,
    UNKNOWN_NAME_PATIENCE,
    quota_size,
    require_name,
    require_unchanged,
    retag,
)

_MOST_VERSIONS = 5
_LARGEST_DOCUMENT = 6144


@dataclass(frozen=True)
class Policy:
    """`summary` is GetPolicy's, and None for a policy that does not exist. The rest is read only when needed."""

    summary: Reply | None
    document: Document = field(default_factory=dict)
    # The versions other than the default, oldest first, and the one of them that the task's document matches.
    other_versions: tuple[str, ...] = ()
    matching_version: str | None = None
    # Names, by Role, User and Group.
    attachments: Mapping[str, list[str]] = field(default_factory=dict)


class ManagedPolicyResource(Resource[Policy]):
    lagging_reads = (NOT_VISIBLE_YET,)

    def __init__(self, options: Options) -> None:
        require_name("name", options["name"], 128)
        rule = "it must start and end with /, with only A-Z a-z 0-9 _+=,.@- between slashes"
        require_format("path", options["path"], r"(?=.{1,512}$)(/[\w+=,.@-]+)*/", rule)
        require_format("description", options["description"], r"(?s).{0,1000}", "IAM takes at most 1,000 characters")
        self._name, self._path, self._description = options["name"], options["path"], options["description"]
        self._present = options["state"] == "present"
        self._document = None if options["policy"] is None else parse_policy("policy", options["policy"], "Resource")
        self._make_default, self._only_version = options["make_default"], options["only_version"]
        self._tags = parse_tags(options)
        require_iam_characters(self._tags)
        self.title = f"policy {self._name}"
        self.wait = parse_wait(options)
        self._arn: str | None = None

    def read(self, aws: Aws) -> Policy:
        summary = self._locate(aws)
        if summary is None:
            return Policy(None)
        arn = summary["Arn"]
        policy = Policy(summary, _read_version(aws, arn, summary["DefaultVersionId"]))
        outdated = self._present and self._differs(policy.document)
        if outdated or self._only_version or not self._present:
            versions = aws.items("iam:ListPolicyVersions", "Versions", PolicyArn=arn)
            others = [version["VersionId"] for version in versions if not version["IsDefaultVersion"]]
            policy = replace(policy, other_versions=tuple(sorted(others, key=lambda version: int(version[1:]))))
        if outdated:
            matches = (v for v in reversed(policy.other_versions) if not self._differs(_read_version(aws, arn, v)))
            policy = replace(policy, matching_version=next(matches, None))
        return policy if self._present else replace(policy, attachments=_read_attachments(aws, arn))

    def plan(self, current: Policy) -> Plan:
        if current.summary is None and self._present and self._document is None:
            message = f"Policy {self._name} does not exist, and creating it needs the policy option."
            return Plan(blocker=Blocker(message, UNKNOWN_NAME_PATIENCE))
        if current.summary is None:
            calls = [self._create()] if self._present else []
        elif self._present:
            calls = list(self._update(current, current.summary))
        else:
            calls = list(self._delete(current, current.summary))
        listing = ("iam:ListPolicyVersions",) if self._only_version else ()
        return Plan(tuple(calls), later_reads=("iam:GetPolicyVersion", *listing))

    def predict(self, aws: Aws, current: Policy) -> Policy:
        if not self._present:
            return Policy(None)
        summary = current.summary or {
            "PolicyName": self._name,
            "Path": self._path or "/",
            "Arn": self._expected_arn(aws),
            "Description": self._description or "",
            "DefaultVersionId": "v1",
            "AttachmentCount": 0,
            "IsAttachable": True,
            **dict.fromkeys(("PolicyId", "CreateDate", "UpdateDate"), UNKNOWN),
        }
        summary = {**summary, "Tags": to_aws(self._tags.applied_to(from_aws(summary.get("Tags"))))}
        if current.summary is None:
            return Policy(summary, self._document or {})
        if self._make_default and self._differs(current.document):
            return Policy({**summary, "DefaultVersionId": current.matching_version or UNKNOWN}, self._document or {})
        return Policy(summary, current.document)

    def view(self, state: Policy) -> Result:
        if state.summary is None:
            return {}
        return {
            "path": state.summary["Path"],
            "description": state.summary.get("Description", ""),
            "policy": normalize(state.document),
            "tags": from_aws(state.summary.get("Tags")),
        }

    def report(self, state: Policy) -> Result:
        if state.summary is None:
            return {"policy": {}}
        always = {"description": "", "permissions_boundary_usage_count": 0}
        tags = from_aws(state.summary.get("Tags"))
        return {"policy": {**always, **snake_case(state.summary), "tags": tags, "document": state.document}}

    def _expected_arn(self, aws: Aws) -> str:
        return aws.identity.iam_arn(f"policy{self._path or '/'}{self._name}")

    def _locate(self, aws: Aws) -> Reply | None:
        """Try the expected ARN first. Names are unique across paths, so only a miss needs the account's own list."""
        searched = self._arn is not None
        self._arn = self._arn or self._expected_arn(aws)
        reply = aws.find("iam:GetPolicy", NO_SUCH_ENTITY, PolicyArn=self._arn)
        if reply is None and not searched and (self._present or self._path is None):
            # A create that should not be is refused by IAM. A delete that is skipped would go unnoticed.
            with aws.unless_denied() if self._present else nullcontext():
                for policy in aws.items("iam:ListPolicies", "Policies", Scope="Local", PaginationConfig=LARGEST_PAGE):
                    if policy["PolicyName"].lower() == self._name.lower():
                        self._arn = policy["Arn"]
                        reply = aws.find("iam:GetPolicy", NO_SUCH_ENTITY, PolicyArn=self._arn)
        return reply["Policy"] if reply else None

    def _differs(self, document: Document) -> bool:
        return self._document is not None and not equivalent(document, self._document)

    def _document_to_send(self) -> str:
        """Check first what IAM would refuse, since an old version may be deleted to make room for this one."""
        if not self._document or self._document.get("Version") != "2012-10-17":
            raise TaskError("policy: IAM requires Version 2012-10-17 in a managed policy.")
        if (size := quota_size(self._document)) > _LARGEST_DOCUMENT:
            raise TaskError(f"policy has {size} characters, and IAM allows {_LARGEST_DOCUMENT}. Split it in two.")
        return serialize(self._document)

    def _create(self) -> Call:
        tags = to_aws(self._tags.wanted or {})
        params = given(
            PolicyName=self._name,
            PolicyDocument=self._document_to_send(),
            Path=self._path,
            Description=self._description or None,
            Tags=tags or None,
        )
        implies = ("iam:TagPolicy",) if tags else ()
        reason = "the policy does not exist"
        return Call("iam:CreatePolicy", f"policy/{self._name}", reason, params, (CREATED_MEANWHILE,), implies)

    def _update(self, policy: Policy, summary: Reply) -> Iterator[Call]:
        require_unchanged(self.title, "path", summary["Path"], self._path)
        require_unchanged(self.title, "description", summary.get("Description", ""), self._description)
        call = functools.partial(_call, summary)
        spare = [version for version in policy.other_versions if version != policy.matching_version]
        outdated = self._differs(policy.document)

        if outdated and policy.matching_version is None:
            params = {"PolicyDocument": self._document_to_send(), "SetAsDefault": self._make_default}
            if len(spare) + 1 >= _MOST_VERSIONS:
                yield _delete_version(summary, spare.pop(0))
            yield call("CreatePolicyVersion", "the document differs", NOT_VISIBLE_YET, **params)
        elif outdated and self._make_default:
            reason = f"version {policy.matching_version} already holds this document"
            yield call("SetDefaultPolicyVersion", reason, NOT_VISIBLE_YET, VersionId=policy.matching_version)

        tag, untag = retag("Policy", call, from_aws(summary.get("Tags")), self._tags)
        yield from tag + untag
        if self._only_version:
            replaced = [summary["DefaultVersionId"]] if outdated and self._make_default else []
            yield from (_delete_version(summary, version) for version in spare + replaced)

    def _delete(self, policy: Policy, summary: Reply) -> Iterator[Call]:
        if count := summary.get("PermissionsBoundaryUsageCount"):
            raise TaskError(
                f"Policy {self._name} is the permissions boundary of {count} roles or users, and removing it would "
                "widen their access. Give them another boundary first."
            )
        for kind, names in policy.attachments.items():
            for name in names:
                reason = f"detach from {kind.lower()} {name}"
                yield _call(summary, f"Detach{kind}Policy", reason, ALREADY_GONE, **{f"{kind}Name": name})
        yield from (_delete_version(summary, version) for version in policy.other_versions)
        yield _call(summary, "DeletePolicy", "the policy is to be absent", ALREADY_GONE, STILL_IN_USE)


def _read_version(aws: Aws, arn: str, version: str) -> Document:
    reply = aws.call("iam:GetPolicyVersion", PolicyArn=arn, VersionId=version)
    return stored_policy(reply["PolicyVersion"]["Document"])


def _read_attachments(aws: Aws, arn: str) -> dict[str, list[str]]:
    pages = list(aws.pages("iam:ListEntitiesForPolicy", PolicyArn=arn, PolicyUsageFilter="PermissionsPolicy"))
    return {
        kind: [entity[f"{kind}Name"] for page in pages for entity in page.get(f"Policy{kind}s", ())]
        for kind in ("Role", "User", "Group")
    }


def _delete_version(summary: Reply, version: str) -> Call:
    reason = f"delete version {version}"
    return _call(summary, "DeletePolicyVersion", reason, ALREADY_GONE, STILL_IN_USE, VersionId=version)


def _call(summary: Reply, operation: str, reason: str, *errors: Match, **params: Any) -> Call:
    target = f"policy/{summary['PolicyName']}"
    return Call(f"iam:{operation}", target, reason, {"PolicyArn": summary["Arn"], **params}, errors)

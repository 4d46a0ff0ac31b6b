"""The writes that take a customer managed policy from what it is to what the task wants."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..._account.policies.model import Policy, new_policy, next_version_id, version_number
from ..._aws.replies import Reply
from ..._aws.shapes import given
from ..._aws.tags import ALL_TAGS, from_aws, to_aws
from ..._engine.model.kinds import Address
from ..._engine.model.plan import Blocker, Call, NoSafeOrderError, Outdated, Outgoing, OverwriteElsewhere, Plan
from ..._engine.model.view import SETTINGS, UNIQUE_ID
from ..._policy.language.canonical import equivalent
from ..._policy.language.document import Document, serialize
from ..._policy.language.statements import EMPTY_POLICY, quota_size
from ..._values.errors import Match, TaskError
from ..._values.unknown import UNKNOWN
from ..identity.calls import retag
from ..identity.rules import (
    ALREADY_GONE,
    CREATED_MEANWHILE,
    STILL_IN_USE,
    UNKNOWN_NAME_PATIENCE,
    require_deletable_at,
    require_unchanged,
)
from .spec import PolicySpec

_MOST_VERSIONS = 5
_LARGEST_DOCUMENT = 6144
# The section of the view with the documents of the versions that are not in force.
_SPARE = "_spare documents"
# Another writer has taken the last free version, or deleted the one that we meant.
_CHANGED_MEANWHILE = (Outdated("LimitExceeded", "version"), Outdated("NoSuchEntity"))


def plan_policy(policy: Policy, spec: PolicySpec, in_two_steps: bool = False) -> Plan[Policy]:
    """Plan the calls that create, update or delete a managed policy.

    With `in_two_steps`, the plan's first stage only takes access away, and its second stage grants what is new.
    """
    plan = functools.partial(Plan, later_reads=_later_reads(policy, spec))
    summary = policy.summary
    if not spec.present:
        absent = Policy(policy.arn)
        if not summary:
            return plan(absent, ())
        if not in_two_steps:
            return plan(absent, tuple(_delete(policy, summary, spec)))
        first_calls, later_calls, interim = _delete_in_two_steps(policy, summary, spec)
        return plan(absent, (*first_calls, *later_calls), passes_through=(interim,), first_stage=len(first_calls))

    if not summary:
        if spec.document is None:
            message = f"Policy {spec.name} does not exist, and creating it needs the policy option."
            return plan(_created(policy, spec), blocker=Blocker(message, UNKNOWN_NAME_PATIENCE))
        return plan(_created(policy, spec), (_create(spec, spec.document),))

    restriction = _restrict(policy, summary, spec) if in_two_steps else ()
    if not restriction:
        return plan(*_update(policy, summary, spec))
    interim, first_calls = restriction
    after, later_calls = _update(interim, interim.summary or {}, spec)
    later_calls = tuple(replace(call, precaution=_is_extra_delete(call, policy, spec)) for call in later_calls)
    return plan(after, (*first_calls, *later_calls), passes_through=(interim,), first_stage=len(first_calls))


def _later_reads(policy: Policy, spec: PolicySpec) -> tuple[str, ...]:
    """Name the reads that the task makes once the policy exists."""
    reads = ["iam:GetPolicy", "iam:GetPolicyVersion"]
    if spec.only_version or policy.other_versions is not None:
        reads.append("iam:ListPolicyVersions")
    if not spec.present:
        reads += ["iam:ListEntitiesForPolicy", "iam:ListPolicies"]
    return tuple(reads)


def _created(policy: Policy, spec: PolicySpec) -> Policy:
    """Predict the policy as CreatePolicy leaves it."""
    return new_policy(policy.arn, spec.path or "/", spec.description or "", spec.tags.wanted or {}, spec.document)


def _create(spec: PolicySpec, document: Document) -> Call:
    tags = to_aws(spec.tags.wanted or {})
    params = given(
        PolicyName=spec.name,
        PolicyDocument=_serialize_checked(document),
        Path=spec.path,
        Description=spec.description or None,
        Tags=tags or None,
    )
    return Call(
        "iam:CreatePolicy",
        f"policy/{spec.name}",
        "the policy does not exist",
        params,
        (CREATED_MEANWHILE,),
        implies=("iam:TagPolicy",) if tags else (),
        shows=(SETTINGS, UNIQUE_ID, "document", ALL_TAGS),
        # A deleted policy of this name had the same version numbers.
        forgets=("_versions", _SPARE),
        writes=Outgoing("policy", "identity", document),
    )


def _update(policy: Policy, summary: Reply, spec: PolicySpec) -> tuple[Policy, tuple[Call, ...]]:
    """Return an existing policy as the task leaves it, and the calls that make it so."""
    require_unchanged(f"policy {spec.name}", "path", summary["Path"], spec.path)
    require_unchanged(f"policy {spec.name}", "description", summary.get("Description", ""), spec.description)
    # The versions that are not in force, oldest first. This follows the calls as they are planned.
    stored = policy.other_versions or {}
    versions = {version: stored[version] for version in sorted(stored, key=version_number)}
    wanted, default = spec.document, summary["DefaultVersionId"]
    calls: list[Call] = []
    # The version that holds the wanted document, where that differs from the one in force.
    wanted_version = None

    if wanted is not None and not equivalent(policy.document, wanted):
        wanted_version = next(
            (version for version in reversed(versions) if equivalent(versions[version], wanted)), None
        )
        if wanted_version is None:
            if len(versions) + 1 >= _MOST_VERSIONS:
                oldest = next(iter(versions))
                calls.append(_make_room(summary, oldest, versions.pop(oldest)))
            add = _add_version(summary, wanted, spec.make_default, "the document differs")
            calls.append(replace(add, writes=Outgoing("policy", "identity", wanted)))
        elif spec.make_default:
            calls.append(_set_default_version(summary, wanted_version))
        wanted_version = wanted_version or UNKNOWN
        versions[wanted_version] = wanted
        if spec.make_default:
            versions[default] = policy.document or {}
            default = wanted_version
            policy = policy._replace(document=versions.pop(wanted_version))

    tags = from_aws(summary.get("Tags"))
    tag, untag = retag("Policy", functools.partial(_call, summary), tags, spec.tags)
    calls += [*tag, *untag]
    if spec.only_version:
        for version in list(versions):
            if version != wanted_version:
                calls.append(_delete_version(summary, version))
                del versions[version]
    after = policy._replace(
        summary=summary | {"DefaultVersionId": default, "Tags": to_aws(spec.tags.applied_to(tags))},
        other_versions=None if policy.other_versions is None else versions,
    )
    return after, tuple(calls)


def _restrict(policy: Policy, summary: Reply, spec: PolicySpec) -> tuple[Policy, Sequence[Call]] | None:
    """Return the policy with only what its old and its new document agree on, and the calls that make it so."""
    # Imported late, so that a converged run does not load the solver.
    from ..._policy.transition import common_part, denials_of

    documents = (policy.document or {}, spec.document or {})
    candidates = (common_part(*documents), denials_of(documents))
    document = next((one for one in candidates if quota_size(one) <= _LARGEST_DOCUMENT), None)
    if document is None:
        raise NoSafeOrderError(
            f"No safe order was found for the writes to policy {spec.name} and its holders, since the Denys of its old "
            "and its new document do not fit into one version. Change the policy in a task of its own. Nothing was "
            "changed."
        )
    document = document if document["Statement"] else EMPTY_POLICY
    only_the_document = spec._replace(document=document, only_version=False, tags=spec.tags._replace(wanted=None))
    interim, calls = _update(policy, summary, only_the_document)
    if not calls:
        return None
    *make_room, write = calls
    write = replace(
        write,
        reason="for now, allow only what the old and the new document both allow",
        leaves=((("document", ""), document),),
        writes=None,
        precaution=True,
    )
    interim_summary = (interim.summary or {}).copy()
    if interim_summary["DefaultVersionId"] == UNKNOWN:
        # Where a later number has been used and deleted, this names no version, and deleting it does nothing.
        version_ids = [summary["DefaultVersionId"], *(policy.other_versions or ())]
        interim_summary["DefaultVersionId"] = next_version_id(version_ids)
    return interim._replace(summary=interim_summary), (*make_room, write)


def _is_extra_delete(call: Call, policy: Policy, spec: PolicySpec) -> bool:
    """Tell whether a version is deleted only because the policy changes in two steps."""
    return call.action == "iam:DeletePolicyVersion" and call not in plan_policy(policy, spec).calls


def _delete(policy: Policy, summary: Reply, spec: PolicySpec) -> Iterator[Call]:
    """Yield the calls that detach the policy from its holders, delete its other versions, and delete it."""
    require_deletable_at(f"policy {spec.name}", summary["Path"], spec.path)
    if policy.boundary_uses:
        raise TaskError(
            f"Policy {spec.name} is the permissions boundary of {policy.boundary_uses} roles or users, and removing "
            "it would widen their access. Give them another boundary first."
        )
    for kind, names in (policy.attachments or {}).items():
        for name in names:
            reason = f"detach from {kind.lower()} {name}"
            detach = _call(summary, f"Detach{kind}Policy", reason, ALREADY_GONE, **{f"{kind}Name": name})
            gone = OverwriteElsewhere(
                Address(kind.lower(), name.lower()), ("managed policy", policy.arn), "attached", None
            )
            yield replace(detach, elsewhere=gone)
    for version in sorted(policy.other_versions or ()):
        yield _delete_version(summary, version)
    delete = _call(summary, "DeletePolicy", "the policy is to be absent", ALREADY_GONE, STILL_IN_USE)
    yield replace(delete, shows=(SETTINGS, UNIQUE_ID, "document"))


def _delete_in_two_steps(
    policy: Policy, summary: Reply, spec: PolicySpec
) -> tuple[Sequence[Call], Sequence[Call], Policy]:
    """Return the calls that take the policy's Allows from its holders, the rest, and the policy in between."""
    # Imported late, so that a converged run does not load the solver.
    from ..._policy.transition import denials_of

    calls = list(_delete(policy, summary, spec))
    detachments = [call for call in calls if call.action.startswith("iam:Detach")]
    denials = denials_of([policy.document or {}])
    if not denials["Statement"]:
        return detachments, calls[len(detachments) :], policy
    # Detaching would lift its Denys too, so it first gets a version with only those.
    *old_versions, delete = calls[len(detachments) :]
    restrict = _add_version(summary, denials, in_force=True, reason="for now, keep only the Denys")
    restrict = replace(restrict, leaves=((("document", ""), denials),), precaution=True)
    last_version = replace(_delete_version(summary, summary["DefaultVersionId"]), precaution=True)
    return [*old_versions, restrict], [*detachments, last_version, delete], policy._replace(document=denials)


def _serialize_checked(document: Document) -> str:
    """Serialize a document, and fail for one that IAM would refuse.

    The check cannot be left to IAM, since an old version may be deleted first to make room for this one.
    """
    if document.get("Version") != "2012-10-17":
        raise TaskError("policy: IAM requires Version 2012-10-17 in a managed policy.")
    if (size := quota_size(document)) > _LARGEST_DOCUMENT:
        raise TaskError(f"policy has {size} characters, and IAM allows {_LARGEST_DOCUMENT}. Split it in two.")
    return serialize(document)


def _add_version(summary: Reply, document: Document, in_force: bool, reason: str) -> Call:
    params = {"PolicyDocument": _serialize_checked(document), "SetAsDefault": in_force}
    add = _call(summary, "CreatePolicyVersion", reason, *_CHANGED_MEANWHILE, **params)
    if in_force:
        return replace(add, repeatable=False, shows=("document",), forgets=(_SPARE,))
    return replace(add, repeatable=False, shows=(_SPARE,))


def _set_default_version(summary: Reply, version: str) -> Call:
    reason = f"version {version} already holds this document"
    switch = _call(summary, "SetDefaultPolicyVersion", reason, *_CHANGED_MEANWHILE, VersionId=version)
    return replace(switch, shows=("document",), forgets=(_SPARE,))


def _make_room(summary: Reply, version: str, document: Document) -> Call:
    """Delete a version to free its place. IAM gives no number twice, so the undo puts back only the document."""
    restore = _add_version(summary, document, in_force=False, reason=f"put back what version {version} held")
    return replace(_delete_version(summary, version), undo=(restore,))


def _delete_version(summary: Reply, version: str) -> Call:
    reason = f"delete version {version}"
    delete = _call(summary, "DeletePolicyVersion", reason, ALREADY_GONE, STILL_IN_USE, VersionId=version)
    return replace(delete, shows=(("_versions", version),), forgets=(_SPARE,))


def _call(summary: Reply, operation: str, reason: str, *errors: Match, **params: Any) -> Call:
    target = f"policy/{summary['PolicyName']}"
    return Call(f"iam:{operation}", target, reason, {"PolicyArn": summary["Arn"], **params}, errors)

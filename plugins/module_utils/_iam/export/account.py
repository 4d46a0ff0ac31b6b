"""An account's roles, users, groups, policies and providers, in the shape that iam_roles takes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from ..._account.conventions import NO_SUCH_ENTITY, belongs_to_aws, is_aws_managed, issuer_of
from ..._account.fresh_listing import fresh_listing
from ..._account.listing import default_document
from ..._account.roles.read import Role, whole_role_from
from ..._account.users.read import UserOrGroup
from ..._aws.client import Aws
from ..._aws.replies import Reply
from ..._aws.tags import Tags, TagSpec, from_aws
from ..._engine.context import TaskAws
from ..._engine.model.mode import Mode
from ..._engine.model.resource import Result
from ..._engine.reads.freshness import is_stale, read_fresh, recently_written
from ..._kinds.iam import GROUP, OIDC_PROVIDER, USER
from ..._policy.language.statements import deleted_principal_ids, principals
from ..._values.arns import last_segment
from ..._values.errors import TaskError
from ..._values.inputs import Options, require_usable_text
from ..identity.holder import Holder
from ..identity.rules import as_path
from ..provider import OidcProvider, provider_view, read_provider
from .inventory import is_named, provider_arns, users_or_groups
from .vars_file import as_vars_file

_DEFAULTS = {"path": "/", "max_session_duration": 3600}
_FIELD_ORDER = (
    *("Version", "Id", "Statement", "Sid", "Effect"),
    *("Principal", "NotPrincipal", "Action", "NotAction", "Resource", "NotResource"),
)


def export_account(options: Options, aws: TaskAws, mode: Mode) -> Result:
    """Return the result of iam_export: the chosen entities as options of iam_roles, and as a vars file."""
    prefix = as_path(options["path_prefix"])
    patterns = options["names"]
    if patterns is not None and not (patterns and all(patterns)):
        raise TaskError("names is empty, or holds an empty pattern. Leave it out to export everything.")

    def is_chosen(name: str, path: str, is_used: bool = False) -> bool:
        is_asked_for = path.startswith(prefix) and not belongs_to_aws(path) and is_named(name, path, patterns or "*")
        return (is_used or is_asked_for) and not is_named(name, path, options["exclude"] or ())

    listing = fresh_listing(aws)
    chosen = [
        detail for _name, detail in sorted(listing.roles.items()) if is_chosen(detail["RoleName"], detail["Path"])
    ]
    roles = list(map(whole_role_from, chosen))
    users = [one for one in users_or_groups(listing, USER) if is_chosen(one.name, one.path)]
    # What the chosen ones use comes with them, so that the export can be built in an empty account.
    joined = {name.lower() for user in users for name in user.groups}
    groups = [
        one for one in users_or_groups(listing, GROUP) if is_chosen(one.name, one.path, one.name.lower() in joined)
    ]
    holders: list[Holder] = [*roles, *users, *groups]
    used = {arn for holder in holders for arn in (*holder.attached, holder.boundary)}
    used.update(arn for role in roles for arn in principals(role.trust, "Federated"))
    policies = [
        detail
        for _name, detail in sorted((listing.policies or {}).items())
        if is_chosen(detail["PolicyName"], detail["Path"], detail["Arn"] in used)
    ]
    tags = TagSpec(None, ignored=tuple(options["ignore_tags"] or ()))
    export: dict[str, list[Result]] = {
        "roles": [_role_entry(role, tags._replace(ignore_case=True)) for role in roles],
        "policies": list(filter(None, aws.together(*(partial(_policy_entry, aws, one, tags) for one in policies)))),
        "oidc_providers": [],
        "users": [_user_or_group_entry(user, tags._replace(ignore_case=True)) for user in users],
        "groups": [_user_or_group_entry(group, tags) for group in groups],
    }
    for arn in _all_provider_arns(aws):
        if is_chosen(issuer_of(arn), "/", arn in used):
            provider = _read_provider(aws, arn)
            if provider.exists:
                export["oidc_providers"].append(_provider_entry(provider, tags))
    warnings = [f"Role {name} is being created or deleted, and is left out." for name in sorted(listing.in_flux)]
    for role, detail in zip(roles, chosen, strict=True):
        warnings += _rebuild_warnings(role, detail)
    return {**export, "vars_file": as_vars_file(export), "warnings": [*warnings, *_unusable_text_warnings(export)]}


def _role_entry(role: Role, tags: TagSpec) -> Result:
    others = [name for name in role.profiles or () if name.lower() != role.name.lower()]
    return {
        **_without_defaults(
            name=role.name,
            path=role.path,
            description=role.description,
            max_session_duration=role.max_session_duration,
            assume_role_policy_document=_in_order(role.trust, sort_lists=True),
            boundary=role.boundary and _reference(role.boundary),
        ),
        **_policy_lists(role),
        **_without_defaults(
            create_instance_profile=len(others) < len(role.profiles or ()),
            instance_profiles=others,
            tags=_sorted(tags.managed(role.tags)),
        ),
    }


def _user_or_group_entry(held: UserOrGroup, tags: TagSpec) -> Result:
    """Return a user's or a group's entry. A membership stands in the user's entry."""
    return {
        **_without_defaults(name=held.name, path=held.path, boundary=held.boundary and _reference(held.boundary)),
        **({"groups": list(held.groups)} if held.kind is USER else {}),
        **_policy_lists(held),
        **_without_defaults(tags=_sorted(tags.managed(held.tags))),
    }


def _policy_lists(holder: Holder) -> Result:
    """Return an entry's managed and inline policies.

    These stay even when they are empty, or what is attached later would go unnoticed.
    """
    return {
        "managed_policies": list(map(_reference, holder.attached)),
        "inline_policies": {name: _in_order(document) for name, document in (holder.inline or {}).items()},
    }


def _policy_entry(aws: Aws, detail: Reply, tags: TagSpec) -> Result:
    """Return a policy's entry, which is empty if it has been deleted. Only GetPolicy has its description and tags."""
    reply = aws.find("iam:GetPolicy", NO_SUCH_ENTITY, PolicyArn=detail["Arn"])
    if reply is None:
        return {}
    return _without_defaults(
        name=detail["PolicyName"],
        path=detail["Path"],
        description=reply["Policy"].get("Description"),
        policy=_in_order(default_document(detail)),
        tags=_sorted(tags.managed(from_aws(reply["Policy"].get("Tags")))),
    )


def _provider_entry(provider: OidcProvider, tags: TagSpec) -> Result:
    return {
        "url": f"https://{provider.issuer}",
        "client_ids": list(provider.client_ids),
        **_without_defaults(thumbprints=list(provider.thumbprints), tags=_sorted(tags.managed(provider.tags or {}))),
    }


def _rebuild_warnings(role: Role, detail: Reply) -> Iterator[str]:
    """Yield a warning for each thing that keeps the role from being rebuilt as it is."""
    if gone := deleted_principal_ids(role.trust):
        yield (
            f"Role {role.name} trusts {', '.join(gone)}, which has been deleted. IAM will not accept that trust policy "
            "again, so take the principal out."
        )
    for profile in detail.get("InstanceProfileList", ()):
        if profile["Path"] != role.path:
            name = profile["InstanceProfileName"]
            yield f"Instance profile {name} has the path {profile['Path']}, and would be rebuilt under {role.path}."


def _unusable_text_warnings(export: Mapping[str, list[Result]]) -> Iterator[str]:
    """Yield a warning for each entry with text that iam_roles would refuse."""
    for option, entries in export.items():
        for entry in entries:
            try:
                require_usable_text(f"{entry.get('name', entry.get('url'))} in {option}", entry)
            except TaskError as error:
                yield f"iam_roles will refuse this until it is mended: {error}"


def _all_provider_arns(aws: TaskAws) -> Iterable[str]:
    """List the providers' ARNs, including those that an earlier task has written and IAM may not list yet."""
    listed = provider_arns(aws)
    recent = (aws.identity.iam_arn(f"oidc-provider/{name}") for name in recently_written(aws, OIDC_PROVIDER))
    return sorted({arn.lower(): arn for arn in (*recent, *listed)}.values())


def _read_provider(aws: TaskAws, arn: str) -> OidcProvider:
    def stale(provider: OidcProvider) -> bool:
        return is_stale(aws, OIDC_PROVIDER, OIDC_PROVIDER.address(provider.issuer), lambda: provider_view(provider))

    return read_fresh(aws, lambda: read_provider(aws, arn), stale)


def _reference(arn: str) -> str:
    """Return an AWS managed policy's ARN, or the name of the account's own policy, which holds in any account."""
    return arn if is_aws_managed(arn) else last_segment(arn)


def _without_defaults(**options: Any) -> Result:
    return {name: value for name, value in options.items() if value and value != _DEFAULTS.get(name)}


def _sorted(tags: Tags) -> Tags:
    return dict(sorted(tags.items()))


def _in_order(node: Any, sort_lists: bool = False) -> Any:
    """Return a policy with its keys in a fixed order and, with `sort_lists`, its lists of strings sorted.

    IAM shuffles a trust policy's keys and values, so two exports of one role would not match.
    """
    if isinstance(node, dict):
        keys = [*(key for key in _FIELD_ORDER if key in node), *sorted(node.keys() - _FIELD_ORDER)]
        return {key: _in_order(node[key], sort_lists) for key in keys}
    if not isinstance(node, list):
        return node
    items = [_in_order(item, sort_lists) for item in node]
    return sorted(items) if sort_lists and all(isinstance(item, str) for item in items) else items

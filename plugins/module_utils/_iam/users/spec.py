"""What a task wants of a user or a group."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from ..._account.users.view import IN_GROUP, MEMBER
from ..._engine.model.view import ANYTHING, Fact
from ..._kinds.iam import GROUP, USER
from ..._values.errors import TaskError
from ..._values.inputs import Options
from ..identity.holder import GROUP_QUOTA
from ..identity.rules import require_name
from ..identity.spec import HolderSpec, holder_fields

_LONGEST_NAMES = {USER.name: 64, GROUP.name: 128}


@dataclass(frozen=True)
class UserOrGroupSpec(HolderSpec):
    """The options of a user or a group, validated. Its partners are a user's groups, or a group's users."""

    partners: tuple[str, ...] | None
    purge_partners: bool
    # The purge_ options that the task does not give, and without which it may remove nothing.
    undecided_purges: Collection[str] = ()
    # For a user: the groups of the same task that keep only the users whom they list, in lower case.
    purging_groups: Collection[str] = ()
    # For a group: the users of the same task, in lower case. Each one's own plan makes its memberships.
    own_entries: Collection[str] = ()

    def wanted_partners(self, current: Iterable[str]) -> tuple[str, ...]:
        """Return the partners as the task leaves them. Those that stay keep IAM's spelling."""
        listed = {name.lower(): name for name in self.partners or ()} if self.present else {}
        staying = {name.lower(): name for name in current if name.lower() in listed or not self.purges(name)}
        return tuple(sorted({**listed, **staying}.values()))

    def purges(self, partner: str) -> bool:
        """Tell whether this partner goes unless the task lists it."""
        return not self.present or self.purge_partners or partner.lower() in self.purging_groups

    def manages(self, fact: Fact) -> bool:
        section, name = fact
        if section not in (IN_GROUP, MEMBER):
            return super().manages(fact)
        if name in self.own_entries or (name == ANYTHING and self.own_entries):
            return False
        return self.purges(name) or name in map(str.lower, self.partners or ())

    def managed_holdings(self) -> dict[str, list[str]]:
        partners = self._decided(self.partners, self.purge_partners)
        return {**super().managed_holdings(), GROUP.name if self.kind is USER else MEMBER: partners}


def parse_user(options: Options) -> UserOrGroupSpec:
    """Validate the options of iam_user, or of one such entry of iam_roles."""
    return _parse(holder_fields(USER, options, _LONGEST_NAMES[USER.name]), options, GROUP.name)


def parse_group(options: Options) -> UserOrGroupSpec:
    """Validate the options of iam_group, or of one such entry of iam_roles."""
    return _parse(holder_fields(GROUP, options, _LONGEST_NAMES[GROUP.name]), options, USER.name)


def with_one_owner_for_each_membership(
    users: Sequence[UserOrGroupSpec], groups: Sequence[UserOrGroupSpec]
) -> tuple[list[UserOrGroupSpec], list[UserOrGroupSpec]]:
    """Hand what a task's groups say of its users to those users, whose plans can put it in a safe order."""
    by_name = {group.name.lower(): group for group in groups}
    purging = frozenset(name for name, group in by_name.items() if group.purges(""))
    listing: dict[str, list[str]] = {}
    for group in groups:
        for member in group.wanted_partners(()):
            listing.setdefault(member.lower(), []).append(group.name)

    def with_groups_wishes(user: UserOrGroupSpec) -> UserOrGroupSpec:
        own, asked = user.wanted_partners(()), listing.get(user.name.lower(), [])
        for name in (*own, *asked):
            is_in_own, is_asked = (name.lower() in map(str.lower, names) for names in (own, asked))
            if (not is_in_own and user.purges(name)) or (not is_asked and name.lower() in purging):
                raise TaskError(f"The entries of {user.title} and of group {name} disagree on whether it is a member.")
        return replace(user, partners=(*own, *asked), purging_groups=purging)

    own_entries = frozenset(user.name.lower() for user in users)
    return list(map(with_groups_wishes, users)), [replace(group, own_entries=own_entries) for group in groups]


def require_group_quota(user: str, groups: Collection[str]) -> None:
    if len(groups) > GROUP_QUOTA:
        raise TaskError(f"User {user} would be in {len(groups)} groups, and IAM allows {GROUP_QUOTA}.")


def _parse(fields: Options, options: Options, partner_kind: str) -> UserOrGroupSpec:
    option = f"{partner_kind}s"
    partners = options[option]
    for name in partners or ():
        require_name(option, name, _LONGEST_NAMES[partner_kind])
    if partner_kind == GROUP.name and options["state"] == "present":
        require_group_quota(options["name"], set(map(str.lower, partners or ())))
    return UserOrGroupSpec(
        **fields,
        partners=None if partners is None else tuple(partners),
        purge_partners=partners is not None and options[f"purge_{option}"] is not False,
        undecided_purges=[name for name in ("purge_policies", f"purge_{option}") if options[name] is None],
    )

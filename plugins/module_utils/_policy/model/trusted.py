"""Who is no outsider."""

from __future__ import annotations

from typing import NamedTuple


class Trusted(NamedTuple):
    """Accounts and organizations, by their ids."""

    accounts: tuple[str, ...] = ()
    organizations: tuple[str, ...] = ()

    def with_account(self, account: str) -> Trusted:
        return self._replace(accounts=(account, *self.accounts))

    def shared_with(self, other: Trusted) -> Trusted:
        """Return whom both trust."""
        accounts = sorted({*self.accounts} & {*other.accounts})
        organizations = sorted({*self.organizations} & {*other.organizations})
        return Trusted(tuple(accounts), tuple(organizations))

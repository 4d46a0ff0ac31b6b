"""Mark the entries of a verdict that name outside principals, and yet let no outsider in."""

from __future__ import annotations

from ..._values.arns import account_of
from ..explain.entries import MOST_ENTRIES, entries
from ..explain.results import Access
from ..language.providers import shared_provider
from ..memo import memoized
from ..model.change import PolicyChange
from ..model.patterns import whole_account
from ..model.trusted import Trusted
from .breaches import forbidden_gains
from .settings import Guard


def with_confinement(gained: list[Access], change: PolicyChange, trusted: Trusted, own_account: str) -> list[Access]:
    """Return a change's entries, with `confined` on each that `trusted_accounts` has nothing against."""
    candidates = [entry for entry in gained if _names_others(entry, own_account)]
    if not candidates:
        return gained
    guard = Guard(trusted_accounts=trusted.accounts, trusted_organizations=trusted.organizations)

    def of_outsiders() -> list[Access] | None:
        found = forbidden_gains(guard, change, own_account)["trusted_accounts"]
        listed = entries(found.gains, change.kind)
        return None if found.undecided or len(listed) == MOST_ENTRIES else listed

    outside = memoized(change, f"outsiders {trusted} {own_account}", of_outsiders)
    if outside is None:
        return gained
    confined = [entry for entry in candidates if not any(_may_be_part(other, entry) for other in outside)]
    return [Access({**entry, "confined": True}) if entry in confined else entry for entry in gained]


def _names_others(entry: Access, own_account: str) -> bool:
    """Tell whether an entry is for anyone, or for another account. The callers of a provider always stay outsiders."""
    principals = entry["principals"]
    if any("-provider/" in name or shared_provider(name) for name in principals):
        return False
    return any(name == "*" or (whole_account(name) or account_of(name)) not in ("", own_account) for name in principals)


def _may_be_part(outside: Access, entry: Access) -> bool:
    """Tell whether some gains of outsiders may be among an entry's. One without a condition may have any."""
    tests, outside_tests = (
        {(operator, key) for operator, keys in one["condition"].items() for key in keys} for one in (entry, outside)
    )
    is_cut = "more_principals" in entry or "more_principals" in outside
    shares_principal = is_cut or not set(entry["principals"]).isdisjoint(outside["principals"])
    return shares_principal and tests <= outside_tests

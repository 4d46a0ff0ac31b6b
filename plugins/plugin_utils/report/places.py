"""Saying a thing once, however many resources, accounts and regions it holds for."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from ...module_utils._engine.output import ResourceRecord
from ...module_utils._kinds.registry import KINDS
from ...module_utils._values.text import group_titles, join_first, join_titles
from .shapes import Report

MOST_TITLES = 12
_MOST_PLACES = 6


class Place(NamedTuple):
    """Both parts are empty where there was no plan, and the region is for a global resource."""

    account: str
    region: str


class Statement(NamedTuple):
    title: str
    place: Place
    text: str


class Said(NamedTuple):
    """A text, and all that it holds for."""

    who: str
    text: str
    is_plural: bool


def place_of(record: ResourceRecord) -> Place:
    return Place(record.get("account", ""), record.get("region", ""))


class Places:
    """The accounts and regions of one run. An account goes by the inventory host that stands for it, if one does."""

    def __init__(self, report: Report) -> None:
        places = set(map(place_of, [*report["resources"], *report["undone"]]))
        self._accounts = {place.account for place in places} - {""}
        self._regions = {place.region for place in places} - {""}
        hosts: Mapping[str, Sequence[str]] = report["hosts"]
        everyone = [host for of_account in hosts.values() for host in of_account]
        self._names = {
            account: of_account[0]
            for account, of_account in hosts.items()
            if len(of_account) == 1 and everyone.count(of_account[0]) == 1
        }

    def said_once(self, statements: Iterable[Statement], most_titles: int = MOST_TITLES) -> list[Said]:
        """Merge the statements that differ only in whom they are about, and in their own account and region."""
        groups: dict[str, list[Statement]] = {}
        for statement in statements:
            groups.setdefault(self._generalized(statement), []).append(statement)
        return [self._merged(general, group, most_titles) for general, group in groups.items()]

    def _generalized(self, statement: Statement) -> str:
        text, (account, region) = statement.text, statement.place
        if account and len(self._accounts) > 1:
            text = text.replace(account, "<its account>")
        if region and len(self._regions) > 1:
            text = text.replace(region, "<its region>")
        return text

    def _merged(self, general: str, group: Sequence[Statement], most_titles: int) -> Said:
        places: dict[str, set[Place]] = {}
        for statement in group:
            places.setdefault(statement.title, set()).add(statement.place)
        by_place = group_titles((title, self._where(of_title)) for title, of_title in places.items())
        who = "; ".join(
            f"{join_titles(titles, KINDS.plurals, most_titles)}{where}" for where, titles in by_place.items()
        )
        is_literal = len({statement.text for statement in group}) == 1
        return Said(who, group[0].text if is_literal else general, is_plural=len(places) > 1)

    def _where(self, places: Collection[Place]) -> str:
        """Name places, as in " in dev, prod (eu-west-1, us-east-1)". What the whole run shares goes unsaid."""
        regions: dict[str, list[str]] = {}
        for account, region in sorted(places):
            regions.setdefault(account, []).append(region)
        parts = []
        for shared, accounts in group_titles((account, tuple(own)) for account, own in regions.items()).items():
            names = [self._names.get(account, account) for account in accounts if account]
            in_accounts = self._series(names, self._accounts, "accounts")
            in_regions = self._series(list(filter(None, shared)), self._regions, "regions")
            parts.append(f"{in_accounts} ({in_regions})" if in_accounts and in_regions else in_accounts or in_regions)
        named = " and ".join(filter(None, parts))
        return f" in {named}" if named else ""

    @staticmethod
    def _series(names: Sequence[str], all_of_them: Collection[str], noun: str) -> str:
        if len(all_of_them) < 2:
            return ""
        if len(names) == len(all_of_them) > _MOST_PLACES:
            return f"all {len(names)} {noun}"
        return join_first(names, _MOST_PLACES)

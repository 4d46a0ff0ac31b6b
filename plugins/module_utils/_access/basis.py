"""What a verdict rests on: the entries of the model that it has read, as facts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress

from .._account.principal import Principal
from .._engine.model.effect import Found, Knowledge, value_changes
from .._engine.model.findings import Basis, PathFindings, Reading, Route
from .._engine.model.kinds import Address
from .._engine.model.view import View
from .._kinds.iam import POLICY, PRINCIPAL_KINDS, ROLE
from .._policy.model.change import PolicyChange
from .callers import tested_tags
from .changes import Comparison
from .entries import STACK_RESOURCE, PolicySet
from .facts import in_part, parts_in, view_of, with_tags
from .found import AsFound
from .linked import NO_LINKS, Linked
from .model import Model, UnreadableError
from .paths.opened import is_service_role


def basis_of(
    comparison: Comparison, found: Mapping[Address, Found], paths: PathFindings, linked: Linked = NO_LINKS
) -> Basis:
    """Return the facts of all that was compared or is on a certain path, and of their groups and managed policies."""
    changes = comparison.changes
    names = {**dict(paths.passed), **dict(_principals_in(changes)), **comparison.names}
    runners = (role.address for _subject, _old, role in comparison.new_runners)
    handed_over = {*runners, *dict(paths.passed), *(names.keys() - comparison.names.keys())}

    readings: dict[Address, Reading] = {}

    def read(address: Address, name: str) -> None:
        seen = _unchanged(linked[address.account]()) if address.account else comparison
        if address not in readings and (
            reading := _reading(seen, address._replace(account=""), name, found.get(address))
        ):
            readings[address] = reading._replace(is_handed_over=address in handed_over)

    def read_parts(address: Address) -> None:
        for side in ("before", "after") if address in readings else ():
            for part, name in parts_in(getattr(readings[address], side), address.account).items():
                if part not in readings:
                    read(part, name)
                    read_parts(part)

    for address, name in names.items():
        read(address, name)
        read_parts(address)

    return Basis(
        {address: one._replace(is_judged=one.is_judged and address in names) for address, one in readings.items()},
        holders_of=tuple(sorted(one for one, was_read in comparison.looked_up.items() if was_read)),
        unread_holders_of=tuple(one for one, was_read in comparison.looked_up.items() if not was_read),
        is_complete=not any(map(_may_reach_others, changes)),
        covers_paths=paths.is_complete,
        routes=(*paths.routes, *_into_new_service_roles(comparison, readings)),
        is_of_template=comparison.is_of_templates,
    )


def _unchanged(model: Model) -> Comparison:
    return Comparison(AsFound(model, {}), model, {})


def _into_new_service_roles(comparison: Comparison, readings: Mapping[Address, Reading]) -> Iterator[Route]:
    """Whoever may pass any role can pass a new one. That is no news, also in a run that is resumed."""
    for address in (one for one in comparison.names if one.kind == ROLE.name and one in readings):
        old, new = comparison.sides(address)
        if old is None and is_service_role(new):
            yield Route(None, False, address)


def _principals_in(changes: list[PolicyChange]) -> Iterator[tuple[Address, str]]:
    """Yield the principals whose policies the changes have, such as the role that an instance is given."""
    for origin in filter(None, (change.after.principal for change in changes)):
        yield PRINCIPAL_KINDS[origin.kind].address(origin.name), origin.name


def _may_reach_others(change: PolicyChange) -> bool:
    is_of_unknown_role = change.kind == "identity" and bool(change.after.unread) and not change.after.principal
    return bool(change.caveat) or change.stands_for_others or is_of_unknown_role


def _reading(comparison: Comparison, address: Address, name: str, found: Found | None) -> Reading | None:
    """Return None for an entry that is not known, or that has no policy."""
    old = new = None
    with suppress(UnreadableError):
        old, new = comparison.before.entry(address, name), comparison.after.entry(address, name)
    known = new or old
    is_of_policies = isinstance(known, (Principal, PolicySet)) or address.kind == POLICY.name
    if known is None or not is_of_policies or address.kind == STACK_RESOURCE.name:
        return None

    is_only_declared = bool(found and found.entry and found.knowledge is Knowledge.ALL_THERE_IS)
    is_live = not (is_only_declared or address in comparison.before.stand_ins)
    reading = Reading(name, view_of(address, old), view_of(address, new), is_live=is_live, is_written=found is not None)
    if isinstance(known, Principal):
        return _of_principal(reading, old, new, comparison)._replace(found_through=comparison.found_through(address))
    if isinstance(known, PolicySet):
        return reading._replace(is_judged=True, is_unread=bool(known.unread), is_pinned=not (found and found.is_shared))
    return reading


def _of_principal(reading: Reading, old: Principal | None, new: Principal | None, comparison: Comparison) -> Reading:
    retagged = value_changes(old.tags if old else {}, new.tags if new else {})
    views: list[View] = []
    unread: list[str] = []
    sides: tuple[tuple[Model, Principal | None, View], ...] = (
        (comparison.before, old, reading.before),
        (comparison.after, new, reading.after),
    )
    for model, principal, view in sides:
        policies = model.policies_of(principal)
        unread += policies.unread
        tagged = with_tags(view, principal.tags if principal else {}, tested_tags(policies), retagged)
        views.append(tagged if reading.is_live else in_part(tagged))
    return reading._replace(
        before=views[0], after=views[1], is_judged=True, is_unread=bool(unread) or not reading.is_live
    )

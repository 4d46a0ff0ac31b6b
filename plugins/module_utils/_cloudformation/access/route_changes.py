"""Compare the routes of two templates. One without authorization is a grant to anyone."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..._access.entries import Grant, PolicySet
from ..._policy.model.names import THE_POLICY
from ..._values.unknown import has_anonymous_unknown
from .policy_documents import policy_documents
from .rendered import Deployment
from .resource_types import ROUTE_PROPERTIES
from .routes import Api, Route, Routes

_MOST_IN_A_STATEMENT = 20


class RouteChanges:
    def __init__(self, before: Deployment, after: Deployment) -> None:
        self._before, self._after = before, after
        self._old, self._new = Routes(before), Routes(after)
        self._old_routes = {route[:2]: route for route in self._old.listed}

    def policies(self) -> Iterator[tuple[Api, PolicySet, PolicySet]]:
        """Yield each API with its open routes before and after, as policies."""
        owner = self._after.reference("AWS::AccountId")
        old_open, new_open = (
            [route for route in side.listed if route.authorization is None] for side in (self._old, self._new)
        )
        new_open += self._left_to(new_open)
        for api in dict.fromkeys(route.api for route in (*new_open, *old_open)):
            old, new = (_as_policy(api, routes, owner) for routes in (old_open, new_open))
            if old != new or has_anonymous_unknown(new):
                yield api, old, new

    def grants(self) -> Iterator[tuple[str, Grant | None]]:
        """Yield each resource whose routes may let more callers in, in a way that no policy can say.

        One that could not be read, and goes, is given with None.
        """
        doubts: dict[str, list[str]] = {}
        for name, reason in self._new.unread.items():
            definition = _definition(self._after, name)
            if definition != _definition(self._before, name) or has_anonymous_unknown(definition):
                doubts[name] = [f"the routes of {name} ({self._after.type_of(name)}) cannot be read, since {reason}"]
        with_policy = set(filter(self._may_have_policy, {route.api for route in self._new.listed}))
        for route in self._new.listed:
            if _may_accept_more(route, self._old_routes.get(route[:2]), route.api in with_policy):
                doubts.setdefault(route.source, []).append(f"{route.key} may check its callers in another way")
            elif route.source in self._old.unread and route.authorization and not route.takes_iam:
                doubts.setdefault(route.source, []).append(f"it is not known how {route.key} checked its callers")
        yield from ((name, Grant(tuple(reasons))) for name, reasons in doubts.items())
        yield from ((name, None) for name in self._old.unread if name not in self._after.resources)

    def _may_have_policy(self, api: Api) -> bool:
        """Tell whether an API may have a policy of its own, by which IAM lets in the callers of other accounts."""
        if api.name not in self._after.resources:
            return True
        return any(policy_documents(self._after.type_of(api.name), self._after.properties_or_unknown(api.name)))

    def _left_to(self, open_routes: Sequence[Route]) -> list[Route]:
        """Return the routes with authorization that go, and whose requests an open one then takes."""
        kept = {route[:2] for route in self._new.listed}
        gone = (route for route in self._old.listed if route.authorization and route[:2] not in kept)
        return [route for route in gone if any(_catches(other, route) for other in open_routes)]


def _as_policy(api: Api, routes: Sequence[Route], owner: str) -> PolicySet:
    keys = sorted({route.key for route in routes if route.api == api})
    # A verdict names only so many resources of one statement.
    parts = (keys[start : start + _MOST_IN_A_STATEMENT] for start in range(0, len(keys), _MOST_IN_A_STATEMENT))
    statements = [{"Effect": "Allow", "Principal": "*", "Action": api.action, "Resource": part} for part in parts]
    return PolicySet({THE_POLICY: {"Statement": statements}} if keys else {}, owner=owner)


def _definition(deployment: Deployment, name: str) -> Any:
    """Return all that a resource's routes follow from."""
    if name not in deployment.resources:
        return None
    properties = deployment.properties(name)
    deciding = [properties.get(key) for key in ROUTE_PROPERTIES.get(deployment.type_of(name), ())]
    return [deployment.unresolved_definition(name), *deciding]


def _may_accept_more(new: Route, old: Route | None, may_have_policy: bool) -> bool:
    """Tell whether a route that stays loses its API key, or checks its callers in another way."""
    if old is None or (new.takes_iam and not may_have_policy):
        return False
    if old.needs_key and not new.needs_key and bool(old.authorization) == bool(new.authorization):
        return True
    is_other = old.authorization != new.authorization or has_anonymous_unknown(new.authorization)
    return bool(old.authorization and new.authorization and is_other)


def _catches(catcher: Route, route: Route) -> bool:
    """Tell whether one route matches the requests of another, as ANY /{proxy+} does those of GET /admin."""
    if catcher.api != route.api:
        return False
    (wide_method, _space, wide_path), (method, _space, path) = catcher.key.partition(" "), route.key.partition(" ")
    segments = (
        ".+" if segment.endswith("+}") else "[^/]+" if segment.startswith("{") else re.escape(segment)
        for segment in wide_path.split("/")
    )
    shares_method = "ANY" in (method, wide_method) or method == wide_method
    return catcher.key == "$default" or (shares_method and re.fullmatch("/".join(segments), path) is not None)

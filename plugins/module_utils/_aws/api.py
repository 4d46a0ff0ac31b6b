"""What a resource sees of AWS: calls by their IAM action names, each noted as a required permission."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .._clock import Clock
from .._errors import AwsError, Match
from .connection import Connection, Identity, Reply
from .login import connect
from .settings import Settings

# Check mode's stand-in for a value that only a real run can produce. It is valid as a name and as a tag.
UNKNOWN = "known-after-apply"

LARGEST_PAGE = {"PageSize": 1000}


class Aws:
    def __init__(self, settings: Settings, clock: Clock, say: Callable[[str], None], propagation_timeout: int) -> None:
        # Connecting is put off until the first call, so that bad options fail without touching the network.
        self._connection = functools.cache(lambda: connect(settings, clock, say))
        self.clock = clock
        self.say = say
        self.propagation_timeout = propagation_timeout
        self.subject = "this account"
        self.permissions: set[str] = set()

    def about(self, subject: str) -> Aws:
        """Return a view on the same connection, with its own permissions and its own subject for messages."""
        view = copy.copy(self)
        view.subject, view.permissions = subject, set()
        return view

    @property
    def connection(self) -> Connection:
        return self._connection()

    @property
    def identity(self) -> Identity:
        """Costs one call for each connection, and needs no permission."""
        return self.connection.identity

    def call(self, action: str, **params: Any) -> Reply:
        self.permissions.add(action)
        return self.connection.call(action, params, self.subject)

    def find(self, action: str, absent: Match, **params: Any) -> Reply | None:
        """Return None where AWS says `absent`. Any other error, a denial above all, is raised."""
        if any(value in (UNKNOWN, [UNKNOWN]) for value in params.values()):
            self.permissions.add(action)
            return None
        try:
            return self.call(action, **params)
        except AwsError as error:
            if absent.matches(error):
                return None
            raise

    def pages(self, action: str, **params: Any) -> Iterator[Reply]:
        self.permissions.add(action)
        return self.connection.pages(action, params, self.subject)

    def items(self, action: str, key: str, **params: Any) -> list[Any]:
        return [item for page in self.pages(action, **params) for item in page.get(key, ())]

    @contextmanager
    def unless_denied(self) -> Iterator[None]:
        """Leave the block quietly on a denial, for calls that the run can do without."""
        try:
            yield
        except AwsError as error:
            if not error.denied:
                raise
            self.permissions.discard(error.action)

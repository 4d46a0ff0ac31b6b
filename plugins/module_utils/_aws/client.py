"""A read-only client of AWS. Calls go by their IAM action names, and each is noted as a required permission."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from .._values.clock import Clock
from .._values.errors import AwsError, Match
from .._values.parallel import Lanes, Once
from .._values.unknown import has_unknown
from .connection import Connection, Identity
from .login import connect
from .replies import Reply
from .settings import Settings
from .transient import is_read

LARGEST_PAGE = {"PageSize": 1000}
# Among the parameters of a needed permission, the region of a call that is not made in the task's own.
REGION = "InRegion"

# The calls that IAM authorises under another name.
_IAM_NAMES = {
    "s3:HeadObject": "s3:GetObject",
    "s3:HeadBucket": "s3:ListBucket",
    "s3:GetBucketEncryption": "s3:GetEncryptionConfiguration",
}


_Client = TypeVar("_Client", bound="Aws")
_Item = TypeVar("_Item")
_Value = TypeVar("_Value")


class Aws:
    """A client with one set of credentials. `say` shows a line of progress to the user."""

    def __init__(self, settings: Settings, clock: Clock, say: Callable[[str], None]) -> None:
        self._settings = settings
        # Connecting is put off until the first call, so that bad options fail without touching the network.
        self._log_in = partial(connect, clock=clock, say=say)
        self._connections: Once[Connection] = Once()
        self._region = settings.region
        self.allowed_accounts = settings.allowed_accounts
        self._place: dict[str, str] = {}
        self.clock = clock
        self.say = say
        self.lanes = Lanes()
        # What error messages say that a call was about, such as "role web".
        self.subject = "this account"
        # For each action, the parameters that it was or will be used with.
        self.permissions: dict[str, list[Mapping[str, Any]]] = {}

    def about(self: _Client, subject: str) -> _Client:
        """Return a client on the same connection, whose messages name another subject."""
        client = copy.copy(self)
        client.subject = subject
        return client

    def with_own_permissions(self: _Client) -> _Client:
        """Return a client on the same connection, whose calls do not count among this one's permissions."""
        client = copy.copy(self)
        client.permissions = {}
        return client

    def in_region(self: _Client, region: str) -> _Client:
        """Return a client with the same credentials in another region."""
        client = copy.copy(self)
        client._region = region
        client._place = {REGION: region}
        return client

    def assuming(self: _Client, role_arn: str) -> _Client:
        """Return a client that has assumed a role from this one's identity, and has permissions of its own."""
        client = self.with_own_permissions()
        client._settings, client._connections = self._settings.assuming(role_arn), Once()
        return client

    def connect(self) -> Connection:
        """Log in for this client's region, unless that is done."""
        return self._connections.get(self._region, lambda: self._log_in(self._settings.in_region(self._region)))

    @property
    def connection(self) -> Connection:
        """The connection for this client's region, which is made on first use."""
        return self.connect()

    @property
    def identity(self) -> Identity:
        """Who the caller is. Asking costs one call for each connection, and needs no permission."""
        return self.connection.identity

    def need(self, action: str, params: Mapping[str, Any]) -> None:
        """Note that the task needs a permission, whether or not it makes the call in this run."""
        self.permissions.setdefault(_IAM_NAMES.get(action, action), []).append(
            {**params, **self._place} if self._place else params
        )

    def drop_permission(self, action: str) -> None:
        """Note that the task can do without a permission."""
        self.permissions.pop(_IAM_NAMES.get(action, action), None)

    def call(self, action: str, **params: Any) -> Reply:
        """Send a read, and return AWS's reply."""
        if not is_read(action):
            raise PermissionError(f"{action} is a write, which only the executor sends")
        self.need(action, params)
        return self.connection.call(action, params, self.subject)

    def find(self, action: str, absent: Match, **params: Any) -> Reply | None:
        """Send a read, and return None if AWS answers with the error `absent`. A denial is raised like any error."""
        return self._unless_absent(action, params, absent, lambda: self.call(action, **params))

    def pages(self, action: str, **params: Any) -> Iterator[Reply]:
        """Send a paginated read, and yield each page."""
        self.need(action, params)
        return self.connection.pages(action, params, self.subject)

    def items(self, action: str, key: str, **params: Any) -> list[Any]:
        """Send a paginated read, and return the items that its pages list under `key`."""
        return [item for page in self.pages(action, **params) for item in page[key]]

    def find_items(self, action: str, key: str, absent: Match, **params: Any) -> list[Any] | None:
        """Return what `items` does, or None if AWS answers with the error `absent`."""
        return self._unless_absent(action, params, absent, lambda: self.items(action, key, **params))

    def together(self, *reads: Callable[[], Any]) -> list[Any]:
        """Make reads that do not depend on each other at the same time, and return their results in order."""
        if len(reads) > 1:
            # Otherwise each thread would try to log in, and wait out a failure to do so.
            self.connect()
        return self.lanes.together(reads)

    def for_each(self, read: Callable[[_Item], _Value], items: Iterable[_Item]) -> dict[_Item, _Value]:
        """Make a read for each item at the same time, and return the results by item."""
        listed = list(items)
        return dict(zip(listed, self.together(*(partial(read, item) for item in listed)), strict=True))

    @contextmanager
    def unless_denied(self) -> Iterator[None]:
        """Leave the block quietly on a denial, for calls that the run can do without."""
        try:
            yield
        except AwsError as error:
            if not error.denied:
                raise
            self.drop_permission(error.action)

    def _unless_absent(
        self, action: str, params: Mapping[str, Any], absent: Match, read: Callable[[], _Value]
    ) -> _Value | None:
        # What a check has only predicted does not exist in AWS.
        if has_unknown(params):
            self.need(action, params)
            return None
        try:
            return read()
        except AwsError as error:
            if absent.matches(error):
                return None
            raise

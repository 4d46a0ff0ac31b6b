"""IAM's writes to a user or a group itself, each with what its errors mean and where its effect shows."""

from __future__ import annotations

from dataclasses import replace

from ..._account.conventions import NOT_VISIBLE_YET
from ..._account.users.credentials import Credential
from ..._account.users.read import UserOrGroup
from ..._account.users.view import CREDENTIAL
from ..._aws.shapes import given
from ..._aws.tags import ALL_TAGS, to_aws
from ..._engine.model.plan import Call, Lagging
from ..._engine.model.view import SETTINGS, UNIQUE_ID
from ..identity.calls import missing_policy, on_holder, showing
from ..identity.rules import ALREADY_GONE, CREATED_MEANWHILE, STILL_IN_USE

# IAM says so for a while after a user of that name was deleted, or after a password was set.
_NOT_MODIFIABLE_YET = Lagging("EntityTemporarilyUnmodifiable")
_ITSELF = (SETTINGS, ALL_TAGS, UNIQUE_ID)


def create(held: UserOrGroup) -> Call:
    """Create a user with its boundary and tags, or a group."""
    params = given(Path=held.path, PermissionsBoundary=held.boundary or None, Tags=to_aws(held.tags) or None)
    errors = (CREATED_MEANWHILE, _NOT_MODIFIABLE_YET, missing_policy(held.boundary))
    call = on_holder(held, "Create{}", f"the {held.kind.name} does not exist", *errors, **params)
    return replace(call, implies=("iam:TagUser",) if held.tags else (), shows=_ITSELF)


def move(held: UserOrGroup) -> Call:
    """Set the path to that of `held`."""
    call = on_holder(held, "Update{}", f"set path {held.path}", NOT_VISIBLE_YET, _NOT_MODIFIABLE_YET, NewPath=held.path)
    return showing(call, (SETTINGS, "path"))


def delete(held: UserOrGroup) -> Call:
    """Delete a user or a group that has nothing left."""
    reason = f"the {held.kind.name} is to be absent"
    return showing(on_holder(held, "Delete{}", reason, ALREADY_GONE, STILL_IN_USE), *_ITSELF)


def remove_credential(user: UserOrGroup, credential: Credential) -> Call:
    params = {credential.type.id_field: credential.id} if credential.id else {}
    errors = (ALREADY_GONE, _NOT_MODIFIABLE_YET)
    call = on_holder(user, credential.type.removal, f"remove {credential}", *errors, **params)
    return showing(call, (CREDENTIAL, str(credential)))

"""A user's credentials. IAM deletes no user that still has one."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from ..._aws.client import Aws
from ..conventions import NO_SUCH_ENTITY


class CredentialType(NamedTuple):
    noun: str
    # The operation that lists those of a user, and the key of its list.
    listing: str
    key: str
    # The field that names one, in the listing and in the operation that removes it.
    id_field: str
    removal: str


PASSWORD = CredentialType("console password", "GetLoginProfile", "LoginProfile", "", "DeleteLoginProfile")
_SERVICE_CREDENTIAL = CredentialType(
    "service credential",
    "ListServiceSpecificCredentials",
    "ServiceSpecificCredentials",
    "ServiceSpecificCredentialId",
    "DeleteServiceSpecificCredential",
)
# The second factor goes last, so that no password is ever without it.
CREDENTIAL_TYPES = (
    PASSWORD,
    CredentialType("access key", "ListAccessKeys", "AccessKeyMetadata", "AccessKeyId", "DeleteAccessKey"),
    _SERVICE_CREDENTIAL,
    CredentialType("SSH key", "ListSSHPublicKeys", "SSHPublicKeys", "SSHPublicKeyId", "DeleteSSHPublicKey"),
    CredentialType(
        "signing certificate", "ListSigningCertificates", "Certificates", "CertificateId", "DeleteSigningCertificate"
    ),
    CredentialType("MFA device", "ListMFADevices", "MFADevices", "SerialNumber", "DeactivateMFADevice"),
)


class Credential(NamedTuple):
    type: CredentialType
    # Empty for the password. No id is a secret.
    id: str = ""

    def __str__(self) -> str:
        return f"{self.type.noun} {self.id}".strip()


def read_credentials(aws: Aws, user: str) -> tuple[Credential, ...]:
    """List all credentials of a user that exists, in the order in which they are to be removed."""
    by_type = aws.for_each(partial(_read_ids, aws, user), CREDENTIAL_TYPES)
    return tuple(Credential(kind, one) for kind, ids in by_type.items() for one in sorted(ids))


def _read_ids(aws: Aws, user: str, kind: CredentialType) -> list[str]:
    action = f"iam:{kind.listing}"
    if kind is PASSWORD:
        return [""] if aws.find(action, NO_SUCH_ENTITY, UserName=user) else []
    # botocore has no paginator for these, of which a user has at most two for each service.
    if kind is _SERVICE_CREDENTIAL:
        listed = aws.call(action, UserName=user).get(kind.key, ())
    else:
        listed = aws.items(action, kind.key, UserName=user)
    return [item[kind.id_field] for item in listed]

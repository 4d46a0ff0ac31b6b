"""Taking ARNs apart."""

from __future__ import annotations

from typing import NamedTuple


class Arn(NamedTuple):
    """The fields of `arn:partition:service:region:account:resource`."""

    partition: str = ""
    service: str = ""
    region: str = ""
    account: str = ""
    resource: str = ""


def parse_arn(text: str) -> Arn:
    """Return the fields of an ARN. They are all empty for any other text, such as a name or an unknown value."""
    prefix, *fields = text.split(":", 5)
    if prefix != "arn" or len(fields) != len(Arn._fields):
        return Arn()
    return Arn(*fields)


def account_of(arn: str) -> str:
    """Return the account in an ARN, or "" if the text is no ARN."""
    return parse_arn(arn).account


def last_segment(arn: str) -> str:
    """Return what follows the last slash, which for an IAM entity is its name without its path."""
    return arn.rpartition("/")[2]


def service_principals(service: str, partition: str) -> tuple[str, ...]:
    """Return the names that a service has as a principal. In China there are two."""
    name = f"{service}.amazonaws.com"
    return (name, f"{name}.cn") if partition == "aws-cn" else (name,)

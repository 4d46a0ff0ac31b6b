"""Describing the caller."""

from __future__ import annotations

from ._aws.api import Aws
from ._converge.resource import Mode, Result
from ._inputs import Options


def describe_caller(options: Options, aws: Aws, mode: Mode) -> Result:
    return {**aws.identity._asdict(), "partition": aws.identity.partition}

"""A holder that a task names by its name or by its ARN."""

from __future__ import annotations

import re
from functools import cached_property
from typing import ClassVar

from .._aws.client import Aws
from .._kinds.resource_policies import HOLDER
from .._values.arns import parse_arn
from .._values.inputs import Options, require_format
from .._values.unknown import UNKNOWN_PATTERN
from .resource import ResourcePolicy


class NamedPolicy(ResourcePolicy):
    """The policy of such a holder. An ARN gives its region and its account, which are otherwise the task's."""

    # A pattern for the service's names.
    name_pattern: ClassVar[str]
    # What stands before the name in the resource part of an ARN, such as "repository/".
    arn_prefix: ClassVar[str] = ""

    def __init__(self, options: Options) -> None:
        self._arn_service = self.read_action.partition(":")[0]
        given = options[self.id_option]
        arn_start = rf"arn:[\w-]+:{self._arn_service}:[a-z0-9-]*:(\d{{12}})?:{re.escape(self.arn_prefix)}"
        pattern = rf"({arn_start})?({self.name_pattern})|{UNKNOWN_PATTERN}"
        require_format(self.id_option, given, pattern, f"give the {self.kind.name}'s name or its ARN")
        super().__init__(options)
        self.locate_by_arn(given)
        self.named_by = {HOLDER: given if parse_arn(given).service else self.arn_prefix + given}

    @cached_property
    def title(self) -> str:
        return self.kind.title(self.holder_name(self.name))

    def holder_name(self, holder: str) -> str:
        return parse_arn(holder).resource.removeprefix(self.arn_prefix) if holder.startswith("arn:") else holder

    def full_arn(self, aws: Aws) -> str:
        """Return the holder's ARN. For a name, that takes asking who the caller is."""
        if self.name.startswith("arn:"):
            return self.name
        place = f"{aws.connection.region}:{aws.identity.account}"
        return f"arn:{aws.identity.partition}:{self._arn_service}:{place}:{self.arn_prefix}{self.name}"

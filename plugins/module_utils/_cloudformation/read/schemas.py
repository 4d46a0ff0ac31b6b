"""Reading the schemas of resource types from CloudFormation's registry."""

from __future__ import annotations

import re

from ..._engine.context import TaskAws
from ..._engine.journal.lines import Mark
from ..._values.errors import AwsError
from ..changes.schema import TypeSchema

_ACTION = "cloudformation:DescribeType"
_TOPIC = "schemas"
_TYPE_NAME = re.compile(r"[A-Za-z0-9]{2,64}(::[A-Za-z0-9]{2,64}){2}")
_NOT_REGISTERED = TypeSchema(unread_reason="CloudFormation's registry has no such type")


class SchemaReader:
    """Looks schemas up for one task. The call is soon throttled, so a run asks once for each of AWS's types."""

    def __init__(self, aws: TaskAws) -> None:
        self._aws = aws
        # Set after an error that any other type would meet too.
        self._failure: TypeSchema | None = None

    def __call__(self, resource_type: str) -> TypeSchema:
        aws = self._aws
        if not _TYPE_NAME.fullmatch(resource_type):
            return _NOT_REGISTERED
        if self._failure:
            return self._failure
        key = f"{aws.connection.region} {resource_type}"
        if known := aws.task.journal.marks(_TOPIC, key):
            aws.need(_ACTION, {})
            return TypeSchema(*known[0])

        schema = self._describe(resource_type)
        # Any other type is registered in each account by itself.
        if resource_type.startswith("AWS::") and not schema.unread_reason:
            aws.task.journal.mark(Mark(_TOPIC, key, list(schema)))
        return schema

    def _describe(self, resource_type: str) -> TypeSchema:
        try:
            return TypeSchema.parse(self._aws.call(_ACTION, Type="RESOURCE", TypeName=resource_type)["Schema"])
        except ValueError:
            return TypeSchema(unread_reason="its schema is not JSON")
        except AwsError as error:
            if error.code == "TypeNotFoundException":
                return _NOT_REGISTERED
            if error.denied:
                # It stays a required permission, so that the real run of this review can check.
                self._failure = TypeSchema(unread_reason=f"this caller may not call {_ACTION}")
            else:
                self._failure = TypeSchema(unread_reason=f"{_ACTION} failed ({error.code})")
            return self._failure

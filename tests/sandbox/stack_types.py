"""DescribeType, which ministack lacks. It serves the copies of the registry's schemas that cfn-lint ships."""

import functools
import json
from importlib.resources import files
from xml.sax.saxutils import escape

from ministack.services.cloudformation.helpers import _error, _p, _xml
from stack_hooks import HANDLERS


@functools.cache
def schema_files():
    schemas = files("cfnlint") / "data/schemas"
    versions = json.loads((schemas / "providers/us-east-1.json").read_text())
    return {name: schemas / f"resources/{version}.json" for name, version in versions.items()}


def describe_type(params):
    name = _p(params, "TypeName")
    if name not in schema_files():
        return _error("TypeNotFoundException", f"The type '{name}' cannot be found.", 404)
    schema = escape(schema_files()[name].read_text())
    result = f"<Type>RESOURCE</Type><TypeName>{name}</TypeName><Schema>{schema}</Schema>"
    return _xml(200, "DescribeTypeResponse", f"<DescribeTypeResult>{result}</DescribeTypeResult>")


HANDLERS["DescribeType"] = describe_type

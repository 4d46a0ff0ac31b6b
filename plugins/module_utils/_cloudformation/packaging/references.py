"""Find the places where a template names a local file or directory instead of an object in S3."""

from __future__ import annotations

import enum
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..._values.trees import walk
from ..._values.unknown import has_unknown
from ..template.resolve import FOR_EACH, Resolved, as_mapping
from ..template.transforms import INCLUDE

# A URL, or text with a dynamic reference.
_NOT_A_PATH = re.compile(r"[a-zA-Z][\w+.-]*://|.*\{\{resolve:")
_S3_URI = re.compile(r"s3://(?P<bucket>[^/]+)/(?P<key>[^?]+)(?:\?versionId=(?P<version>.+))?")


class Content(enum.Enum):
    """What a property refers to, which decides how a local path is packaged."""

    # A template, whose own local paths are packaged too.
    TEMPLATE = enum.auto()
    # A file, which is uploaded as it is.
    FILE = enum.auto()
    # A directory, which is zipped, or a file, which is uploaded as it is.
    BUNDLE = enum.auto()
    # A directory or a file. Both are zipped, unless the file is a zip file already.
    CODE = enum.auto()


@dataclass(frozen=True)
class Form:
    """What a property refers to, and how it takes the location in S3."""

    content: Content
    # If the property takes a mapping and not a URI: its keys for the bucket, the object's key and the version.
    fields: tuple[str, ...] = ()
    is_nested_stack: bool = False


_NESTED_TEMPLATE = Form(Content.TEMPLATE, is_nested_stack=True)
_FILE = Form(Content.FILE)
_SAM_CODE = Form(Content.CODE)
_DEFINITION = Form(Content.FILE, ("Bucket", "Key", "Version"))
_LAMBDA_CODE = Form(Content.CODE, ("S3Bucket", "S3Key", "S3ObjectVersion"))
_RESOLVER = dict.fromkeys(
    ("RequestMappingTemplateS3Location", "ResponseMappingTemplateS3Location", "CodeS3Location"), _FILE
)
# By resource type, the dotted paths of the properties that can hold a local path. A star is any key.
_PROPERTIES = {
    "AWS::ApiGateway::RestApi": {"BodyS3Location": _DEFINITION},
    "AWS::ApiGatewayV2::Api": {"BodyS3Location": _DEFINITION},
    "AWS::AppSync::FunctionConfiguration": _RESOLVER,
    "AWS::AppSync::GraphQLSchema": {"DefinitionS3Location": _FILE},
    "AWS::AppSync::Resolver": _RESOLVER,
    "AWS::CloudFormation::Stack": {"TemplateURL": _NESTED_TEMPLATE},
    "AWS::CloudFormation::StackSet": {"TemplateURL": Form(Content.TEMPLATE)},
    "AWS::CodeCommit::Repository": {"Code.S3": Form(Content.BUNDLE, ("Bucket", "Key", "ObjectVersion"))},
    "AWS::ElasticBeanstalk::ApplicationVersion": {"SourceBundle": Form(Content.BUNDLE, ("S3Bucket", "S3Key"))},
    "AWS::Glue::Job": {"Command.ScriptLocation": _FILE},
    "AWS::Lambda::Function": {"Code": _LAMBDA_CODE},
    "AWS::Lambda::LayerVersion": {"Content": _LAMBDA_CODE},
    "AWS::Serverless::Api": {"DefinitionUri": _FILE},
    "AWS::Serverless::Application": {"Location": _NESTED_TEMPLATE},
    "AWS::Serverless::Function": {"CodeUri": _SAM_CODE},
    "AWS::Serverless::GraphQLApi": {"SchemaUri": _FILE, "Functions.*.CodeUri": _FILE, "Resolvers.*.*.CodeUri": _FILE},
    "AWS::Serverless::HttpApi": {"DefinitionUri": _FILE},
    "AWS::Serverless::LayerVersion": {"ContentUri": _SAM_CODE},
    "AWS::Serverless::StateMachine": {"DefinitionUri": _FILE},
    "AWS::StepFunctions::StateMachine": {"DefinitionS3Location": _DEFINITION},
}
_OUTSIDE_RESOURCES = {
    "Globals.Function.CodeUri": _SAM_CODE,
    "Metadata.AWS::ServerlessRepo::Application.LicenseUrl": _FILE,
    "Metadata.AWS::ServerlessRepo::Application.ReadmeUrl": _FILE,
}


@dataclass(frozen=True)
class LocalPath:
    """A place in a template that takes the location of an object in S3."""

    # Where it is, for messages, such as Function.Code.
    place: str
    # Its value is `parent[key]`, inside the template's tree.
    parent: Any
    key: str | int
    form: Form

    @property
    def value(self) -> Any:
        return self.parent[self.key]

    @property
    def text(self) -> str:
        """The value, if it is a string."""
        return self.value if isinstance(self.value, str) else ""

    @property
    def is_local_path(self) -> bool:
        return is_local_path(self.value)

    @property
    def s3_object(self) -> tuple[str, ...]:
        """The bucket, the key and any version of an s3:// URI that has to become a mapping. Otherwise it is empty."""
        uri = _S3_URI.fullmatch(self.text)
        if not uri or not self.form.fields:
            return ()
        return tuple(part for part in uri.groups() if part)

    def replace(self, location: object) -> None:
        """Put `location` in the value's place, in the tree in which it was found."""
        self.parent[self.key] = location


def is_local_path(value: Any) -> bool:
    """Tell whether the value of a place that takes a location is a path."""
    return isinstance(value, str) and not _NOT_A_PATH.match(value)


def find_references(tree: dict[str, Any]) -> list[LocalPath]:
    """Return the places whose value has to be replaced, in an order that is the same for the same tree.

    They hold a local path, or an s3:// URI where the property takes a mapping.
    """
    candidates = [*outside_resources(tree), *in_resources(tree.get("Resources")), *in_includes(tree)]
    return [found for found in candidates if found.s3_object or found.is_local_path]


def local_paths(resolved: Resolved) -> Iterator[tuple[str, str]]:
    """Yield the place and the text of each local path that a template would deploy."""
    tree = {"Resources": dict(resolved.resources), "Globals": resolved.shared.get("Globals")}
    for found in (*outside_resources(tree), *in_resources(tree["Resources"]), *in_includes(resolved.template.tree)):
        if found.text and found.is_local_path and not has_unknown(found.text):
            yield found.place, found.text


def outside_resources(tree: dict[str, Any]) -> Iterator[LocalPath]:
    """Yield the places in a template's Globals and Metadata."""
    for path, form in _OUTSIDE_RESOURCES.items():
        yield from _below(tree, path.split("."), form, "")


def in_resources(resources: Any) -> Iterator[LocalPath]:
    """Yield the places in a Resources section, or in what a loop repeats."""
    for name, body in as_mapping(resources).items():
        if name.startswith(FOR_EACH) and isinstance(body, list) and body:
            # A loop's last argument holds the resources that it repeats.
            yield from in_resources(body[-1])
        elif isinstance(body, dict) and "Properties" in body:
            for path, form in _PROPERTIES.get(str(body.get("Type")), {}).items():
                yield from _at(body, "Properties", path.split("."), form, name)


def in_includes(tree: Any) -> Iterator[LocalPath]:
    """Yield the Location of each AWS::Include."""
    for node in walk(tree):
        if isinstance(node, dict) and node.get("Name") == INCLUDE:
            parameters = as_mapping(node.get("Parameters"))
            if "Location" in parameters:
                yield from _at(parameters, "Location", [], _FILE, f"{INCLUDE}'s Location")


def _at(parent: Any, key: str | int, path: list[str], form: Form, place: str) -> Iterator[LocalPath]:
    """Yield the places that `path` leads to from `parent[key]`, in both arms of each Fn::If on the way."""
    match parent[key]:
        case {"Fn::If": [_condition, _if_true, _if_false] as arguments}:
            for arm in (1, 2):
                yield from _at(arguments, arm, path, form, place)
        case node if path:
            yield from _below(node, path, form, f"{place}.")
        case _:
            yield LocalPath(place, parent, key, form)


def _below(node: Any, path: list[str], form: Form, prefix: str) -> Iterator[LocalPath]:
    step, *rest = path
    for key in as_mapping(node):
        if step in (key, "*"):
            yield from _at(node, key, rest, form, prefix + key)

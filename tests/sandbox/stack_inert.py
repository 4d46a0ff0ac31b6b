"""A resource of a type that ministack lacks is inert: it makes nothing, and has made-up attributes.

So is a custom resource, whose code the sandbox does not run.
"""

import functools
import json
import secrets

from ministack.core.responses import get_account_id, get_region
from ministack.services.cloudformation import provisioners
from stack_hooks import instead_of
from stack_types import schema_files

CUSTOM = "AWS::CloudFormation::CustomResource"


class AnyAttribute(dict):
    """Only its code knows which attributes a custom resource has."""

    def __contains__(self, name):
        return True

    def __missing__(self, name):
        return f"made-up-{name}"


@functools.cache
def schema_of(kind):
    return json.loads(schema_files()[kind].read_text()) if kind in schema_files() else {}


def names_in(kind, section):
    return [pointer.removeprefix("/properties/").replace("/", ".") for pointer in schema_of(kind).get(section, ())]


def arn_of(kind, physical_id):
    _aws, service, noun = kind.lower().split("::")
    return f"arn:aws:{service}:{get_region()}:{get_account_id()}:{noun}/{physical_id}"


def attributes_of(kind, physical_id, properties):
    """Return a value for each attribute in the type's schema. Many types also have their properties as attributes."""
    attributes = {name: value for name, value in properties.items() if isinstance(value, str)}
    for name in names_in(kind, "readOnlyProperties"):
        value = arn_of(kind, physical_id) if name.lower().endswith("arn") else f"{physical_id}-{name}".lower()
        # Fn::Cidr reads these.
        value = "2001:db8:1234:1a00::/56" if name.startswith("Ipv6CidrBlock") else value
        is_list = schema_of(kind)["properties"].get(name, {}).get("type") == "array"
        attributes[name] = [value] if is_list else value
    return attributes


def create(kind, logical_id, properties, stack_name):
    """Its id is the name that the template gives it, or else a new one."""
    identifier = names_in(kind, "primaryIdentifier")
    given = properties.get(identifier[0]) if len(identifier) == 1 else None
    physical_id = str(given or f"{stack_name}-{logical_id}-{secrets.token_hex(6)}")
    attributes = attributes_of(kind, physical_id, properties)
    return attributes.get(identifier[0], physical_id) if len(identifier) == 1 else physical_id, attributes


def is_custom(kind):
    return kind == CUSTOM or kind.startswith("Custom::")


# ministack fails on valid definitions of these.
ONLY_IN_PART = {"AWS::CloudWatch::Alarm", "AWS::ECS::Service"}
INERT = (schema_files().keys() - provisioners._RESOURCE_HANDLERS.keys()) | ONLY_IN_PART
for _kind in (kind for kind in INERT if not kind.startswith("AWS::Serverless::")):
    provisioners._RESOURCE_HANDLERS[_kind] = {"create": functools.partial(create, _kind), "delete": lambda *_: None}


@instead_of("_provision_resource")
def each_attribute_of_the_schema_exists(original, kind, logical_id, properties, stack_name):
    if is_custom(kind):
        return f"{stack_name}-{logical_id}", AnyAttribute(ServiceToken=properties.get("ServiceToken"))
    physical_id, attributes = original(kind, logical_id, properties, stack_name)
    return physical_id, {**attributes_of(kind, physical_id, properties), **attributes}


@instead_of("_update_resource")
def only_a_create_only_property_replaces_it(
    original, kind, physical_id, old, new, stack_name, logical_id=None, held=None
):
    is_replaced = any(old.get(name) != new.get(name) for name in names_in(kind, "createOnlyProperties"))
    if is_custom(kind):
        return physical_id, held
    if kind in INERT and not is_replaced:
        return physical_id, {
            **attributes_of(kind, physical_id, new),
            **{name: held[name] for name in names_in(kind, "readOnlyProperties")},
        }
    physical_id, attributes = original(kind, physical_id, old, new, stack_name, logical_id, held)
    return physical_id, {**attributes_of(kind, physical_id, new), **attributes}


@instead_of("_delete_resource")
def no_code_runs_at_a_delete(original, kind, *arguments, **named):
    return None if is_custom(kind) else original(kind, *arguments, **named)

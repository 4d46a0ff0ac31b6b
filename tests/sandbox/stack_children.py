"""What an update does to the resources of a nested stack."""

from ministack.services import cloudformation
from stack_hooks import instead_of


@instead_of("_update_resource")
def an_unchanged_resource_keeps_its_attributes(original, kind, physical_id, old, new, stack, name=None, known=None):
    known = known or cloudformation._stacks.get(stack, {}).get("_resources", {}).get(name, {}).get("Attributes")
    return original(kind, physical_id, old, new, stack, name, known)

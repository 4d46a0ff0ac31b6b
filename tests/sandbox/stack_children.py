"""What a deployment does to the resources and exports of a nested stack."""

import copy
import re

from ministack.services import cloudformation
from ministack.services.cloudformation import engine, handlers
from stack_hooks import around, edited, instead_of, stack_of


@instead_of("_update_resource")
def an_unchanged_resource_keeps_its_attributes(original, kind, physical_id, old, new, stack, name=None, known=None):
    known = known or cloudformation._stacks.get(stack, {}).get("_resources", {}).get(name, {}).get("Attributes")
    return original(kind, physical_id, old, new, stack, name, known)


@instead_of("_cfn_nested_stack_deploy")
def a_nested_stack_exports_its_outputs(original, *args, **named):
    stack_id, attributes = original(*args, **named)
    stack = handlers._resolve_stack(stack_id)
    for name in [name for name, export in cloudformation._exports.items() if export["StackId"] == stack_id]:
        del cloudformation._exports[name]

    template, values = stack["_template"], stack["_resolved_params"]
    context = (values, engine._evaluate_conditions(template, values), template.get("Mappings", {}))
    for output in stack["Outputs"]:
        if export := template["Outputs"][output["OutputKey"]].get("Export"):
            name = engine._resolve_refs(copy.deepcopy(export["Name"]), {}, *context, stack["StackName"], stack_id)
            output["ExportName"] = name
            cloudformation._exports[name] = {"StackId": stack_id, "Name": name, "Value": output["OutputValue"]}
    return stack_id, attributes


@around("ListStacks")
def a_nested_stack_is_listed_with_its_parent(original, params):
    def with_parent(found):
        parent = stack_of({"StackName": [found[1]]}).get("ParentId")
        return found[0] + (f"<ParentId>{parent}</ParentId>" if parent else "")

    return edited(original(params), lambda text: re.sub("<StackId>(.*?)</StackId>", with_parent, text))

"""Change sets as AWS makes them: with outputs, early validation and nested stacks, and without secrets."""

import copy
import re
from xml.sax.saxutils import escape

from ministack.services import cloudformation
from ministack.services.cloudformation import engine, stacks
from ministack.services.cloudformation.helpers import _error, _p, _xml
from stack_failures import transform_failure
from stack_hooks import HANDLERS, NESTED, around, change_set_of, edited, stack_of
from stack_updates import deployed_form

_NO_CHANGES = "The submitted information didn't contain changes. Submit different information to create a change set."


def conclude(change_set, failure=""):
    status, execution = ("FAILED", "UNAVAILABLE") if failure else ("CREATE_COMPLETE", "AVAILABLE")
    change_set.update(Status=status, ExecutionStatus=execution, StatusReason=failure)


def context_of(change_set, stack):
    template, values = change_set["_template"], change_set["_resolved_params"]
    conditions = engine._evaluate_conditions(template, values)
    return values, conditions, template.get("Mappings", {}), stack["StackName"], stack["StackId"]


def entry_for(change_set, stack, name):
    listed = {
        change["ResourceChange"]["LogicalResourceId"]: change["ResourceChange"] for change in change_set["Changes"]
    }
    if name not in listed:
        known = {
            key: stack["_resources"][name][key] for key in ("LogicalResourceId", "PhysicalResourceId", "ResourceType")
        }
        listed[name] = {**known, "Action": "Modify", "Replacement": "False", "Details": []}
        change_set["Changes"].append({"ResourceChange": listed[name]})
    return listed[name]


def list_nested_stacks(change_set, stack, descend):
    """Every nested stack is listed, and so is whatever takes one's output, even as a possible replacement."""
    resources = {
        name: body for name, body in change_set["_template"]["Resources"].items() if name in stack["_resources"]
    }
    nested = [name for name, body in resources.items() if body["Type"] == NESTED]
    for name, body in resources.items():
        details = [{"Target": {"Attribute": "Properties"}, "ChangeSource": "Automatic"}] * (name in nested)
        details += [
            {
                "Target": {"Attribute": "Properties", "Name": key},
                "ChangeSource": "ResourceAttribute",
                "CausingEntity": f"{child}.{attribute}",
            }
            for key, value in body.get("Properties", {}).items()
            for child, attribute in engine._intrinsic_references(value)
            if child in nested and attribute
        ]
        if details:
            entry = entry_for(change_set, stack, name)
            entry.setdefault("Details", []).extend({**detail, "Evaluation": "Dynamic"} for detail in details)
            if entry.get("Replacement") != "True":
                entry["Replacement"] = "False" if name in nested else "Conditional"
    for name in nested if descend else ():
        properties = engine._resolve_refs(
            copy.deepcopy(resources[name]["Properties"]), stack["_resources"], *context_of(change_set, stack)
        )
        params = {
            "StackName": stack["_resources"][name]["PhysicalResourceId"],
            "ChangeSetName": f"nested-{change_set['ChangeSetId'][-36:]}",
            "TemplateURL": properties["TemplateURL"],
            "IncludeNestedStacks": "true",
        }
        for number, (key, value) in enumerate(properties.get("Parameters", {}).items(), 1):
            params.update(
                {
                    f"Parameters.member.{number}.ParameterKey": key,
                    f"Parameters.member.{number}.ParameterValue": str(value),
                }
            )
        params = {key: [value] for key, value in params.items()}
        made = HANDLERS["CreateChangeSet"](params)[0] == 200 and change_set_of(params)
        if made:
            change_set["children"][name] = made["ChangeSetId"]
        if not made or made["StatusReason"] not in ("", _NO_CHANGES):
            return f"Nested change set {name} was not successfully created: Currently in FAILED."
    return ""


def validation_errors(change_set, stack):
    owned = frozenset(resource["PhysicalResourceId"] for resource in stack["_resources"].values())
    resources = change_set["_template"]["Resources"]
    names = [name for name in resources if name not in change_set["_import_existing"]]
    return stacks._validation_errors(resources, names, *context_of(change_set, stack), owned)


@around("CreateChangeSet")
def change_sets_are_complete(original, params):
    before = stack_of(params)
    descend = _p(params, "IncludeNestedStacks") == "true"
    if descend and re.search(r"TemplateURL\W+(Fn::)?ImportValue", _p(params, "TemplateBody")):
        return _error("ValidationError", "Nested change sets cannot be created: TemplateURL must be a supported URL.")
    response = original(params)
    if response[0] != 200:
        return response
    change_set = change_set_of(params)
    if before.get("StackStatus") == "REVIEW_IN_PROGRESS":
        cloudformation._stacks[before["StackName"]] = before
        response = edited(response, lambda text: text.replace(change_set["StackId"], before["StackId"]))
        change_set["StackId"] = before["StackId"]
    stack, failure = stack_of(params), change_set["StatusReason"]
    change_set.update(children={}, errors=validation_errors(change_set, stack), _disable_validation=True)
    for parameter in change_set["Parameters"]:
        if change_set["_resolved_params"][parameter["ParameterKey"]]["NoEcho"]:
            parameter["ParameterValue"] = "****"
    if stack["_template"] and failure in ("", _NO_CHANGES):
        old, new = (deployed_form(stack, side["_template"], side["_resolved_params"]) for side in (stack, change_set))
        retagged = stacks._stack_tags_changed(stack, change_set["Tags"], change_set["_tags_given"])
        change_set["Changes"] = [
            change
            for change in change_set["Changes"]
            if retagged
            or len({str(form["Resources"].get(change["ResourceChange"]["LogicalResourceId"])) for form in (old, new)})
            > 1
            or any(
                detail.get("CausingEntity") and detail["ChangeSource"] != "ParameterReference"
                for detail in change["ResourceChange"].get("Details", ())
            )
        ]
        failure = list_nested_stacks(change_set, stack, descend)
        failure = failure or ("" if change_set["Changes"] or old != new else _NO_CHANGES)
    if change_set["errors"]:
        failure = "The following hook(s)/validation failed: [AWS::EarlyValidation::PropertyValidation]."
    conclude(change_set, transform_failure(change_set["_template"]) or failure)
    return response


@around("DescribeChangeSet")
def entries_name_their_nested_change_sets(original, params):
    children = change_set_of(params).get("children", {})

    def link(found):
        return found[0] + (f"<ChangeSetId>{children[found[1]]}</ChangeSetId>" if found[1] in children else "")

    return edited(original(params), lambda text: re.sub(r"<LogicalResourceId>(\w+)</LogicalResourceId>", link, text))


@around("DeleteChangeSet")
def nested_change_sets_go_with_their_root(original, params):
    for arn in change_set_of(params).get("children", {}).values():
        HANDLERS["DeleteChangeSet"]({"ChangeSetName": [arn]})
    return original(params)


@around("DescribeEvents")
def validation_errors_last_as_long_as_their_change_set(original, params):
    if not _p(params, "ChangeSetName"):
        return original(params)
    if not (change_set := change_set_of(params)):
        return _error("ChangeSetNotFound", f"ChangeSet [{_p(params, 'ChangeSetName')}] does not exist", 404)
    fields = ("LogicalResourceId", "ResourceType", "ValidationName", "ValidationPath", "ValidationStatusReason")
    members = "".join(
        f"<member>{''.join(f'<{tag}>{escape(text)}</{tag}>' for tag, text in zip(fields, error, strict=True))}</member>"
        for error in change_set["errors"]
    )
    return _xml(
        200,
        "DescribeEventsResponse",
        f"<DescribeEventsResult><OperationEvents>{members}</OperationEvents></DescribeEventsResult>",
    )

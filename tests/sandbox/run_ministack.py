"""Serve ministack on a loopback port, with its CloudFormation corrected where it differs from AWS."""

import re
from xml.sax.saxutils import escape

from ministack import app
from ministack.services import cloudformation, s3
from ministack.services.cloudformation import handlers, provisioners
from ministack.services.cloudformation.helpers import _error, _extract_string_members, _p

HANDLERS = handlers._ACTION_HANDLERS
used_tokens = set()


def around(*actions):
    def install(wrapper):
        for action in actions:
            HANDLERS[action] = lambda params, original=HANDLERS[action]: wrapper(original, params)

    return install


def stack_of(params):
    return handlers._resolve_stack(_p(params, "StackName")) or {}


def change_set_of(params):
    name, stack = _p(params, "ChangeSetName"), stack_of(params).get("StackId")
    known = cloudformation._change_sets.values()
    return next(
        (c for c in known if name == c["ChangeSetId"] or (c["ChangeSetName"], c["StackId"]) == (name, stack)), {}
    )


def settings_in(params):
    settings = {"role": _p(params, "RoleARN")} if "RoleARN" in params else {}
    if any(name.startswith("NotificationARNs") for name in params):
        settings["topics"] = _extract_string_members(params, "NotificationARNs")
    return settings


def without_prose(template):
    return {name: body for name, body in template.items() if name not in ("Description", "Metadata")}


def has_no_updates(stack, template, *args, original=handlers._stack_has_no_updates):
    bare = {**stack, "_template": without_prose(stack["_template"])}
    return not stack.pop("_must_update", False) and original(bare, without_prose(template), *args)


handlers._stack_has_no_updates = has_no_updates


@around("UpdateStack")
def roles_topics_and_failures_count_as_updates(original, params):
    stack = stack_of(params)
    retry = stack.get("StackStatus") in ("CREATE_FAILED", "UPDATE_FAILED") and _p(params, "DisableRollback") == "true"
    if retry:
        stack["StackStatus"] = "UPDATE_COMPLETE"
    stack["_must_update"] = retry or any(
        stack.get(key) != value for key, value in settings_in(params).items() if value or stack.get(key)
    )
    return original(params)


@around("CreateStack", "UpdateStack", "CreateChangeSet", "GetTemplateSummary")
def a_url_may_have_the_bucket_in_its_host(original, params):
    urls = [re.sub(r"//([\w-]+)\.(s3\.[^/]+)", r"//\2/\1", url) for url in params.get("TemplateURL", ())]
    return original({**params, "TemplateURL": urls} if urls else params)


def delete_only_an_empty_bucket(name, properties):
    if s3._buckets.get(name, {}).get("objects"):
        raise ValueError("The bucket you tried to delete is not empty")
    provisioners._s3_delete(name, properties)


provisioners._RESOURCE_HANDLERS["AWS::S3::Bucket"]["delete"] = delete_only_an_empty_bucket


@around("CreateStack")
def a_failed_stack_keeps_its_name(original, params):
    if stack_of(params).get("StackStatus") == "ROLLBACK_COMPLETE":
        return _error("AlreadyExistsException", f"Stack [{_p(params, 'StackName')}] already exists")
    return original(params)


@around("CreateChangeSet")
def change_sets_see_outputs_and_hide_secrets(original, params):
    before = stack_of(params)
    response = original(params)
    if response[0] == 200 and before.get("StackStatus") == "REVIEW_IN_PROGRESS":
        new = change_set_of(params)
        cloudformation._stacks[before["StackName"]] = before
        response = (*response[:2], response[2].replace(new["StackId"].encode(), before["StackId"].encode()))
        new["StackId"] = before["StackId"]
    if response[0] == 200:
        change_set = change_set_of(params)
        change_set["settings"] = settings_in(params)
        if change_set["_template"].get("Outputs") != before.get("_template", {}).get("Outputs"):
            change_set.update(Status="CREATE_COMPLETE", ExecutionStatus="AVAILABLE", StatusReason="")
        for parameter in change_set["Parameters"]:
            if change_set["_resolved_params"][parameter["ParameterKey"]]["NoEcho"]:
                parameter["ParameterValue"] = "****"
    return response


@around("CreateStack", "UpdateStack", "DeleteStack", "ExecuteChangeSet", "ContinueUpdateRollback")
def operations_run_once_and_leave_their_settings(original, params):
    token = _p(params, "ClientRequestToken")
    if token and token in used_tokens:
        return _error("TokenAlreadyExistsException", f"ClientRequestToken {token} has been used")
    change_set = change_set_of(params)
    response = original(params)
    if response[0] == 200:
        used_tokens.add(token)
        stack_of(params).update(
            change_set.get("settings") or settings_in(params), change_set=change_set.get("ChangeSetId")
        )
    return response


@around("DescribeStacks")
def descriptions_are_complete(original, params):
    status, headers, body = original(params)
    stack, text = stack_of(params), body.decode()
    extra = "".join(f"<member>{topic}</member>" for topic in stack.get("topics", ()))
    extra = f"<NotificationARNs>{extra}</NotificationARNs>"
    extra += "".join(
        f"<{tag}>{stack[key]}</{tag}>"
        for key, tag in (("role", "RoleARN"), ("change_set", "ChangeSetId"))
        if stack.get(key)
    )
    for name, value in stack.get("_resolved_params", {}).items():
        if value.get("SsmName"):
            echo = f"<ParameterValue>{value['SsmName']}</ParameterValue>"
            echo += f"<ResolvedValue>{escape(value['Value'])}</ResolvedValue>"
            text = re.sub(rf"(?<=<ParameterKey>{name}</ParameterKey>).*?</ParameterValue>", echo, text)
    return status, headers, text.replace("<StackStatus>", f"{extra}<StackStatus>").encode()


if __name__ == "__main__":
    app.main()

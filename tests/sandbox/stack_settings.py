"""The settings that AWS keeps with a stack and ministack drops: its role, topics, rollback triggers and SSM values."""

import re
from xml.sax.saxutils import escape

from ministack.services.cloudformation.helpers import _extract_string_members, _p
from stack_hooks import around, change_set_of, edited, stack_of

_ROLLBACK = "RollbackConfiguration."


def settings_in(params):
    settings = {"role": _p(params, "RoleARN")} if "RoleARN" in params else {}
    if any(name.startswith("NotificationARNs") for name in params):
        settings["topics"] = _extract_string_members(params, "NotificationARNs")
    if any(name.startswith(_ROLLBACK) for name in params):
        members = (f"{_ROLLBACK}RollbackTriggers.member.{number}" for number in range(1, 6))
        settings["alarms"] = {_p(params, f"{m}.Arn"): _p(params, f"{m}.Type") for m in members if f"{m}.Arn" in params}
        settings["minutes"] = int(_p(params, f"{_ROLLBACK}MonitoringTimeInMinutes", "0"))
    return settings


def as_xml(settings):
    topics = "".join(f"<member>{topic}</member>" for topic in settings.get("topics", ()))
    alarms = "".join(
        f"<member><Arn>{escape(arn)}</Arn><Type>{kind}</Type></member>"
        for arn, kind in settings.get("alarms", {}).items()
    )
    minutes = f"<MonitoringTimeInMinutes>{settings.get('minutes', 0)}</MonitoringTimeInMinutes>"
    return (
        f"<NotificationARNs>{topics}</NotificationARNs>"
        f"<RollbackConfiguration><RollbackTriggers>{alarms}</RollbackTriggers>{minutes}</RollbackConfiguration>"
    )


@around("UpdateStack")
def a_new_setting_is_an_update(original, params):
    stack = stack_of(params)
    stack["_must_update"] = any(
        stack.get(key) != value for key, value in settings_in(params).items() if value or stack.get(key)
    )
    return original(params)


@around("CreateChangeSet")
def a_change_set_holds_settings(original, params):
    response = original(params)
    if response[0] == 200:
        change_set_of(params)["settings"] = settings_in(params)
    return response


@around("CreateStack", "UpdateStack", "DeleteStack", "ExecuteChangeSet", "ContinueUpdateRollback")
def operations_leave_their_settings(original, params):
    change_set = change_set_of(params)
    response = original(params)
    if response[0] == 200:
        stack_of(params).update(
            change_set.get("settings") or settings_in(params), change_set=change_set.get("ChangeSetId")
        )
    return response


@around("DescribeChangeSet")
def change_sets_show_their_settings(original, params):
    extra = as_xml(change_set_of(params).get("settings", {}))
    return edited(original(params), lambda text: text.replace("<Changes>", f"{extra}<Changes>"))


@around("DescribeStacks")
def descriptions_are_complete(original, params):
    stack = stack_of(params)
    tags = {"role": "RoleARN", "change_set": "ChangeSetId"}
    extra = as_xml(stack) + "".join(f"<{tag}>{stack[key]}</{tag}>" for key, tag in tags.items() if stack.get(key))

    def complete(text):
        for name, value in stack.get("_resolved_params", {}).items():
            if value.get("SsmName"):
                echo = f"<ParameterValue>{'****' if value['NoEcho'] else value['SsmName']}</ParameterValue>"
                echo += f"<ResolvedValue>{escape(value['Value'])}</ResolvedValue>"
                text = re.sub(rf"(?<=<ParameterKey>{name}</ParameterKey>).*?</ParameterValue>", echo, text)
        return text.replace("<StackStatus>", f"{extra}<StackStatus>")

    return edited(original(params), complete)

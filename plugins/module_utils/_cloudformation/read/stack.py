"""A stack as CloudFormation holds it, and the reads that fetch it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from ..._aws.client import Aws
from ..._aws.replies import Reply, only_item
from ..._aws.tags import Tags, from_aws
from ..._engine.context import TaskAws
from ..._engine.model.plan import Lagging
from ..._policy.language.document import Document
from ..._policy.options import parse_stored_policy
from ..._values.arns import parse_arn
from ..._values.errors import Match, TaskError
from ..._values.secrets import MASK
from ..._values.unknown import UNKNOWN
from .polling import polling

NO_SUCH_STACK = Match("ValidationError", r"^Stack\b.* does not exist")
NOT_VISIBLE_YET = Lagging(NO_SUCH_STACK.code, NO_SUCH_STACK.pattern)
SUCCEEDED = ("CREATE_COMPLETE", "UPDATE_COMPLETE", "IMPORT_COMPLETE")
# All those in which no operation is running.
IDLE_STATUSES = (
    *SUCCEEDED,
    "CREATE_FAILED",
    "DELETE_COMPLETE",
    "DELETE_FAILED",
    "IMPORT_ROLLBACK_COMPLETE",
    "IMPORT_ROLLBACK_FAILED",
    "REVIEW_IN_PROGRESS",
    "ROLLBACK_COMPLETE",
    "ROLLBACK_FAILED",
    "UPDATE_FAILED",
    "UPDATE_ROLLBACK_COMPLETE",
    "UPDATE_ROLLBACK_FAILED",
)
_URL_SUFFIXES = {"aws": "amazonaws.com", "aws-us-gov": "amazonaws.com", "aws-cn": "amazonaws.com.cn"}


@dataclass(frozen=True)
class Stack:
    """A stack as DescribeStacks gives it."""

    stack_id: str
    status: str
    status_reason: str = ""
    created: datetime | None = None
    updated: datetime | None = None
    parameters: Mapping[str, str] = field(default_factory=dict)
    # For parameters of an SSM type, the values that were last deployed.
    resolved: Mapping[str, str] = field(default_factory=dict)
    tags: Tags = field(default_factory=dict)
    role_arn: str = ""
    topics: tuple[str, ...] = ()
    # The type of each alarm, by its ARN.
    rollback_triggers: Mapping[str, str] = field(default_factory=dict)
    monitoring_time: int = 0
    protected: bool = False
    outputs: Mapping[str, str] = field(default_factory=dict)
    # By output. Such a name can hold a secret.
    export_names: Mapping[str, str] = field(default_factory=dict, repr=False)
    last_change_set: str = ""

    @property
    def busy(self) -> bool:
        return is_busy(self.status)

    @property
    def is_only_predicted(self) -> bool:
        """Whether its latest deployment is one that a check has predicted, and that CloudFormation knows nothing of."""
        return self.status == UNKNOWN

    @property
    def left_unfinished(self) -> bool:
        """Whether an operation failed and was not rolled back."""
        return self.status in ("CREATE_FAILED", "UPDATE_FAILED")

    @property
    def secret_names(self) -> set[str]:
        """The names of the NoEcho parameters."""
        return {name for name, value in self.parameters.items() if value == MASK}

    @property
    def inputs_taken(self) -> datetime | None:
        """When the stack last surely took its values from elsewhere. An update that rolled back took none."""
        if self.status in SUCCEEDED and self.updated:
            return self.updated
        return self.created

    @property
    def live(self) -> bool:
        """Whether the stack has been deployed.

        The empty stack of a first change set has not, nor has one whose creation was rolled back.
        """
        return self.status not in ("REVIEW_IN_PROGRESS", "ROLLBACK_COMPLETE")


def name_in(stack_id: str) -> str:
    """Return the name in a stack's id, or "" if the text is no such id."""
    _kind, _slash, name_and_uuid = parse_arn(stack_id).resource.partition("/")
    return name_and_uuid.partition("/")[0]


def pseudo_parameters(stack_id: str) -> dict[str, str]:
    """Return the pseudo parameters, such as AWS::Region, that follow from a stack's id."""
    arn = parse_arn(stack_id)
    named = {"Partition": arn.partition, "Region": arn.region, "AccountId": arn.account, "StackName": name_in(stack_id)}
    if arn.partition in _URL_SUFFIXES:
        named["URLSuffix"] = _URL_SUFFIXES[arn.partition]
    return {f"AWS::{name}": value for name, value in named.items()}


def is_busy(status: str) -> bool:
    """Tell whether a status means that an operation is running."""
    # REVIEW_IN_PROGRESS lasts until somebody executes a change set.
    return status.endswith("_IN_PROGRESS") and status != "REVIEW_IN_PROGRESS"


def parameter_values(reply: Reply) -> dict[str, str]:
    """Return the parameters of a stack or change set, by name."""
    return {item["ParameterKey"]: item.get("ParameterValue", "") for item in reply.get("Parameters", ())}


def stack_from(reply: Reply) -> Stack:
    """Build a `Stack` from one item of DescribeStacks."""
    parameters, rollback = reply.get("Parameters", ()), reply.get("RollbackConfiguration", {})
    outputs = reply.get("Outputs", ())
    return Stack(
        stack_id=reply["StackId"],
        status=reply["StackStatus"],
        status_reason=reply.get("StackStatusReason", ""),
        created=reply.get("CreationTime"),
        updated=reply.get("LastUpdatedTime"),
        parameters=parameter_values(reply),
        resolved={item["ParameterKey"]: item["ResolvedValue"] for item in parameters if "ResolvedValue" in item},
        tags=from_aws(reply.get("Tags")),
        role_arn=reply.get("RoleARN", ""),
        topics=tuple(sorted(reply.get("NotificationARNs", ()))),
        rollback_triggers={trigger["Arn"]: trigger["Type"] for trigger in rollback.get("RollbackTriggers", ())},
        monitoring_time=rollback.get("MonitoringTimeInMinutes", 0),
        protected=reply.get("EnableTerminationProtection", False),
        outputs={item["OutputKey"]: item.get("OutputValue", "") for item in outputs},
        export_names={item["OutputKey"]: item["ExportName"] for item in outputs if item.get("ExportName")},
        last_change_set=reply.get("ChangeSetId", ""),
    )


def describe(aws: Aws, name: str) -> Stack:
    """Read a stack that must exist. By id, a deleted one can be read too."""
    return stack_from(only_item(aws.call("cloudformation:DescribeStacks", StackName=name), "Stacks"))


def find_stack(aws: Aws, name: str) -> Stack | None:
    """Return the stack, or None if it does not exist or has been deleted."""
    reply = aws.find("cloudformation:DescribeStacks", NO_SUCH_STACK, StackName=name)
    stack = None if reply is None else stack_from(only_item(reply, "Stacks"))
    return stack if stack and stack.status != "DELETE_COMPLETE" else None


def find_idle_stack(aws: TaskAws, name: str, timeout: int) -> Stack | None:
    """Wait until no operation runs on the stack, and then return it as `find_stack` does."""
    stack = find_stack(aws, name)
    if stack and stack.busy:
        stack = _after_earlier_operation(aws, stack, name, timeout)
    if stack and stack.status not in IDLE_STATUSES:
        raise TaskError(
            f"Stack {name} is {stack.status}, a status that this release does not know. Upgrade steady.aws, or bring "
            "the stack to another status."
        )
    return stack


def _after_earlier_operation(aws: TaskAws, stack: Stack, name: str, timeout: int) -> Stack | None:
    aws.say(f"{aws.subject}: waiting for an earlier operation ({stack.status})")
    with polling(aws, stack.stack_id, timeout) as turns:
        while stack.busy:
            if not turns.wait():
                raise TaskError(
                    f"Stack {name} is still {stack.status} from an earlier operation after {timeout} s. "
                    "Run again when that has ended, or raise wait_timeout."
                )
            # By id, a deleted stack says so. By name it would look like one that a lagging read does not know.
            stack = describe(aws, stack.stack_id)
    return find_stack(aws, name) if stack.status == "DELETE_COMPLETE" else stack


def read_template_text(aws: Aws, **owner: str) -> str:
    """Return the template, before transforms, of the stack or change set that `owner` names."""
    return str(aws.call("cloudformation:GetTemplate", **owner, TemplateStage="Original")["TemplateBody"])


def read_policy(aws: Aws, stack_id: str) -> Document:
    """Return the stack policy, which is empty if there is none."""
    text = aws.call("cloudformation:GetStackPolicy", StackName=stack_id).get("StackPolicyBody")
    return parse_stored_policy(text) if text else {}


def read_resources(aws: Aws, stack_id: str) -> list[Reply]:
    """Return the summaries of a stack's resources."""
    return aws.items("cloudformation:ListStackResources", "StackResourceSummaries", StackName=stack_id)

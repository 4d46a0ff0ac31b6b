"""The kinds of steps by which one principal comes to act as another, or to hold more. They are data.

The actions and their preconditions follow Datadog's catalogue at pathfinding.cloud. None was tried on AWS.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..._aws.permissions import actions
from ..._engine.model.kinds import ResourceKind
from ..._kinds.iam import GROUP, ROLE, USER
from ..._kinds.instance import INSTANCE
from ..entries import FUNCTION

ASSUME_ROLE = "sts:AssumeRole"
PASS_ROLE = "iam:PassRole"
CREATE_POLICY = "iam:CreatePolicy"
JOIN_GROUP = "iam:AddUserToGroup"
# The actions by which a trust policy lets in each kind of principal.
ENTRY_ACTIONS = {
    "AWS": (ASSUME_ROLE,),
    "Service": (ASSUME_ROLE,),
    "Federated": actions("sts", "AssumeRoleWithWebIdentity AssumeRoleWithSAML"),
}


@dataclass(frozen=True, eq=False)
class WayIn:
    """One way to come to act as a role or a user, which is its target."""

    target: ResourceKind
    # The action that is made on the target itself, if there is one.
    on_target: str = ""
    # The further actions that it takes: one of each tuple.
    further: tuple[tuple[str, ...], ...] = ()
    # The service that the target has to trust, as in its principal's name.
    service: str = ""
    needs_profile: bool = False
    # What has to exist, though IAM cannot show it. This makes the way uncertain.
    needs: str = ""
    # The kind of that thing, if the model can tell which role one runs as. A policy that names it is then certain.
    workload: str = ""
    # Further services that iam:PassedToService can name.
    passed_to: tuple[str, ...] = ()

    @property
    def requirements(self) -> tuple[tuple[str, ...], ...]:
        """All the actions that it takes: one of each tuple."""
        return ((self.on_target,), *self.further) if self.on_target else self.further


def _passing(service: str, *further: tuple[str, ...], needs_profile: bool = False, needs: str = "") -> WayIn:
    """Return a way that hands the role to a service, which then runs the caller's code as that role."""
    return WayIn(ROLE, PASS_ROLE, further, service, needs_profile, needs)


def _using(service: str, thing: str, *further: tuple[str, ...], workload: str = "") -> WayIn:
    """Return a way that takes over something which runs as the role already. That takes no iam:PassRole."""
    return WayIn(ROLE, "", further, service, service == "ec2", f"{thing} that runs as the role", workload)


def _each(service: str, operations: str) -> Iterator[tuple[str, ...]]:
    """Yield a requirement for each operation, so that all of them are needed."""
    return ((action,) for action in actions(service, operations))


_LAUNCH = actions("ec2", "RunInstances RequestSpotInstances")
_START_BUILD = actions("codebuild", "StartBuild StartBuildBatch")
_START_JOB = actions("glue", "StartJobRun CreateTrigger")
_INTERPRETER_SESSION = "StartCodeInterpreterSession InvokeCodeInterpreter"

# The role's trust decides this one, together with the caller's policies.
ASSUMING = WayIn(ROLE, ASSUME_ROLE)

# Where several lead to one target, a path names the first.
WAYS_IN = (
    ASSUMING,
    WayIn(ROLE, "iam:UpdateAssumeRolePolicy"),
    # How many keys a user has, and whether it has a password, can change at any time without a review.
    WayIn(USER, "iam:CreateAccessKey"),
    WayIn(USER, "iam:CreateLoginProfile"),
    WayIn(USER, "iam:UpdateLoginProfile"),
    _passing("ec2", _LAUNCH, needs_profile=True),
    _passing("ec2", *_each("iam", "CreateInstanceProfile AddRoleToInstanceProfile"), _LAUNCH),
    # The function still has to be invoked, but anybody's call or event does that.
    _passing("lambda", ("lambda:CreateFunction",)),
    _passing("cloudformation", actions("cloudformation", "CreateStack")),
    _passing("cloudformation", *_each("cloudformation", "CreateStackSet CreateStackInstances")),
    # A change set can create its stack.
    _passing("cloudformation", *_each("cloudformation", "CreateChangeSet ExecuteChangeSet")),
    _passing("codebuild", ("codebuild:CreateProject",), _START_BUILD),
    # These can override the role and the command of any task definition.
    _passing("ecs-tasks", actions("ecs", "RunTask StartTask")),
    _passing("ecs-tasks", ("ecs:RegisterTaskDefinition",), actions("ecs", "CreateService UpdateService")),
    _passing("glue", *_each("glue", "CreateSession RunStatement")),
    _passing("states", *_each("states", "CreateStateMachine StartExecution")),
    _passing("glue", ("glue:CreateDevEndpoint",)),
    _passing("glue", ("glue:CreateJob",), _START_JOB),
    _passing("sagemaker", actions("sagemaker", "CreateNotebookInstance CreateTrainingJob CreateProcessingJob")),
    replace(_passing("tasks.apprunner", ("apprunner:CreateService",)), passed_to=("apprunner",)),
    _passing("datapipeline", *_each("datapipeline", "CreatePipeline PutPipelineDefinition ActivatePipeline")),
    _passing("bedrock-agentcore", *_each("bedrock-agentcore", f"CreateCodeInterpreter {_INTERPRETER_SESSION}")),
    _passing("cloudformation", ("cloudformation:UpdateStackSet",), needs="a stack set to update"),
    _passing("glue", ("glue:UpdateJob",), _START_JOB, needs="a job to update"),
    _using("lambda", "a function", ("lambda:UpdateFunctionCode",), workload=FUNCTION.name),
    _using("cloudformation", "a stack", ("cloudformation:UpdateStack",)),
    _using("cloudformation", "a stack", *_each("cloudformation", "CreateChangeSet ExecuteChangeSet")),
    _using("codebuild", "a project", _START_BUILD),
    _using(
        "ec2",
        "an instance",
        (*actions("ssm", "SendCommand StartSession"), "ec2-instance-connect:SendSSHPublicKey"),
        workload=INSTANCE.name,
    ),
    _using("ecs-tasks", "a task", ("ecs:ExecuteCommand",)),
    _using(
        "ec2",
        "an instance",
        *_each("ec2", "ModifyInstanceAttribute StopInstances StartInstances"),
        workload=INSTANCE.name,
    ),
    _using("ec2", "a launch template", *_each("ec2", "CreateLaunchTemplateVersion ModifyLaunchTemplate")),
    _using("glue", "a development endpoint", ("glue:UpdateDevEndpoint",)),
    _using("sagemaker", "a notebook", ("sagemaker:CreatePresignedNotebookInstanceUrl",)),
    _using(
        "sagemaker",
        "a notebook",
        *_each("sagemaker", "CreateNotebookInstanceLifecycleConfig UpdateNotebookInstance StartNotebookInstance"),
    ),
    _using("tasks.apprunner", "a service", ("apprunner:UpdateService",)),
    _using("bedrock-agentcore", "a code interpreter", *_each("bedrock-agentcore", _INTERPRETER_SESSION)),
)

# What the further actions are made on, as a service and a resource of an ARN. Any other can be allowed only on *.
_RESOURCES = {
    ("ec2", "instance/*"): (
        *actions("ec2", "RunInstances ModifyInstanceAttribute StopInstances StartInstances"),
        *actions("ssm", "SendCommand StartSession"),
        "ec2-instance-connect:SendSSHPublicKey",
    ),
    ("ec2", "spot-instances-request/*"): ("ec2:RequestSpotInstances",),
    ("ec2", "launch-template/*"): actions("ec2", "CreateLaunchTemplateVersion ModifyLaunchTemplate"),
    ("iam", "instance-profile/*"): actions("iam", "CreateInstanceProfile AddRoleToInstanceProfile"),
    ("lambda", "function:*"): actions("lambda", "CreateFunction UpdateFunctionCode"),
    ("cloudformation", "stack/*"): actions(
        "cloudformation", "CreateStack UpdateStack CreateChangeSet ExecuteChangeSet"
    ),
    ("cloudformation", "stackset/*"): actions("cloudformation", "CreateStackInstances UpdateStackSet"),
    ("codebuild", "project/*"): ("codebuild:CreateProject", *_START_BUILD),
    ("ecs", "task-definition/*"): actions("ecs", "RegisterTaskDefinition RunTask StartTask"),
    ("ecs", "service/*"): actions("ecs", "CreateService UpdateService"),
    ("ecs", "task/*"): ("ecs:ExecuteCommand",),
    ("glue", "session/*"): actions("glue", "CreateSession RunStatement"),
    ("states", "stateMachine:*"): actions("states", "CreateStateMachine StartExecution"),
    ("glue", "job/*"): actions("glue", "CreateJob UpdateJob StartJobRun"),
    ("glue", "trigger/*"): ("glue:CreateTrigger",),
    ("glue", "devEndpoint/*"): ("glue:UpdateDevEndpoint",),
    ("sagemaker", "notebook-instance/*"): actions(
        "sagemaker",
        "CreateNotebookInstance UpdateNotebookInstance StartNotebookInstance CreatePresignedNotebookInstanceUrl",
    ),
    ("sagemaker", "notebook-instance-lifecycle-config/*"): ("sagemaker:CreateNotebookInstanceLifecycleConfig",),
    ("sagemaker", "training-job/*"): ("sagemaker:CreateTrainingJob",),
    ("sagemaker", "processing-job/*"): ("sagemaker:CreateProcessingJob",),
    ("apprunner", "service/*"): actions("apprunner", "CreateService UpdateService"),
    ("datapipeline", "pipeline/*"): actions("datapipeline", "PutPipelineDefinition ActivatePipeline"),
    ("bedrock-agentcore", "code-interpreter-custom/*"): actions("bedrock-agentcore", _INTERPRETER_SESSION),
}
RESOURCE_OF = {action: resource for resource, of_resource in _RESOURCES.items() for action in of_resource}


class RaisingCall(NamedTuple):
    """One call that changes what a principal holds."""

    # {} stands for Role, User or Group.
    template: str
    # Whether it is made on a managed policy. Otherwise it is made on the holder.
    is_on_policy: bool = False
    # The condition key that has the ARN of the policy which it attaches or detaches.
    policy_key: str = ""
    # As in WayIn.
    needs: str = ""

    def action(self, holder: ResourceKind) -> str:
        return "iam:" + self.template.format(holder.name.title())


PUT_POLICY = RaisingCall("Put{}Policy")
ATTACH_POLICY = RaisingCall("Attach{}Policy", policy_key="iam:policyarn")
PUT_BOUNDARY = RaisingCall("Put{}PermissionsBoundary", policy_key="iam:permissionsboundary")
DELETE_BOUNDARY = RaisingCall("Delete{}PermissionsBoundary")
# These rewrite a managed policy, whether it grants, denies or is a boundary.
POLICY_REWRITES = (
    RaisingCall("CreatePolicyVersion", is_on_policy=True),
    RaisingCall(
        "SetDefaultPolicyVersion", is_on_policy=True, needs="an earlier version of the policy that allows more"
    ),
)
INLINE_REMOVALS = (RaisingCall("Delete{}Policy"), PUT_POLICY)
MANAGED_REMOVALS = (RaisingCall("Detach{}Policy", policy_key="iam:policyarn"), *POLICY_REWRITES)
LEAVE_GROUP = RaisingCall("RemoveUserFromGroup")
_EDITS = (LEAVE_GROUP, ATTACH_POLICY, PUT_BOUNDARY, DELETE_BOUNDARY, *INLINE_REMOVALS, *MANAGED_REMOVALS)

# The policies of AWS that make their holder an administrator.
ADMINISTRATOR_POLICIES = ("AdministratorAccess", "IAMFullAccess")
# A new role trusts whom its maker likes. A new user still needs a way in.
CREATIONS = {ROLE.name: "iam:CreateRole", USER.name: "iam:CreateUser"}
# These are part of a step only together with an edit.
CREATION_ACTIONS = frozenset((CREATE_POLICY, *CREATIONS.values()))

EDIT_ACTIONS = frozenset((JOIN_GROUP, *(edit.action(kind) for edit in _EDITS for kind in (ROLE, USER, GROUP)))) - {
    # A group has no boundary.
    edit.action(GROUP)
    for edit in (PUT_BOUNDARY, DELETE_BOUNDARY)
}
STEP_ACTIONS = frozenset(
    (*EDIT_ACTIONS, *CREATION_ACTIONS, *(one for way in WAYS_IN for options in way.requirements for one in options))
)

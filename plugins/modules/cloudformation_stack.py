#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: cloudformation_stack
short_description: Manage an AWS CloudFormation stack
version_added: 1.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - Decides by reading whether the stack differs, so a converged task needs only read access.
  - Where reading cannot tell, it asks through a change set that it deletes again, and says why in RV(undetermined).
  - A failed first create is deleted and made again. A stack that has been live is never deleted to escape a failure.
  - The values of NoEcho parameters are masked in messages, and outputs that are built from them are withheld.
options:
  stack_name:
    description: The stack's name.
    type: str
    required: true
  state:
    description: Whether the stack is to exist.
    type: str
    choices: [present, absent]
    default: present
  template:
    description:
      - A JSON or YAML file on the controller, found as M(ansible.builtin.copy) finds one. Jinja2 is not applied.
      - With O(template_bucket), the local child templates, code and definitions that it names are packaged too.
      - Without this, O(template_body) and O(template_url), the stack keeps its template.
    type: path
  template_body:
    description: The template, as text or as a mapping.
    type: raw
  template_url:
    description:
      - The URL of a template in S3. The object is read, so that a change behind the same URL is seen.
      - CloudFormation gets the text that was read or, for a template over 51,200 bytes, that version of the object.
    type: str
  template_bucket:
    description:
      - The bucket, in any region, for a template over 51,200 bytes and for the local files that O(template) names.
      - Objects are stored under C(steady-aws/), by the hash of their content.
    type: str
  package_exclude:
    description:
      - Patterns of the files and directories to leave out of the archives that O(template) has made.
      - As in C(.gitignore), V(*.pyc) matches at any depth, V(/tests) only at an archive's root, and V(build/) only
        directories. There is no V(!).
    type: list
    elements: str
    default: []
    version_added: 3.0.0
  template_parameters:
    description:
      - Values by parameter name. A mapping with C(value) or C(use_previous_value) may stand for a value.
      - A parameter that is left out takes the template's default. It keeps its deployed value instead if it is NoEcho
        or has no default, or if no template is given.
      - Lists are joined with commas. A boolean is spelt as in C(AllowedValues) or as deployed, else in lower case.
        A float is accepted only for a number, because YAML turns 1.30 into 1.3.
    type: dict
    default: {}
  update_no_echo:
    description:
      - When to send the values of NoEcho parameters, which cannot be read back.
      - V(always) asks CloudFormation on every run whether they differ, which takes a change set.
      - V(on_create) sends only those that the stack lacks, so reading can decide. A new value is then not deployed.
    type: str
    choices: [always, on_create]
    default: always
    version_added: 2.0.0
  reveal_outputs:
    description:
      - Whether to return the true value of an output or a resource's id that is built from a secret, to pass it on.
      - Set the task keyword C(no_log) with this.
    type: bool
    default: false
    version_added: 2.0.0
  force_update:
    description: Whether to send the update even if nothing is seen to differ. CloudFormation may still find none.
    type: bool
    default: false
    version_added: 2.0.0
  import_existing_resources:
    description:
      - Whether to adopt a resource that exists already under the name that the template gives it.
      - It needs C(DeletionPolicy) C(Retain) or C(RetainExceptOnCreate). New resources then come through a change set.
    type: bool
    default: false
    version_added: 2.0.0
  rollback_triggers:
    description: Up to five CloudWatch alarms, any of which rolls an operation back. An empty list removes them.
    type: list
    elements: dict
    version_added: 2.0.0
    suboptions:
      arn:
        description: The alarm's ARN.
        type: str
        required: true
      type:
        description: The kind of alarm.
        type: str
        choices: ["AWS::CloudWatch::Alarm", "AWS::CloudWatch::CompositeAlarm"]
        default: "AWS::CloudWatch::Alarm"
  rollback_monitoring_time:
    description: Minutes, up to 180, for which the alarms are watched after a deployment. O(wait_timeout) includes them.
    type: int
    version_added: 2.0.0
  role_arn:
    description:
      - The service role, which CloudFormation uses to change the stack's resources. It cannot be removed once set.
      - To make this task's own calls as another role, use O(assume_role).
    type: str
  role_settle_time:
    description:
      - How many seconds an operation waits after this run's last write to the stack's service role, or to a policy
        that the role holds. CloudFormation accepts a role whose new permissions do not work yet.
      - There is no wait if the run has written neither.
    type: int
    default: 15
    version_added: 3.0.0
  capabilities:
    description: The capabilities to acknowledge. A template with a transform also needs V(CAPABILITY_AUTO_EXPAND).
    type: list
    elements: str
    default: [CAPABILITY_IAM, CAPABILITY_NAMED_IAM]
  notification_arns:
    description: SNS topics for the stack's events, as a list or separated by commas. An empty list removes them.
    type: list
    elements: str
  termination_protection:
    description: Whether the stack is protected from deletion. With O(state=absent), V(false) lifts the protection.
    type: bool
  stack_policy:
    description: A JSON file with the stack policy, on the host that the task runs on.
    type: path
  stack_policy_body:
    description: The stack policy, as a mapping or as JSON text. It is set before the update, which it then governs.
    type: raw
  stack_policy_on_update_body:
    description: A stack policy that holds only during this update. It is never a difference.
    type: raw
  disable_rollback:
    description: Whether a failed create or update keeps what it made. Needed to update a stack that was left so.
    type: bool
    default: false
  on_create_failure:
    description: What CloudFormation does when the create fails. Cannot be combined with O(disable_rollback=true).
    type: str
    choices: [DO_NOTHING, ROLLBACK, DELETE]
  create_timeout:
    description: Minutes after which CloudFormation fails a create. Change sets have no such setting.
    type: int
  continue_update_rollback:
    description: Whether to finish the rollback of a stack in C(UPDATE_ROLLBACK_FAILED), and then converge it.
    type: bool
    default: false
  resources_to_skip:
    description: Logical ids that O(continue_update_rollback) is to skip.
    type: list
    elements: str
  retain_resources:
    description: Logical ids to leave behind when deleting a stack in C(DELETE_FAILED). Refused in any other status.
    type: list
    elements: str
  preview:
    description:
      - Whether to return RV(resource_changes) even without C(--diff), a guard or the report, in check mode too.
      - An update's changes then come from a change set. If the caller may not make one, they come from reading.
    type: bool
    default: false
  fail_on_replacement:
    description:
      - Whether to fail, before the update, if it would or might replace or remove a resource.
      - It asks through a change set. If the caller may not make one, the templates and the types' schemas decide.
    type: bool
    default: false
  detect_drift:
    description:
      - Whether to run CloudFormation's drift detection on the stack and its nested stacks, after any update.
      - It runs in check mode too, and can take minutes. The caller must be allowed to read the stack's resources.
      - Drift is returned as RV(drift). It is not repaired, and does not make the task changed.
    type: bool
    default: false
    version_added: 3.0.0
  ignore_drift:
    description:
      - The drift to leave out of RV(drift). It is only counted, and does not set the report's exit status.
      - Each item is a logical id, such as V(Queue) or V(Child/Queue), or one with a property's path, such as
        V(Queue:/VisibilityTimeout). Both parts take shell wildcards, and a path covers all that is below it.
    type: list
    elements: str
    default: []
    version_added: 4.0.0
  create_changeset:
    description:
      - Whether to leave a change set for review instead of deploying. This holds for a new stack too.
      - One of the same name is replaced unless it is known to hold the same content.
    type: bool
    default: false
  execute_changeset:
    description: Whether to execute the change set O(changeset_name). It already holds the template, tags and the like.
    type: bool
    default: false
  changeset_name:
    description:
      - The change set's name. O(create_changeset) derives one from the content if there is none.
      - To O(execute_changeset), give RV(change_set_id), because another job can put other content under a name.
    type: str
  wait:
    description: Whether to wait for this task's operation to end. An earlier operation is always waited for.
    type: bool
    default: true
  wait_timeout:
    description: How many seconds to wait for each operation. After that the task fails, and the operation goes on.
    type: int
    default: 3600
  cancel_on_timeout:
    description: Whether to cancel an update that outlasts O(wait_timeout), so that it rolls back. A create goes on.
    type: bool
    default: false
    version_added: 2.0.0
  events_limit:
    description: The most entries in RV(events) and in RV(log).
    type: int
    default: 200
extends_documentation_fragment:
  - steady.aws.common
  - steady.aws.common.diff
  - steady.aws.common.tags
"""

EXAMPLES = r"""
- name: Deploy, unless that would replace the database
  steady.aws.cloudformation_stack:
    stack_name: orders
    template: orders.yml
    template_parameters:
      EngineVersion: "16.10"
      Subnets: [subnet-0a1b2c3d, subnet-4e5f6a7b]
      Password: "{{ vault_orders_password }}"
    role_arn: arn:aws:iam::123456789012:role/deployer
    termination_protection: true
    fail_on_replacement: true
  register: orders

- name: Leave a change set for review
  steady.aws.cloudformation_stack:
    stack_name: orders
    template: orders.yml
    create_changeset: true
    changeset_name: release-42
  register: review

- name: Execute it, if there was anything to change
  steady.aws.cloudformation_stack:
    stack_name: orders
    execute_changeset: true
    changeset_name: "{{ review.change_set_id }}"
  when: review.change_set_id is not none

- name: Delete a protected stack
  steady.aws.cloudformation_stack:
    stack_name: orders
    state: absent
    termination_protection: false
"""

RETURN = r"""
stack_id:
  description: The stack's ARN, or null when it is absent.
  returned: success
  type: str
stack_status:
  description: The stack's status, or null when it is absent.
  returned: success
  type: str
stack_outputs:
  description:
    - The outputs by name. One that is built from a NoEcho parameter is V(withheld-no-echo), unless O(reveal_outputs).
    - In check mode, one that the deployment may change is V(known-after-apply), unless the template tells its value.
    - One that names a new role or policy has that text in place of a generated name, with the resource after it.
  returned: success
  type: dict
stack_resources:
  description: The stack's resources. In check mode, those that it has now.
  returned: success
  type: list
  elements: dict
  contains:
    logical_resource_id:
      description: Its name in the template.
      type: str
    physical_resource_id:
      description: Its id in AWS, or V(withheld-no-echo) if a secret names it.
      type: str
    resource_type:
      description: Its type.
      type: str
    last_updated_time:
      description: When it last changed, in ISO 8601.
      type: str
    status:
      description: Its status.
      type: str
    status_reason:
      description: The reason for that status, or null.
      type: str
undetermined:
  description: Why reading could not tell whether the stack differs. Empty when it could.
  returned: success
  type: list
  elements: str
resource_changes:
  description: What the deployment or the delete does to each resource, or null when that could not be found out.
  returned: with --diff, a guard, the report, an approved plan, O(preview) or O(fail_on_replacement)
  type: list
  elements: dict
  contains:
    action:
      description: V(add), V(modify), V(remove), V(import) or V(dynamic).
      type: str
    logical_resource_id:
      description: Its name in the template, as C(Child/Queue) inside a nested stack.
      type: str
    physical_resource_id:
      description: Its id in AWS, if it has one.
      type: str
    resource_type:
      description: Its type.
      type: str
    replacement:
      description: Whether it will or may be replaced. This is true too where that was not checked.
      type: bool
    replaced_by:
      description: Those of the properties that replace it, or may.
      type: list
      elements: str
      version_added: 4.0.0
    properties:
      description: The properties concerned.
      type: list
      elements: str
    certain:
      description: False when this depends on values that are known only during the update.
      type: bool
    unchecked:
      description: Why replacement was not checked, or null.
      type: str
    disposal:
      description:
        - What becomes of a removed or replaced resource, which is V(destroyed), V(snapshotted) or V(retained).
        - Null for any other.
      type: str
    holds_data:
      description: Whether resources of its type hold data, as tables and buckets do.
      type: bool
    edits:
      description:
        - The values that change, each with C(path), C(old) and C(new) as text. A value that is left out is null.
        - Secrets are withheld. Policies, scripts and values of over 200 characters are left to the diff.
      returned: if there are any
      type: list
      elements: dict
      version_added: 4.0.0
    follows:
      description: The logical id of the resource whose change is the only cause of this one.
      returned: if there is one
      type: str
      version_added: 4.0.0
    ingress:
      description: The ports that it newly opens to the internet, or may, in sentences.
      returned: if there are any
      type: list
      elements: str
      version_added: 4.0.0
drift_ignored:
  description: How many differences O(ignore_drift) has hidden.
  returned: with O(detect_drift) and O(state=present)
  type: int
  version_added: 4.0.0
drift:
  description: The resources that are not as their stack left them.
  returned: with O(detect_drift) and O(state=present)
  type: list
  elements: dict
  version_added: 3.0.0
  contains:
    logical_resource_id:
      description: Its name in the template, as C(Child/Queue) inside a nested stack.
      type: str
    physical_resource_id:
      description: Its id in AWS, or V(withheld-no-echo) if a secret names it.
      type: str
    resource_type:
      description: Its type.
      type: str
    status:
      description: V(modified) or V(deleted).
      type: str
    differences:
      description:
        - The properties that differ, each with C(path), C(expected) and C(actual).
        - Both values are V(withheld-no-echo) where the property may hold a secret.
      type: list
      elements: dict
change_set_id:
  description: The change set's ARN, or null when there is nothing to change.
  returned: with O(create_changeset)
  type: str
change_set_name:
  description: The change set's name, or null when there is nothing to change.
  returned: with O(create_changeset)
  type: str
events:
  description: The events of this task's operations, newest first.
  returned: unless the options are refused
  type: list
  elements: str
log:
  description: The failures among those events, with their reasons.
  returned: unless the options are refused
  type: list
  elements: str
plan:
  description: The writes in order, each with C(action), C(target), C(reason) and C(applied). Empty when converged.
  returned: unless the options are refused
  type: list
  elements: dict
access:
  description: What the change grants and takes away, with C(verdict), C(gained) and C(lost).
  returned: with --diff, a guard or the report
  type: dict
required_permissions:
  description: The IAM actions that this run needs, sorted.
  returned: unless the options are refused
  type: list
  elements: str
error:
  description: AWS's error, with its C(code).
  returned: when AWS caused a failure
  type: dict
"""

from ..module_utils import _startup  # noqa: F401  # pylint: disable=unused-import
from ..module_utils._cloudformation.resource import StackResource
from ..module_utils._cloudformation.spec import parse_stack
from ..module_utils._engine.run import converge
from ..module_utils._kinds.stacks import STACK
from ..module_utils._task.entry import EntryPoint
from ..module_utils._task.module import run_module

ENTRY = EntryPoint(
    lambda options, aws, mode: converge(StackResource(parse_stack(options, mode)), aws, mode),
    STACK.options,
    STACK.option_rules,
)


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()

"""Seeded accounts and playbooks, and what everybody in an account may do by the sandbox's own evaluator."""

import itertools
import json
import random
import re

from tests.functional.policy_holders import attempt
from tests.functional.reviews import Task
from tests.sandbox.evaluator import allows
from tests.support import ACCOUNT, IAM, TRUST, policy, template, trusting

OUTSIDER = "arn:aws:iam::999999999999:root"
QUEUE = f"arn:aws:sqs:us-east-1:{ACCOUNT}:jobs"
ACTIONS = ("s3:GetObject", "s3:PutObject", "sqs:SendMessage")
RESOURCES = ("arn:aws:s3:::logs/a", "arn:aws:s3:::data/a", QUEUE)
ASSUME = ("sts:AssumeRole", OUTSIDER)

POLICIES = ("p0", "p1", "p2")
# The stack adds to the first, so no task deletes it.
ROLES = ("r0", "r1", "r2")
GROUPS = ("g0", "g1")
BUCKET = "logs"


class Generator:
    """In a task, a text such as @Queue stands for that output of the stack."""

    def __init__(self, seed):
        self._dice = random.Random(seed)
        self._outputs = set()
        self._resources = {}
        self._deleted = set()

    def account(self):
        """Return the calls that make users and groups, and the tasks that come before and after them."""
        policies = [{"name": name, "policy": self._document()} for name in POLICIES]
        roles = [self._role(name, everything=True) for name in ROLES]
        tasks = [Task("iam_roles", {"policies": policies, "roles": roles, "concurrency": 1})]
        own = json.dumps(self._document())
        if self._chance(0.6):
            tasks.append(self._stack())
        calls = [("create_group", {"GroupName": name}) for name in GROUPS] + [("create_user", {"UserName": "u0"})]
        optional = [
            ("add_user_to_group", {"UserName": "u0", "GroupName": "g0"}),
            ("attach_group_policy", {"GroupName": "g0", "PolicyArn": self._policy_arn()}),
            ("attach_user_policy", {"UserName": "u0", "PolicyArn": self._policy_arn()}),
            (
                "put_user_policy",
                {"UserName": "u0", "PolicyName": "own", "PolicyDocument": own},
            ),
            ("put_user_permissions_boundary", {"UserName": "u0", "PermissionsBoundary": f"{IAM}policy/p0"}),
        ]
        return calls, tasks, [call for call in optional if self._chance(0.6)]

    def playbook(self):
        makers = [self._role_task] * 4 + [self._policy_task] * 3 + [self._stack] * 3
        makers += [self._fleet, self._removal, self._stacks, self._user_task, self._group_task, self._bucket_task]
        return [self._dice.choice(makers)() for _task in range(self._dice.randint(2, 5))]

    def _chance(self, probability):
        return self._dice.random() < probability

    def _some(self, items, most=2):
        return self._dice.sample(list(items), self._dice.randint(0, min(most, len(items))))

    def _policy_arn(self):
        return f"{IAM}policy/{self._dice.choice(POLICIES)}"

    def _output(self, name):
        return [f"@{name}"] if name in self._outputs else []

    def _document(self, queue=None):
        resources = ["*", "*", "arn:aws:s3:::logs/*", *([queue] if queue else self._output("Queue")) * 2]
        statements = [
            {
                "Effect": "Deny" if self._chance(0.3) else "Allow",
                "Action": self._dice.choice([*ACTIONS, "s3:*", "*"]),
                "Resource": self._dice.choice(resources),
            }
            for _statement in range(self._dice.randint(1, 2))
        ]
        return policy(*statements)

    def _trust(self):
        return trusting(OUTSIDER) if self._chance(0.4) else TRUST

    def _role(self, name, everything=False):
        existing = [f"{IAM}policy/{one}" for one in POLICIES if one not in self._deleted]
        managed = [*existing, *self._output("First"), *self._output("Second")]
        options = {
            "managed_policies": self._some(managed, 3),
            "inline_policies": {one: self._document() for one in self._some(["a", "b"])},
            "boundary": self._dice.choice(["", "", *existing[:2]]),
            "instance_profiles": [f"{name}-host"] if self._chance(0.5) else [],
        }
        if name.startswith("@"):
            # What a task takes from a stack's role, the stack could not delete.
            added = {"inline_policies": {"added": self._document()}, "purge_inline_policies": False}
            held = {"managed_policies": self._some(existing, 1), "purge_policies": False}
            return {"name": name, **self._dice.choice([added, held, {"assume_role_policy_document": self._trust()}])}
        chosen = options if everything else {key: options[key] for key in self._some(options, 3)}
        return {"name": name, "assume_role_policy_document": self._trust(), **chosen}

    def _role_task(self):
        return Task("iam_role", self._role(self._dice.choice([*ROLES, *self._output("Role") * 2])))

    def _held(self):
        """Return options for the policies of a user or a group. The stack could not delete what a task takes away."""
        existing = [f"{IAM}policy/{one}" for one in POLICIES if one not in self._deleted]
        options = {
            "managed_policies": self._some(existing),
            "inline_policies": {one: self._document() for one in self._some(["a", "own"])},
        }
        return {"purge_policies": False, **{key: options[key] for key in self._some(options)}}

    def _user_task(self):
        return Task("iam_user", {"name": "u0", "groups": self._some(GROUPS), **self._held()})

    def _group_task(self):
        members = {"users": self._some(["u0"])} if self._chance(0.6) else {}
        return Task("iam_group", {"name": self._dice.choice(GROUPS), **members, **self._held()})

    def _bucket_task(self):
        own = {"Sid": self._dice.choice("AB"), "Principal": {"AWS": OUTSIDER}, "Resource": f"arn:aws:s3:::{BUCKET}/*"}
        own.update(Effect="Deny" if self._chance(0.3) else "Allow", Action=self._dice.choice([*ACTIONS[:2], "s3:*"]))
        options = {"state": "absent" if self._chance(0.2) else "present", "purge_statements": self._chance(0.3)}
        return Task("s3_bucket_policy", {"bucket": BUCKET, "policy": policy(own), **options})

    def _policy_task(self):
        return Task("iam_managed_policy", {"name": self._dice.choice(POLICIES), "policy": self._document()})

    def _fleet(self):
        policies = [{"name": name, "policy": self._document()} for name in self._some(POLICIES)]
        roles = [self._role(name) for name in self._some(ROLES)]
        return Task("iam_roles", {"policies": policies, "roles": roles, "concurrency": 1})

    def _removal(self):
        module, name = self._dice.choice([("iam_role", "r1"), ("iam_role", "r2"), ("iam_managed_policy", "p2")])
        self._deleted.add(name)
        return Task(module, {"name": name, "state": "absent"})

    def _stack(self):
        """Return a task that deploys the stack with a few of its resources changed."""
        queue = {"Fn::GetAtt": ["Queue", "Arn"]}

        def role():
            named = self._resources.get("Made", {}).get("Properties", {"RoleName": "Made"} if self._chance(0.5) else {})
            inline = [{"PolicyName": name, "PolicyDocument": self._document(queue)} for name in self._some(["a", "b"])]
            properties = {
                **{key: named[key] for key in named.keys() & {"RoleName"}},
                "AssumeRolePolicyDocument": self._trust(),
                "Policies": inline,
                "ManagedPolicyArns": self._some([{"Ref": "First"}, f"{IAM}policy/p0", f"{IAM}policy/p1"]),
            }
            return {"Type": "AWS::IAM::Role", "Properties": properties}

        def managed():
            holders = {"Roles": ["r0"], "Groups": ["g0"], "Users": ["u0"]}
            properties = {
                "PolicyDocument": self._document(queue),
                **{key: holders[key] for key in self._some(holders, 1)},
            }
            return {"Type": "AWS::IAM::ManagedPolicy", "Properties": properties}

        def inline():
            name = self._dice.choice(["a", "stack"])
            properties = {"PolicyName": name, "PolicyDocument": self._document(queue), "Roles": ["r0"]}
            return {"Type": "AWS::IAM::Policy", "Properties": properties}

        makers = {"Made": role, "First": managed, "Second": managed, "Inline": inline}
        for name in makers:
            if name not in self._resources or self._chance(0.4):
                self._resources[name] = makers[name]()
        if self._chance(0.4):
            del self._resources["Inline"]
        values = {"Queue": queue, "Role": {"Ref": "Made"}, "First": {"Ref": "First"}, "Second": {"Ref": "Second"}}
        self._outputs = set(values)
        outputs = {name: {"Value": value} for name, value in values.items()}
        jobs = {"Type": "AWS::SQS::Queue", "Properties": {"QueueName": "jobs"}}
        body = template(outputs=outputs, Queue=jobs, **self._resources)
        return Task("cloudformation_stack", {"stack_name": "app", "template_body": body})

    def _stacks(self):
        """Return a task with that stack and another, which may take its outputs, and may meet it in a role."""
        given = {"Queue": QUEUE, "Held": f"{IAM}policy/p1"}
        if self._chance(0.7):
            given = {"Queue": {"stack": "app", "output": "Queue"}, "Held": {"stack": "app", "output": "Second"}}
        queue = {"Ref": "Queue"}
        role = {
            "AssumeRolePolicyDocument": self._trust(),
            "Policies": [{"PolicyName": "a", "PolicyDocument": self._document(queue)}],
            "ManagedPolicyArns": self._some([{"Ref": "Held"}, f"{IAM}policy/p0"]),
        }
        added = {"PolicyName": "extra", "PolicyDocument": self._document(queue), "Roles": ["r0"]}
        body = template(
            {name: {"Type": "String"} for name in given},
            Extra={"Type": "AWS::IAM::Role", "Properties": role},
            **({"Added": {"Type": "AWS::IAM::Policy", "Properties": added}} if self._chance(0.5) else {}),
        )
        stacks = [{"stack_name": "extra", "template_body": body, "template_parameters": given}, self._stack().options]
        self._dice.shuffle(stacks)
        return Task("cloudformation_stacks", {"stacks": stacks})


def outputs_of(result):
    stacks = result.get("stacks", [result])
    return {name: value for stack in stacks for name, value in stack.get("stack_outputs", {}).items()}


def with_outputs(options, outputs):
    """Put the stack's outputs in. Return None if one is missing, as a playbook would fail on an undefined variable."""
    text = json.dumps(options)
    if not set(re.findall(r'"@(\w+)"', text)) <= outputs.keys():
        return None
    return json.loads(re.sub(r'"@(\w+)"', lambda found: json.dumps(outputs[found[1]]), text))


def allowed_by_the_bucket(s3):
    stored = json.loads(attempt(s3.get_bucket_policy, Bucket=BUCKET).get("Policy", '{"Statement": []}'))
    requests = itertools.product(ACTIONS, RESOURCES)
    return {("bucket", BUCKET, *request) for request in requests if allows(stored, *request, OUTSIDER)}


def everything_allowed(iam):
    """Return a kind, a name, an action and a resource for each request that a principal may make.

    The outsider is a principal too, with a kind that names the role through which it makes the request.
    """
    details = iam.get_account_authorization_details(Filter=["Role", "User", "Group", "LocalManagedPolicy"])
    documents = {
        one["Arn"]: version["Document"]
        for one in details["Policies"]
        for version in one["PolicyVersionList"]
        if version["IsDefaultVersion"]
    }
    groups = {one["GroupName"]: one for one in details["GroupDetailList"]}

    def held(entity):
        inline = (entity.get(f"{kind}PolicyList", ()) for kind in ("Role", "User", "Group"))
        own = [one["PolicyDocument"] for one in itertools.chain(*inline)]
        own += [documents[one["PolicyArn"]] for one in entity.get("AttachedManagedPolicies", ())]
        return own + [document for name in entity.get("GroupList", ()) for document in held(groups[name])]

    allowed = set()
    for kind in ("Role", "User", "Group"):
        for entity in details[f"{kind}DetailList"]:
            name = re.sub(r"(?:app|extra)-(\w+)-\w+", r"\1", entity[f"{kind}Name"])
            boundary = documents.get(entity.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn"))
            requests = itertools.product(ACTIONS, RESOURCES)
            own = [request for request in requests if allows(held(entity), *request, boundary=boundary)]
            allowed.update((kind.lower(), name, *request) for request in own)
            if kind == "Role" and allows(entity["AssumeRolePolicyDocument"], ASSUME[0], "*", OUTSIDER):
                allowed.add(("role", name, *ASSUME))
                allowed.update(("outsider", name, *request) for request in own)
    return allowed

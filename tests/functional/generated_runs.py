"""Seeded accounts and playbooks, which vary all that decides access, and runs of them on the sandbox."""

import json
import random
import re
import threading

from tests.functional.allowed import ACTIONS, BUCKET, ISSUER, OUTSIDER, PROVIDER, QUEUE, TEAMS, allowed_now
from tests.functional.reviews import Task
from tests.support import ACCOUNT, IAM, TRUST, both, policy, template, trusting, trusting_service, when

POLICIES = ("p0", "p1", "p2")
# The stack adds to the first, so no task deletes it.
ROLES = ("r0", "r1", "r2")
GROUPS = ("g0", "g1")
AUDIENCES = ("ci", "web")


class Generator:
    """In a task, a text such as @Queue stands for that output of the stack, and @Instance for the one instance."""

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
        makers = (self._stack, self._bucket_task, self._bucket_task, self._provider_task, self._instance_task)
        tasks += [make() for make in makers if self._chance(0.6)]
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
        """Return the playbook's tasks, each as what its hosts run."""
        makers = [self._role_task] * 5 + [self._policy_task] * 3 + [self._stack] * 3 + [self._user_task] * 2
        makers += [self._bucket_task] * 2
        makers += [self._fleet, self._removal, self._stacks, self._group_task, self._provider_task, self._instance_task]
        tasks = []
        for _task in range(self._dice.randint(2, 5)):
            make = self._dice.choice(makers)
            is_for_many = make not in (self._stack, self._stacks, self._removal) and self._chance(0.35)
            tasks.append([make() for _host in range(self._dice.randint(2, 3) if is_for_many else 1)])
        return tasks

    def _chance(self, probability):
        return self._dice.random() < probability

    def _some(self, items, most=2):
        return self._dice.sample(list(items), self._dice.randint(0, min(most, len(items))))

    def _policy_arn(self):
        return f"{IAM}policy/{self._dice.choice(POLICIES)}"

    def _output(self, name):
        return [f"@{name}"] if name in self._outputs else []

    def _document(self, queue=None):
        return policy(*(self._statement(queue) for _statement in range(self._dice.randint(1, 2))))

    def _statement(self, queue):
        conditions = [{"aws:PrincipalTag/team": "ops"}]
        if self._chance(0.3):
            action, resources = "sts:AssumeRole", ["*", *(f"{IAM}role/{name}" for name in ROLES)]
            conditions.append({"aws:ResourceTag/team": "web"})
        else:
            action = self._dice.choice([*ACTIONS, "s3:*"] * 4 + ["*"])
            resources = ["*", "*", f"arn:aws:s3:::{BUCKET}/*", *([queue] if queue else self._output("Queue")) * 2]
        effect = "Deny" if self._chance(0.25) else "Allow"
        condition = {"Condition": {"StringEquals": self._dice.choice(conditions)}} if self._chance(0.3) else {}
        return {"Effect": effect, "Action": action, "Resource": self._dice.choice(resources), **condition}

    def _trust(self):
        of_account = trusting(f"{IAM}root")
        by_token = {"Effect": "Allow", "Principal": {"Federated": PROVIDER}, "Action": "sts:AssumeRoleWithWebIdentity"}
        trusts = [
            TRUST,
            TRUST,
            trusting_service("lambda"),
            trusting(OUTSIDER),
            of_account,
            of_account,
            when(of_account, StringEquals={"aws:PrincipalTag/team": "ops"}),
            policy({**of_account["Statement"][0], "Action": ["sts:AssumeRole", "sts:TagSession"]}),
            when(trusting("*"), ArnLike={"aws:PrincipalArn": f"{IAM}{self._dice.choice(['user/ops/*', 'role/r0'])}"}),
            when(policy(by_token), StringEquals={f"{ISSUER}:aud": self._dice.choice(AUDIENCES)}),
        ]
        return both(*self._dice.sample(trusts, self._dice.randint(1, 2)))

    def _tags(self):
        return {"team": self._dice.choice(TEAMS)} if self._chance(0.7) else {}

    def _role(self, name, everything=False):
        existing = [f"{IAM}policy/{one}" for one in POLICIES if one not in self._deleted]
        managed = [*existing, *self._output("First"), *self._output("Second")]
        options = {
            "managed_policies": self._some(managed, 3),
            "inline_policies": {one: self._document() for one in self._some(["a", "b"])},
            "boundary": self._dice.choice(["", "", *existing[:2]]),
            "instance_profiles": [f"{name}-host"] if self._chance(0.5) or (everything and name == "r0") else [],
            "tags": self._tags(),
        }
        if name.startswith("@"):
            # What a task takes from a stack's role, the stack could not delete.
            added = {"inline_policies": {"added": self._document()}, "purge_inline_policies": False}
            held = {"managed_policies": self._some(existing, 1), "purge_policies": False}
            return {"name": name, **self._dice.choice([added, held, {"assume_role_policy_document": self._trust()}])}
        chosen = options if everything else {key: options[key] for key in self._some(options, 3)}
        if everything or name in self._deleted or self._chance(0.5):
            chosen["assume_role_policy_document"] = self._trust()
        return {"name": name, **chosen}

    def _role_task(self):
        options = self._role(self._dice.choice([*ROLES, *self._output("Role")]))
        if options["name"] == "r1" and self._chance(0.3):
            options["instance_profiles"] = ["spare"]
        return Task("iam_role", options)

    def _held(self):
        """Return options for the policies of a user or a group. The stack could not delete what a task takes away."""
        existing = [f"{IAM}policy/{one}" for one in POLICIES if one not in self._deleted]
        options = {
            "managed_policies": self._some(existing),
            "inline_policies": {one: self._document() for one in self._some(["a", "own"])},
        }
        return {"purge_policies": False, **{key: options[key] for key in self._some(options)}}

    def _user_task(self):
        options = {
            "groups": self._some(GROUPS),
            "tags": self._tags(),
            "path": self._dice.choice(["/", "/ops/"]),
            "boundary": self._dice.choice(["", f"{IAM}policy/p0"]),
        }
        return Task("iam_user", {"name": "u0", **{key: options[key] for key in self._some(options, 3)}, **self._held()})

    def _group_task(self):
        members = {"users": self._some(["u0"]), "purge_users": True} if self._chance(0.6) else {}
        return Task("iam_group", {"name": self._dice.choice(GROUPS), **members, **self._held()})

    def _bucket_statement(self):
        principal = self._dice.choice([OUTSIDER, OUTSIDER, "*", f"{IAM}root", f"{IAM}role/r0"])
        statement = {
            "Sid": self._dice.choice("ABC"),
            "Effect": "Deny" if self._chance(0.35) else "Allow",
            "Principal": {"AWS": principal},
            "Action": self._dice.choice([*ACTIONS[:2], "s3:*Object"]),
            "Resource": f"arn:aws:s3:::{BUCKET}/*",
        }
        conditions = (
            {"StringNotEquals": {"aws:PrincipalAccount": ACCOUNT}},
            {"StringEquals": {"aws:PrincipalTag/team": "ops"}},
        )
        return {**statement, "Condition": self._dice.choice(conditions)} if self._chance(0.3) else statement

    def _bucket_task(self):
        options = {"state": "absent" if self._chance(0.2) else "present", "purge_statements": self._chance(0.3)}
        return Task("s3_bucket_policy", {"bucket": BUCKET, "policy": policy(self._bucket_statement()), **options})

    def _provider_task(self):
        audiences = self._dice.sample(AUDIENCES, self._dice.randint(1, 2))
        return Task("iam_openid_connect_provider", {"url": ISSUER, "client_ids": audiences, "thumbprints": ["1" * 40]})

    def _instance_task(self):
        profile = self._dice.choice(["r0-host", "spare", ""])
        return Task("ec2_instance_access", {"instance_id": "@Instance", "instance_profile": profile})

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
                "Tags": [{"Key": key, "Value": value} for key, value in self._tags().items()],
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

        def function():
            code = {"Runtime": "python3.12", "Handler": "index.run", "Code": {"ZipFile": "pass"}}
            given = f"{IAM}role/{self._dice.choice([one for one in ROLES if one not in self._deleted])}"
            return {"Type": "AWS::Lambda::Function", "Properties": {"Role": given, **code}}

        def bucket_policy():
            properties = {"Bucket": BUCKET, "PolicyDocument": policy(self._bucket_statement())}
            return {"Type": "AWS::S3::BucketPolicy", "Properties": properties}

        def with_acl():
            acl = self._dice.choice(["Private", "PublicRead"])
            return {"Type": "AWS::S3::Bucket", "Properties": {"BucketName": "site", "AccessControl": acl}}

        always = {"Made": role, "First": managed, "Second": managed}
        sometimes = {"Inline": inline, "Job": function, "OfLogs": bucket_policy, "Site": with_acl}
        for name, make in {**always, **sometimes}.items():
            if name not in self._resources or self._chance(0.4):
                self._resources[name] = make()
        for name in sometimes:
            if self._chance(0.5):
                del self._resources[name]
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


class Scene:
    """One seed's account, which can be built again, and playbook runs on it."""

    def __init__(self, seed, sandbox, aws, run, notes):
        self._sandbox, self._aws, self._run, self._notes = sandbox, aws, run, notes
        generator = Generator(seed)
        self._account = generator.account()
        self.tasks = generator.playbook()

    def build(self):
        """Empty the account, build it, and return what is allowed in it."""
        clock, iam = self._sandbox.realism.clock, self._aws("iam")
        self._sandbox.reset()
        self._sandbox.realism.clock = clock
        first_calls, tasks, last_calls = self._account
        [instance] = self._aws("ec2").run_instances(ImageId="ami-1", MinCount=1, MaxCount=1)["Instances"]
        self._outputs = {"Instance": instance["InstanceId"]}
        self._aws("s3").create_bucket(Bucket=BUCKET)
        iam.create_instance_profile(InstanceProfileName="spare")
        for operation, params in first_calls:
            getattr(iam, operation)(**params)
        for module, options in tasks:
            self._outputs.update(outputs_of(self._run(module, **with_outputs(options, self._outputs))))
        for operation, params in last_calls:
            getattr(iam, operation)(**params)
        return self.allowed()

    def allowed(self):
        return allowed_now(self._aws)

    def play(self, tasks, check=False, **briefing):
        """Run the tasks as one playbook that ignores errors. Yield the results and the records of each."""
        outputs = dict(self._outputs)
        self._run("aws_caller_info")
        for number, hosts in enumerate(tasks):
            known = len(self._notes["records"])
            ready = [one._replace(options=given) for one in hosts if (given := with_outputs(one.options, outputs))]
            results = self._run_hosts(ready, check, {**briefing, "span": str(number)})
            for result in results:
                outputs.update(outputs_of(result))
            yield results, self._notes["records"][known:]

    def _run_hosts(self, hosts, check, briefing):
        """Where each host has its own resource, it runs while the one before it is about to send its first write."""
        waiting, results = list(hosts), []
        overlap = not check and len({options.get("name") for _module, options in hosts}) == len(hosts)

        def run_next():
            module, options = waiting.pop(0)
            if waiting and overlap:
                self._sandbox.on("iam:[ACDPRTU]*", meanwhile, times=1)
            results.append(self._run(module, check, fails=None, same_run=True, briefing=briefing, **options))

        def meanwhile(_request, proceed):
            if waiting:
                other = threading.Thread(target=run_next)
                other.start()
                other.join()
            return proceed()

        while waiting:
            run_next()
        return results

    def would_change(self):
        """Tell whether the playbook would write again, as one does whose tasks undo each other."""
        tasks = [[host] for hosts in self.tasks for host in hosts]
        return any(
            one["changed"] or one.get("failed") for results, _records in self.play(tasks, check=True) for one in results
        )

    def has_rivals(self):
        """Tell whether two hosts of one task want one resource in different ways. This applies the playbook."""
        twice = [[host] for hosts in self.tasks for host in (*hosts, *hosts)]
        outcomes = iter(self.play(twice))
        rivals = False
        for hosts in self.tasks:
            results = [result for _run in range(2 * len(hosts)) for result in next(outcomes)[0]]
            rivals |= any(result["changed"] for result in results[len(hosts) :])
        self.build()
        return rivals

    def review(self):
        """Return each task's records. The playbook then ends before a task that the check finds it cannot run."""
        by_task = []
        for results, records in self.play(self.tasks, check=True, reported=True):
            if any(one.get("failed") or "A real run would stop" in str(one["warnings"]) for one in results):
                break
            by_task.append(records)
        del self.tasks[len(by_task) :]
        return by_task

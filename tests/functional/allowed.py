"""What everybody may do in a generated account, by the sandbox's own evaluator."""

import itertools
import json
import re
from typing import NamedTuple

from tests.functional.policy_holders import attempt
from tests.sandbox.evaluator import allows, allows_in_account, listed
from tests.support import ACCOUNT, IAM, policy

OUTSIDER = "arn:aws:iam::999999999999:root"
ISSUER = "oidc.example.com"
PROVIDER = f"{IAM}oidc-provider/{ISSUER}"
BUCKET = "logs"
OBJECT = f"arn:aws:s3:::{BUCKET}/a"
QUEUE = f"arn:aws:sqs:us-east-1:{ACCOUNT}:jobs"
ACTIONS = ("s3:GetObject", "s3:PutObject", "sqs:SendMessage")
# Whoever may do this can give itself all the rest.
ADMINISTERING = ("iam:AttachRolePolicy", f"{IAM}role/any")
REQUESTS = (*itertools.product(ACTIONS, (OBJECT, "arn:aws:s3:::data/a", QUEUE)), ADMINISTERING)
TEAMS = ("ops", "web")


class Somebody(NamedTuple):
    # A role, user or group; or an outsider, a token, an instance or a function.
    kind: str
    # Of a stack's role, its logical id. Of a token, its audience.
    name: str = ""


class Allowed(NamedTuple):
    # Somebody, an action and a resource.
    requests: frozenset
    # Somebody, and a role that it can act as in one step.
    steps: frozenset
    # The requests that IAM's policies allow by themselves.
    by_iam: frozenset
    # Of each principal, its ARN and the teams that its requests can be tagged with.
    arns: dict
    teams: dict

    def reached_by(self, source):
        """Return the roles that it can act as, by any chain."""
        reached, unvisited = set(), [source]
        while unvisited:
            caller = unvisited.pop()
            found = {role for one, role in self.steps if one == caller} - reached - {source}
            reached |= found
            unvisited += found
        return reached

    def own(self, who):
        return {(action, resource) for one, action, resource in self.requests if one == who}

    def through_any_role(self, source):
        return self.own(source).union(*map(self.own, self.reached_by(source)))

    def everything(self):
        """Return each request with all who can make it, as themselves or as a role."""
        sources = {who for who, *_rest in (*self.requests, *self.steps)}
        return {(source, *request) for source in sources for request in self.through_any_role(source)}


def allowed_now(aws):
    details = aws("iam").get_account_authorization_details(Filter=["Role", "User", "Group", "LocalManagedPolicy"])
    stored = attempt(aws("s3").get_bucket_policy, Bucket=BUCKET)
    of_bucket = json.loads(stored["Policy"]) if "Policy" in stored else policy()
    principals = {one.who: one for one in _principals(details)}
    roles = [one for one in principals.values() if one.who.kind == "role"]

    requests = {(Somebody("outsider"), *one) for one in REQUESTS if _allows_outsider(of_bucket, *one)}
    steps = {*_entrances(aws("iam"), roles), *_workloads(aws, details, principals)}
    by_iam = {(caller.who, *one) for caller in principals.values() for one in REQUESTS if caller.may(*one, policy())}
    requests |= {(who, action, resource) for who, action, resource in by_iam if resource != OBJECT}
    for caller in principals.values():
        requests |= {(caller.who, action, OBJECT) for action in ACTIONS if caller.may(action, OBJECT, of_bucket)}
        for role in roles if caller.who.kind != "group" else ():
            if caller.may("sts:AssumeRole", role.arn, role.trust, role.as_resource()):
                steps.add((caller.who, role.who))
    arns, teams = ({who: getattr(one, key) for who, one in principals.items()} for key in ("arn", "teams"))
    return Allowed(frozenset(requests), frozenset(steps), frozenset(by_iam), arns, teams)


class _Principal(NamedTuple):
    who: Somebody
    arn: str
    documents: list
    boundary: dict | None
    trust: dict | None
    tags: dict

    def may(self, action, resource, resource_policy, about_resource=None):
        if self.who.kind == "group":
            return any(allows(self.documents, action, resource, context=one) for one in self._contexts())
        policies = self.documents, self.boundary, resource_policy
        contexts = ({**one, **(about_resource or {})} for one in self._contexts())
        return any(allows_in_account(*policies, action, resource, self.arn, context) for context in contexts)

    def as_resource(self):
        return {f"aws:ResourceTag/{key}": value for key, value in self.tags.items()}

    @property
    def teams(self):
        """Whoever may tag a session chooses its team. A group's members may be of any."""
        statements = listed(self.trust["Statement"]) if self.trust else ()
        is_open = self.who.kind == "group" or any("sts:TagSession" in one["Action"] for one in statements)
        return (None, *TEAMS) if is_open else (self.tags.get("team"),)

    def _contexts(self):
        for team in self.teams:
            tag = {"aws:PrincipalTag/team": team} if team else {}
            yield {"aws:PrincipalArn": self.arn, "aws:PrincipalAccount": ACCOUNT, **tag}


def _principals(details):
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

    for kind in ("Role", "User", "Group"):
        for entity in details[f"{kind}DetailList"]:
            yield _Principal(
                Somebody(kind.lower(), _plain(entity[f"{kind}Name"])),
                entity["Arn"],
                held(entity),
                documents.get(entity.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn")),
                entity.get("AssumeRolePolicyDocument"),
                {tag["Key"]: tag["Value"] for tag in entity.get("Tags", ())},
            )


def _plain(name):
    return re.sub(r"(?:app|extra)-(\w+)-\w+", r"\1", name)


def _allows_outsider(resource_policy, action, resource):
    context = {"aws:PrincipalArn": OUTSIDER, "aws:PrincipalAccount": OUTSIDER.split(":")[4]}
    return allows(resource_policy, action, resource, OUTSIDER, context)


def _entrances(iam, roles):
    audiences = attempt(iam.get_open_id_connect_provider, OpenIDConnectProviderArn=PROVIDER).get("ClientIDList", ())
    for role in roles:
        if _allows_outsider(role.trust, "sts:AssumeRole", role.arn):
            yield Somebody("outsider"), role.who
        for audience in audiences:
            token = {"Federated": PROVIDER}, {f"{ISSUER}:aud": audience}
            if allows(role.trust, "sts:AssumeRoleWithWebIdentity", role.arn, *token):
                yield Somebody("token", audience), role.who


def _workloads(aws, details, principals):
    """Yield the instance and the stack's function, each with its role if that exists."""
    [reservation] = aws("ec2").describe_instances()["Reservations"]
    profile = reservation["Instances"][0].get("IamInstanceProfile", {}).get("Arn")
    for role in details["RoleDetailList"]:
        if profile in (one["Arn"] for one in role["InstanceProfileList"]):
            yield Somebody("instance"), Somebody("role", _plain(role["RoleName"]))

    deployed = attempt(aws("cloudformation").get_template, StackName="app").get("TemplateBody", {"Resources": {}})
    if function := deployed["Resources"].get("Job"):
        role = Somebody("role", function["Properties"]["Role"].rpartition("/")[2])
        if role in principals:
            yield Somebody("function"), role

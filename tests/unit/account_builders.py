"""Accounts as plain values, and the paths in them as sentences."""

from ansible_collections.steady.aws.plugins.module_utils._access.entries import ManagedPolicy
from ansible_collections.steady.aws.plugins.module_utils._access.model import Model, UnreadableError
from ansible_collections.steady.aws.plugins.module_utils._access.paths.audit import Audit
from ansible_collections.steady.aws.plugins.module_utils._access.paths.cast import Cast, generated_names_in
from ansible_collections.steady.aws.plugins.module_utils._access.paths.opened import GraphPair
from ansible_collections.steady.aws.plugins.module_utils._access.paths.titles import Titles
from ansible_collections.steady.aws.plugins.module_utils._account.principal import Principal
from ansible_collections.steady.aws.plugins.module_utils._account.relations import address_of
from ansible_collections.steady.aws.plugins.module_utils._aws.connection import Identity
from ansible_collections.steady.aws.plugins.module_utils._kinds.iam import GROUP, ROLE, USER
from ansible_collections.steady.aws.plugins.module_utils._policy.explain.paths import path_rank, path_sentence

OWN = "123456789012"
IAM = f"arn:aws:iam::{OWN}:"
ADMIN = "arn:aws:iam::aws:policy/AdministratorAccess"


def statement(effect, action, resource="*", **condition):
    """Return a statement. Each keyword is a condition operator, with its tests."""
    return {"Effect": effect, "Action": action, "Resource": resource, **({"Condition": condition} if condition else {})}


def allow(action, resource="*", **condition):
    return statement("Allow", action, resource, **condition)


def deny(action, resource="*", **condition):
    return statement("Deny", action, resource, **condition)


def document(*statements):
    return {"Version": "2012-10-17", "Statement": list(statements)}


def trusts(name, kind="AWS", action="sts:AssumeRole", effect="Allow", **condition):
    tests = {"Condition": condition} if condition else {}
    return {"Effect": effect, "Principal": {kind: name}, "Action": action, **tests}


def service(name, **condition):
    return trusts(f"{name}.amazonaws.com", "Service", **condition)


def holder(kind, name, statements, **fields):
    return Principal(kind, name, {"own": document(*statements)} if statements else {})._replace(**fields)


def role(name, *statements, trust=(), **fields):
    return holder(ROLE, name, statements, trust=document(*trust or [service("events")]), **fields)


def user(name, *statements, **fields):
    return holder(USER, name, statements, **fields)


def group(name, *statements, **fields):
    return holder(GROUP, name, statements, **fields)


def admin(*trust, name="admin", **fields):
    return role(name, trust=trust, attached=(ADMIN,), **fields)


class Fixed(Model):
    """A model with these entries. An exception among them stands for one that cannot be read."""

    def __init__(self, entries, partition="aws"):
        super().__init__(Identity(f"arn:{partition}:iam::{OWN}:user/caller", OWN, "AIDACALLER"), "eu-west-1")
        self.entries = entries

    def work_out(self, address, name):
        if isinstance(self.entries.get(address), Exception):
            raise UnreadableError(str(self.entries[address]))
        return self.entries.get(address)

    def candidates(self, reference):
        return {address: principal.name for address, principal in self.principals.items()}

    def list_entries(self):
        kinds = ("role", "user", "group", "policy")
        return {
            one: entry for one, entry in self.entries.items() if one.kind in kinds and ":aws:policy/" not in one.name
        }

    def prefetch(self, names):
        pass

    def note_spared(self, address, name):
        pass


def account(*principals, partition="aws", workloads=None, **policies):
    """Return an account. Each keyword is the name of a managed policy, with its statements."""
    managed = [ManagedPolicy(f"{IAM}policy/{name}", document(*statements)) for name, statements in policies.items()]
    managed.append(ManagedPolicy(ADMIN, document(allow("*"))))
    entries = {principal.address: principal for principal in principals} | {address_of(one.arn): one for one in managed}
    return Fixed(entries | (workloads or {}), partition)


def ways_to_administrator(*principals, **policies):
    """Return the sentence for each one who can become an administrator, and is none yet."""
    findings = Audit(account(*principals, **policies)).administrators()
    return sorted(path_sentence(Titles().path(one.who, one.steps)) for one in findings if one.steps)


def opened(before, after, **policies):
    """Return the sentences for what a change opens. `after` has only the principals that change."""
    models = account(*before, **policies), account(*before, *after, **policies)
    openings = GraphPair(*models, Cast(generated_names_in(*models))).openings()
    return list(map(path_sentence, sorted((Titles().path(one.source, one.steps) for one in openings), key=path_rank)))

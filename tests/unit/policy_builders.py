"""Short ways to write the policies in tables."""

from ansible_collections.steady.aws.plugins.module_utils._policy.model.change import Policies, PolicyChange
from ansible_collections.steady.aws.plugins.module_utils._policy.model.names import THE_POLICY, PolicyRef, Slot, Subject

OWN, FRIEND, OTHER = "111111111111", "222222222222", "333333333333"
ROLE = f"arn:aws:iam::{OWN}:role/web"
BUCKET = "arn:aws:s3:::assets"
GITHUB = "token.actions.githubusercontent.com"


def allow(action="s3:GetObject", resource="*", **fields):
    statement = {"Effect": "Allow", "Action": action, "Resource": resource, **fields}
    return {field: value for field, value in statement.items() if value is not None and f"Not{field}" not in fields}


def deny(*arguments, **fields):
    return allow(*arguments, Effect="Deny", **fields)


def when(operator, values, key="k", **fields):
    return allow(Condition={operator: {key: values}}, **fields)


def trust(principal, action="sts:AssumeRole", **condition):
    principal = principal if isinstance(principal, dict) else {"AWS": principal}
    return allow(action, None, Principal=principal, Condition=condition or None)


def oidc(host=GITHUB, account=OWN, **claims):
    """Each keyword is an operator, with a mapping of claims."""
    condition = {name: {f"{host}:{claim}": value for claim, value in tests.items()} for name, tests in claims.items()}
    provider = {"Federated": f"arn:aws:iam::{account}:oidc-provider/{host}"}
    return trust(provider, "sts:AssumeRoleWithWebIdentity", **condition)


def policy(statements):
    """A document stays as it is."""
    return statements if "Statement" in statements else {"Version": "2012-10-17", "Statement": statements}


def ref(label):
    """Return the reference to a policy that is shown as this label."""
    slot = next(slot for slot in Slot if label.startswith(slot.value))
    return PolicyRef(slot, label.removeprefix(slot.value))


def labelled(documents, *others, origins=None, **fields):
    """Return policies from their labels. Among the origins, the empty label has the principal itself."""
    origins = dict(origins or {})
    principal = origins.pop("", None)
    by_ref = {ref(label): document for label, document in documents.items()}
    return Policies(
        by_ref, *others, origins={ref(label): one for label, one in origins.items()}, principal=principal, **fields
    )


def subject(title):
    return Subject(*title.split(" ", 1))


def change(before, after, kind="identity", partial=False, label="the policy"):
    sides = (side if isinstance(side, Policies) else labelled({label: policy(side)}) for side in (before, after))
    return PolicyChange(subject("role web"), kind, *sides, partial)


def bounded(statements, boundary):
    return Policies({THE_POLICY: policy(statements)}, None if boundary is None else policy(boundary))

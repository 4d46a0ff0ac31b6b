"""Random policies and requests from one small vocabulary, so that they often meet."""

import copy

from tests.functional.policy_model import listed

ONE, TWO = "111111111111", "222222222222"
ROLE, USER = f"arn:aws:iam::{ONE}:role/web", f"arn:aws:iam::{TWO}:user/ann"
BUCKET = "arn:aws:s3:::"

ACTION_PATTERNS = [
    "*",
    "s3:*",
    "s3:Get*",
    "S3:*object",
    "s3:GetObject",
    "s3:PutObject",
    "s3:?etObject",
    "iam:*",
    "iam:GetRole",
]
ACTIONS = ["s3:GetObject", "s3:PutObject", "s3:GetAcl", "s3:SetObject", "s3:List", "iam:GetRole", "iam:Tag", "ec2:Run"]
RESOURCE_PATTERNS = [
    *("*", "arn:aws:s3", "arn:*:*:*:*:a*", f"arn:aws:iam::{ONE}:*", "arn:aws:iam::*:role/?"),
    *(
        BUCKET + name
        for name in ("*", "a", "a/*", "a/b*", "*/b", "a/${aws:username}", "${aws:username, 'a'}/*", "a/${*}")
    ),
]
RESOURCES = [
    *("*", f"arn:aws:iam::{ONE}:role/a", f"arn:aws:iam::{TWO}:role/a", "arn:aws-cn:sqs:r:1:a:b"),
    *(BUCKET + name for name in ("a", "b", "a/a", "a/b", "a/bc", "b/b", "b/a", "a/*")),
]
PRINCIPAL_PATTERNS = [
    *("*", {"AWS": "*"}, {"AWS": ONE}, {"AWS": f"arn:aws:iam::{TWO}:root"}, {"AWS": ROLE}, {"AWS": [ROLE, USER]}),
    *({"Service": "ec2.amazonaws.com"}, {"AWS": USER, "Federated": "idp.example.com"}),
]
PRINCIPALS = [
    *(None, ROLE, USER, f"arn:aws:sts::{ONE}:assumed-role/web/job", f"arn:aws:iam::{ONE}:user/bob"),
    *(f"arn:aws:iam::{TWO}:role/web", {"Service": "ec2.amazonaws.com"}, {"Federated": "idp.example.com"}),
]

_STRINGS = [f"String{no}{how}" for how in ("Equals", "Like", "EqualsIgnoreCase") for no in ("", "Not")]
_ORDERS = ["Equals", "NotEquals", "LessThan", "LessThanEquals", "GreaterThan", "GreaterThanEquals"]
# For each key: its operators, the values that policies have, and the values that requests have.
KEYS = {
    "aws:username": (_STRINGS, ["a", "b", "A", "a*", "?"], ["a", "b", "A", "ab", "bc"]),
    "test:team": (_STRINGS, ["a", "b*", "*", "${aws:username}", "${aws:username}*"], ["a", "b", "A", "ab", "b*", ""]),
    "aws:TagKeys": (
        [f"{quantifier}:{name}" for quantifier in ("ForAllValues", "ForAnyValue") for name in _STRINGS],
        ["a", "b", "a*", "${aws:username}"],
        ["a", "b", "c", ["a", "b"], ["a", "c"], ["a", "ab"], ["A", "b", "c"]],
    ),
    "test:count": ([f"Numeric{name}" for name in _ORDERS], [1, "2", 2.5], ["0", "1", "1.5", "2", "2.2", "2.5", "3"]),
    "aws:CurrentTime": (
        [f"Date{name}" for name in _ORDERS],
        ["2020-01-01", "2020-01-01T01:00:00+01:00", "1577836801"],
        ["2019-01-01T00:00:00Z", "1577836800", "1577836800.5", "2020-01-01T00:00:01Z", "2021-01-01T00:00:00Z"],
    ),
    "aws:SourceIp": (
        ["IpAddress", "NotIpAddress"],
        ["10.0.0.0/8", "10.0.0.0/9", "10.128.0.0/9", "10.0.0.1", "::/0"],
        ["10.0.0.1", "10.0.0.2", "10.200.0.1", "11.0.0.0", "::1"],
    ),
    "aws:SecureTransport": (["Bool"], [True, "false"], ["true", "false"]),
    "aws:SourceArn": (
        ["ArnLike", "ArnEquals", "ArnNotLike", "ArnNotEquals", "StringLike"],
        ["arn:aws:s3:::*", "arn:*:*:*:*:a", "arn:aws:s3:::a", "arn:*:b"],
        [f"{BUCKET}a", f"{BUCKET}b", "arn:aws:sqs:r:1:a", "arn:aws:sqs:r:1:x:a"],
    ),
}


class World:
    """Keeps to a few condition keys."""

    def __init__(self, rng, with_principals):
        self.rng = rng
        self.with_principals = with_principals
        self.keys = rng.sample(sorted(KEYS), 2)

    def policy(self):
        return {"Version": "2012-10-17", "Statement": [self.statement() for _round in range(self.rng.randint(1, 4))]}

    def statement(self):
        rng = self.rng
        statement = {"Effect": "Allow" if rng.random() < 0.7 else "Deny"}
        statement[self._field("Action")] = self._some(ACTION_PATTERNS)
        statement[self._field("Resource")] = "*" if rng.random() < 0.3 else self._some(RESOURCE_PATTERNS)
        if self.with_principals:
            statement[self._field("Principal")] = rng.choice(PRINCIPAL_PATTERNS)
        for key in rng.choices(self.keys, k=rng.randrange(3)):
            operators, values, _requested = KEYS[key]
            operator, written = rng.choice(operators) + "IfExists" * (rng.random() < 0.2), self._some(values)
            if rng.random() < 0.15:
                operator, written = "Null", rng.choice([True, "false"])
            statement.setdefault("Condition", {}).setdefault(operator, {})[key] = written
        return statement

    def edited(self, policy):
        statements = copy.deepcopy(policy["Statement"])
        index, other = self.rng.randrange(len(statements)), self.statement()
        how = self.rng.choice(["add", "remove", "Action", "Resource", "Principal", "Condition", "Condition"])
        if how == "add" or (how == "remove" and len(statements) == 1):
            statements.append(other)
        elif how == "remove":
            del statements[index]
        else:
            kept = {field: value for field, value in statements[index].items() if not field.endswith(how)}
            statements[index] = kept | {field: value for field, value in other.items() if field.endswith(how)}
        return {**policy, "Statement": statements}

    def request(self):
        rng = self.rng
        keys = [key for key in dict.fromkeys([*self.keys, "aws:username"]) if rng.random() < 0.8]
        return {
            "action": rng.choice(ACTIONS),
            "resource": rng.choice(RESOURCES),
            "principal": rng.choice(PRINCIPALS) if self.with_principals else None,
            "context": {key: rng.choice(KEYS[key][2]) for key in keys},
        }

    def _field(self, name):
        return f"Not{name}" if self.rng.random() < 0.15 else name

    def _some(self, values):
        return self.rng.sample(values, self.rng.randint(1, 2))


def rewritten(policy, rng):
    """Return a policy with other statements, and the same meaning."""
    rewrite = rng.choice([_split, _with_a_narrower_copy, _with_if_exists_spelt_out, _split_by_a_condition])
    return {**policy, "Statement": [new for old in policy["Statement"] for new in rewrite(old, rng)]}


def _split(statement, rng):
    field = rng.choice(["Action", "Resource"])
    return [{**statement, field: one} for one in listed(statement[field])] if field in statement else [statement]


def _with(statement, operator, key, value):
    condition = statement.get("Condition", {})
    if key in condition.get(operator, {}):
        return statement
    return {**statement, "Condition": {**condition, operator: {**condition.get(operator, {}), key: value}}}


def _with_a_narrower_copy(statement, rng):
    return [statement, _with(statement, "StringLike", "test:extra", rng.choice(["a*", "*b"]))]


def _split_by_a_condition(statement, rng):
    halves = rng.choice([("StringLike", "StringNotLike", "a*"), ("IpAddress", "NotIpAddress", "10.0.0.0/8")])
    return [_with(statement, operator, f"test:{halves[0]}", halves[2]) for operator in halves[:2]]


def _with_if_exists_spelt_out(statement, rng):
    for operator, keys in statement.get("Condition", {}).items():
        plain, (key, *others) = operator.removesuffix("IfExists"), keys
        rest = {name: tests for name, tests in statement["Condition"].items() if name != operator}
        if plain != operator and ":" not in operator and not others and not {plain, "Null"} & set(rest):
            bare = {**statement, "Condition": rest}
            return [_with(bare, plain, key, keys[key]), _with(bare, "Null", key, True)]
    return [statement]

"""A plain reading of IAM's rules for one request. It shares nothing with the collection, so it can judge it."""

import functools
import ipaddress
import json
import operator
import re
from datetime import UTC, datetime
from decimal import Decimal

_ARN_FIELDS = 6
_TOKEN = re.compile(r"\$\{[^}]*\}|.", re.DOTALL)
_VARIABLE = re.compile(r"\$\{\s*(.*?)\s*(?:,\s*'(.*)'\s*)?\}", re.DOTALL)
_ANY_RUN, _ANY_ONE = object(), object()


def allows(documents, action, resource, principal=None, context=None, boundary=None):
    """Tell whether the documents allow a request, and the boundary, which is one more document, does too.

    `principal` is an ARN, or a pair in a dict, such as {"Service": "ec2.amazonaws.com"}. None is an anonymous caller.
    `context` maps condition keys to a value or a list of values, and nothing is added to it.
    """
    request = action, resource, principal, context
    return _effects(documents, *request) == {"Allow"} and (
        boundary is None or _effects(boundary, *request) == {"Allow"}
    )


def allows_in_account(documents, boundary, resource_policy, action, resource, caller, context):
    """Tell whether a role or a user may make a request to a resource of its own account, by the policies of both.

    A resource's policy that names the caller is enough. One that names only the account leaves it to IAM, which then
    decides alone, except for a role, whose trust must always agree.
    """
    request = action, resource, caller, context
    own, theirs = _effects(documents, *request), _effects(resource_policy, *request)
    within = {"Allow"} if boundary is None else _effects(boundary, *request)
    if "Deny" in own | theirs | within:
        return False

    def grants_to(name):
        named = [one for one in listed(resource_policy["Statement"]) if name in _aws_principals(one)]
        return bool(_effects({**resource_policy, "Statement": named}, *request))

    # A boundary limits what is granted to a role by its ARN, but not what is granted to a user.
    is_named = grants_to("*") or (grants_to(caller) and (bool(within) or ":user/" in caller))
    return is_named or bool(own and within and (theirs or not action.startswith("sts:")))


def _aws_principals(statement):
    named = statement["Principal"]
    return ["*"] if named == "*" else listed(named.get("AWS", []))


def _effects(documents, action, resource, principal, context):
    """Return the effects of the statements that apply to a request."""
    context = {key.lower(): [_text(item) for item in listed(value)] for key, value in (context or {}).items()}
    principal = {"AWS": principal} if isinstance(principal, str) else principal or {}
    return {
        statement["Effect"]
        for document in listed(documents)
        for statement in listed(document["Statement"])
        if _applies(statement, action, resource, principal, context, document.get("Version") == "2012-10-17")
    }


def listed(value):
    return list(value) if isinstance(value, list | tuple | set | frozenset) else [value]


def _text(value):
    return json.dumps(value) if isinstance(value, bool) else str(value)


def _applies(statement, action, resource, principal, context, has_variables):
    variables = context if has_variables else None
    spares = statement["Effect"] == "Deny" and "NotPrincipal" in statement
    tests = {
        "Action": lambda pattern: _fits(_tokens(pattern.strip().lower()), action.lower()),
        "Resource": lambda pattern: _resource_fits(_tokens(pattern, variables), resource),
        "Principal": lambda named: _names(named, principal, _is if spares else _covers),
    }
    return all(
        any(map(test, listed(statement[prefix + element]))) != bool(prefix)
        for element, test in tests.items()
        for prefix in ("", "Not")
        if prefix + element in statement
    ) and all(
        _holds(name, context.get(key.lower()), [_text(value) for value in listed(values)], variables)
        for name, keys in statement.get("Condition", {}).items()
        for key, values in keys.items()
    )


def _tokens(pattern, variables=None, wildcards=True):
    """Split a pattern into characters and wildcards. None means that a variable has no value."""
    tokens = []
    for piece in pattern if variables is None else _TOKEN.findall(pattern):
        if len(piece) == 1:
            tokens.append({"*": _ANY_RUN, "?": _ANY_ONE}.get(piece, piece) if wildcards else piece)
            continue
        key, default = _VARIABLE.fullmatch(piece).groups()
        values = [key] if key in ("*", "?", "$") else variables.get(key.lower(), [])
        value = values[0] if len(values) == 1 else default
        if value is None:
            return None
        tokens.extend(value)
    return tuple(tokens)


@functools.lru_cache(maxsize=4096)
def _expression(tokens):
    wildcards = {_ANY_RUN: ".*", _ANY_ONE: "."}
    return re.compile("".join(wildcards.get(token) or re.escape(token) for token in tokens), re.DOTALL)


def _fits(tokens, text):
    return tokens is not None and _expression(tokens).fullmatch(text) is not None


def _fields(tokens):
    fields = [()]
    for token in tokens:
        if token == ":" and len(fields) < _ARN_FIELDS:
            fields.append(())
        else:
            fields[-1] += (token,)
    return fields


def _arn_fits(tokens, arn):
    """Each of the six fields matches by itself. The fields that a pattern lacks are wildcards."""
    parts = arn.split(":", _ARN_FIELDS - 1)
    return tokens is not None and len(parts) == _ARN_FIELDS and all(map(_fits, _fields(tokens), parts))


def _resource_fits(tokens, resource):
    return _arn_fits(tokens, resource) if tokens and ":" in tokens else _fits(tokens, resource)


def _names(named, principal, stands_for):
    if named == "*" or "*" in listed(named.get("AWS", [])):
        return True
    return any(
        stands_for(name, caller) if kind == "AWS" else name == caller
        for kind, caller in principal.items()
        for name in listed(named.get(kind, []))
    )


def _is(name, caller):
    """To escape a Deny, a caller must be listed itself."""
    root = r"^arn:[\w-]+:iam::(\d+):root$"
    return re.sub(root, r"\1", _text(name)) == re.sub(root, r"\1", caller)


def _covers(name, caller):
    """An account covers all that is in it, and a role its sessions."""
    name = _text(name)
    account = caller.split(":")[4] if caller.count(":") >= 5 else caller
    if name in (caller, account) or re.fullmatch(rf"arn:[\w-]+:iam::{re.escape(account)}:root", name):
        return True
    session = re.fullmatch(r"arn:([\w-]+):sts::(\d+):assumed-role/([^/]+)/.+", caller)
    role = re.fullmatch(r"arn:([\w-]+):iam::(\d+):role/(?:.*/)?([^/]+)", name)
    return bool(session and role) and session.groups() == role.groups()


def _seconds(text):
    if re.fullmatch(r"-?\d+(\.\d+)?", text):
        return Decimal(text)
    moment = datetime.fromisoformat(text + "-01" if re.fullmatch(r"\d{4}-\d\d", text) else text)
    return Decimal(str(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()))


def _ordered(read, compare):
    return lambda value, wanted, variables: compare(read(value), read(wanted))


def _equal_ignoring_case(value, wanted, variables):
    tokens = _tokens(wanted, variables, wildcards=False)
    return tokens is not None and "".join(tokens).lower() == value.lower()


def _in_network(value, wanted, variables):
    return ipaddress.ip_address(value) in ipaddress.ip_network(wanted, strict=False)


_ORDERS = {
    "Equals": operator.eq,
    "LessThan": operator.lt,
    "LessThanEquals": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanEquals": operator.ge,
}
_TESTS = {
    "StringEquals": lambda value, wanted, variables: _fits(_tokens(wanted, variables, wildcards=False), value),
    "StringEqualsIgnoreCase": _equal_ignoring_case,
    "StringLike": lambda value, wanted, variables: _fits(_tokens(wanted, variables), value),
    "ArnEquals": lambda value, wanted, variables: _arn_fits(_tokens(wanted, variables), value),
    "ArnLike": lambda value, wanted, variables: _arn_fits(_tokens(wanted, variables), value),
    "Bool": _ordered(str.lower, operator.eq),
    "BinaryEquals": _ordered(str, operator.eq),
    "IpAddress": _in_network,
    **{f"Numeric{name}": _ordered(Decimal, compare) for name, compare in _ORDERS.items()},
    **{f"Date{name}": _ordered(_seconds, compare) for name, compare in _ORDERS.items()},
}
_NEGATED = (
    *("StringNotEquals", "StringNotEqualsIgnoreCase", "StringNotLike", "ArnNotEquals", "ArnNotLike"),
    *("NumericNotEquals", "DateNotEquals", "NotIpAddress"),
)
OPERATOR = re.compile(rf"(?:(ForAllValues|ForAnyValue):)?({'|'.join([*_TESTS, *_NEGATED, 'Null'])})(IfExists)?")


def _holds(name, values, wanted, variables):
    quantifier, base, if_exists = OPERATOR.fullmatch(name).groups()
    if base == "Null":
        return _text(not values) in map(str.lower, wanted)
    negated, test = base in _NEGATED, _TESTS[base.replace("Not", "")]

    def matches(value, candidate):
        try:
            return test(value, candidate, variables)
        except (ValueError, ArithmeticError):
            return False

    passes = [any(matches(value, candidate) for candidate in wanted) != negated for value in values or ()]
    if quantifier:
        return all(passes) if quantifier == "ForAllValues" else any(passes)
    # With several values and no set operator, AWS's simulator fails an operator and its negation alike.
    return passes == [True] if passes else negated or bool(if_exists)

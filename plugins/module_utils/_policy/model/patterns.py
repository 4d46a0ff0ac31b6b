"""Turn the text of an action, resource, principal or condition value into a glob."""

from __future__ import annotations

import functools
import itertools
import re

from ..._values.unknown import UNKNOWN_PATTERN, has_anonymous_unknown, has_unknown
from ..language.document import ACCOUNT_ID, lower
from .budget import UndecidedError
from .globs import ANY_TEXT, FIELD_STAR, STAR, Form, Glob, Style, Symbol, Token, tokenize

MAX_LENGTH = 10_240

_UNKNOWN = re.compile(UNKNOWN_PATTERN)
_UNKNOWN_OR_VARIABLE = re.compile(rf"{UNKNOWN_PATTERN}|\$\{{(?:[*?$]|[^${{}}]*)\}}")
_ROOT = re.compile(r"arn:[^:]+:iam::(?P<account>[^:]+):root")
_ROLE = re.compile(r"arn:(?P<partition>[^:]+):iam::(?P<account>[^:]+):role/(?:.*/)?(?P<name>[^/]+)")
_serials = itertools.count(1)


def anonymous_serial(text: str) -> int:
    """Return a new number if the text has an anonymous unknown value, and otherwise 0.

    Two such texts can differ though they look equal, and the number keeps them apart.
    """
    if has_anonymous_unknown(text):
        return next(_serials)
    return 0


def text_pattern(text: str, style: Style, has_variables: bool = False, form: Form = "text") -> Glob:
    """Return the pattern for a resource or a condition value. Without `has_variables`, ${...} is plain text."""
    if has_unknown(text):
        # An anonymous unknown value must be a new symbol each time, so it cannot come from the cache.
        return _text_pattern(text, style, has_variables, form)
    return _cached_text_pattern(text, style, has_variables, form)


def _text_pattern(text: str, style: Style, has_variables: bool, form: Form) -> Glob:
    if text == "*" and style == "wildcards" and form != "arn":
        return ANY_TEXT
    return Glob(text, _tokens(text, style, has_variables), form)


_cached_text_pattern = functools.lru_cache(maxsize=8192)(_text_pattern)


def action_pattern(text: str) -> Glob:
    """Return the pattern for an action. Actions ignore case, so it matches them in lower case."""
    if has_unknown(text):
        tokens = _tokens(text.strip(), "wildcards")
        return Glob(text, [token if isinstance(token, Symbol) else lower(token) for token in tokens])
    return _cached_action_pattern(text)


@functools.lru_cache(maxsize=32768)
def _cached_action_pattern(text: str) -> Glob:
    name = lower(text.strip())
    if "*" in name or "?" in name:
        return Glob(text, _tokens(name, "wildcards"))
    return Glob(text, name)


def principal_patterns(kind: str, name: str) -> list[Glob]:
    """Return the patterns for the callers that a principal stands for. A role stands for its sessions too.

    In a request, an AWS caller is its ARN, the anonymous caller is empty, and any other is its kind and name, as in
    Service=ec2.amazonaws.com.
    """
    if kind != "AWS":
        name_tokens = [STAR] if name == "*" else _tokens(name, "exact")
        return [Glob(name, [*f"{kind}=", *name_tokens])]
    if name == "*":
        return [ANY_TEXT]
    if account := whole_account(name):
        return [_anyone_in_account(name, account)]
    itself = Glob(name, _tokens(name, "exact"), "arn" if name.count(":") >= 5 else "text")
    if role := _ROLE.fullmatch(name):
        sessions = _tokens(f"arn:{role['partition']}:sts::{role['account']}:assumed-role/{role['name']}/", "exact")
        return [itself, Glob(name, [*sessions, STAR], "arn")]
    return [itself]


def exact_principal_pattern(kind: str, name: str) -> Glob:
    """Return the pattern for just the named caller: a root without the account's users, a role without its sessions."""
    account = whole_account(name)
    if kind == "AWS" and account:
        return Glob(name, [*"arn:", FIELD_STAR, *_tokens(f":iam::{account}:root", "exact")], "arn")
    itself, *_sessions = principal_patterns(kind, name)
    return itself


def whole_account(principal: str) -> str:
    """Return the account id if the principal is a whole account, by its id or its root ARN, or else an empty text."""
    if root := _ROOT.fullmatch(principal):
        return root["account"]
    return principal if ACCOUNT_ID.fullmatch(principal) else ""


def _anyone_in_account(name: str, account: str) -> Glob:
    """Return the pattern arn:*:*::<account>:*."""
    return Glob(name, [*"arn:", FIELD_STAR, ":", FIELD_STAR, *"::", *_tokens(account, "exact"), ":", STAR], "arn")


def _tokens(text: str, style: Style, has_variables: bool = False) -> list[Token]:
    """Split a text into tokens, with a symbol for each unknown value and policy variable."""
    if len(text) > MAX_LENGTH:
        raise UndecidedError(f"a value is longer than {MAX_LENGTH:,} characters")
    tokens: list[Token] = []
    end = 0
    symbolic = _UNKNOWN_OR_VARIABLE if has_variables else _UNKNOWN
    for found in symbolic.finditer(text):
        tokens += tokenize(text[end : found.start()], style)
        tokens.append(_symbol_token(found.group(), style))
        end = found.end()
    return [*tokens, *tokenize(text[end:], style)]


def _symbol_token(text: str, style: Style) -> Token:
    """Return the token for an unknown value or a ${...}."""
    if has_unknown(text):
        return Symbol(text, style, is_variable=False, serial=anonymous_serial(text))
    inner = text.removeprefix("${").removesuffix("}")
    if inner in ("*", "?", "$"):
        # These are escapes for the character itself.
        return inner
    name, comma, quoted_default = inner.partition(",")
    default = quoted_default.strip()[1:-1] if comma else None
    if style == "wildcards":
        # A star in a variable's value is no wildcard.
        style = "exact"
    return Symbol(lower(name.strip()), style, is_variable=True, default=default)

"""Compare AWS policy documents by meaning. This module is public and needs only the standard library."""

from __future__ import annotations

import datetime
import json
import math
import re
import string
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import Any

__all__ = ["Document", "PolicyError", "equivalent", "normalize", "parse", "serialize"]

Document = dict[str, Any]

MAX_SIZE = 1024 * 1024
MAX_DEPTH = 32

_ACCOUNT_ID = re.compile(r"[0-9]{12}")
_ACCOUNT_PLACE = re.compile(r"(Principal(\.AWS)?|Condition\..*:\w*(account|accountid|sourceowner))(\[\d+\])?$", re.I)
_ROOT_PARTITION = re.compile(r"arn:(aws[a-z-]*):iam::[0-9]{12}:root")
_VARIABLE_NAME = re.compile(r"\$\{[^,}']*(?=\}|,[^}]*\})")
_DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")
# str.lower() would also merge letters that AWS may keep apart, such as K and the Kelvin sign.
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class PolicyError(ValueError):
    """The input is not a usable policy document. The message names the place."""


def equivalent(a: object, b: object) -> bool:
    """Tell whether two documents are spellings of one policy. In doubt, they are not."""
    first, second = parse(a), parse(b)
    # A bare account id stands for that account's root in whichever partition the policy lives.
    partitions = set(_ROOT_PARTITION.findall(json.dumps([first, second]))) or {"aws"}
    return any(_key(_canonical(first, name)) == _key(_canonical(second, name)) for name in partitions)


def normalize(document: object, partition: str = "aws") -> Document:
    """Return the canonical form, for comparing and for diffs. Account ids become root ARNs in `partition`."""
    return _canonical(parse(document), partition)


def parse(document: object) -> Document:
    """Turn a mapping or JSON text into plain JSON data, as written. Blank text is the empty document."""
    if isinstance(document, str):
        document = _decode(document)
    if not isinstance(document, Mapping):
        raise PolicyError(f"a policy is a mapping or a JSON object, not {type(document).__name__}")
    plain: Document = _Copier().copy(document, "", 1)
    return plain


def serialize(document: Document) -> str:
    """Return the text to send to AWS. IAM can refuse a document whose first key is not Version."""
    return json.dumps(dict(sorted(document.items(), key=lambda item: item[0] != "Version")), separators=(",", ":"))


class _Pairs(list[tuple[str, Any]]):
    """A JSON object that still has its duplicate keys, so that their place can be named."""


def _decode(text: str) -> object:
    if len(text.encode(errors="replace")) > MAX_SIZE:
        raise PolicyError("the document is larger than 1 MB")
    try:
        decoded = json.loads(text.lstrip("\ufeff").rstrip() or "{}", object_pairs_hook=_Pairs, parse_float=_exact_float)
    except json.JSONDecodeError as error:
        raise PolicyError(f"invalid JSON at line {error.lineno}, column {error.colno}: {error.msg}") from None
    except RecursionError:
        raise PolicyError(f"the document is nested more than {MAX_DEPTH} deep") from None
    except ValueError as error:
        raise PolicyError(f"invalid JSON: {error}") from None
    return _Copier().copy(decoded, "", 1)


def _exact_float(text: str) -> float | str:
    """Keep the digits of a number that a float would respell, such as 1.10."""
    return float(text) if repr(float(text)) == text else text


class _Copier:
    """Copies within a size budget, since YAML aliases can make a small input huge."""

    def __init__(self) -> None:
        self._size = 0

    def copy(self, value: object, place: str, depth: int) -> Any:
        self._size += len(value) + 2 if isinstance(value, str) else 2
        if self._size > MAX_SIZE:
            raise PolicyError("the document is larger than 1 MB")
        if not isinstance(value, (Mapping, list, tuple)):
            return _scalar(value, place)
        if depth > MAX_DEPTH:
            raise PolicyError(f"the document is nested more than {MAX_DEPTH} deep")
        if isinstance(value, (Mapping, _Pairs)):
            return self._object(value.items() if isinstance(value, Mapping) else value, place, depth)
        return [self.copy(item, f"{place}[{index}]", depth + 1) for index, item in enumerate(value)]

    def _object(self, pairs: Iterable[tuple[Any, Any]], place: str, depth: int) -> Document:
        copied: Document = {}
        for key, value in pairs:
            # YAML reads the unquoted operator Null as nothing, which reaches a module as "null".
            name = "Null" if key in (None, "null") and place.endswith(".Condition") else str(key)
            inner = f"{place}.{name}" if place else name
            if name in copied:
                raise PolicyError(f"duplicate key at {inner}")
            self._size += len(name)
            copied[name] = self.copy(value, inner, depth + 1)
        return copied


def _scalar(value: object, place: str) -> object:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if not isinstance(value, (int, float)) or (isinstance(value, float) and not math.isfinite(value)):
        raise PolicyError(f"{place} holds a {type(value).__name__} that JSON cannot express")
    if not _ACCOUNT_PLACE.search(place):
        return int(value) if isinstance(value, int) else float(value)
    if not _ACCOUNT_ID.fullmatch(str(value)):
        raise PolicyError(
            f"{place} is the number {value}, not a 12-digit account id. Quote it: YAML reads a leading zero as octal"
        )
    return str(value)


def _canonical(document: Document, partition: str) -> Document:
    if not document:
        return {}
    canonical = {"Version": "2008-10-17", **document}
    # Before 2012-10-17, ${...} is literal text.
    fold_variables = _fold_variables if canonical["Version"] == "2012-10-17" else str
    if "Statement" in canonical:
        canonical["Statement"] = _sorted_set(
            _statement(item, partition, fold_variables) if isinstance(item, dict) else item
            for item in _listed(canonical["Statement"])
        )
    return canonical


def _statement(statement: Document, partition: str, fold_variables: Callable[[str], str]) -> Document:
    canonical = dict(statement)
    for field, value in statement.items():
        if (field, value) in (("Sid", ""), ("Condition", {})):
            del canonical[field]
        elif field in ("Action", "NotAction"):
            canonical[field] = _texts(value, _lower)
        elif field in ("Resource", "NotResource"):
            canonical[field] = _texts(value, fold_variables)
        elif field in ("Principal", "NotPrincipal"):
            canonical[field] = _principal(value, partition, _is_trust(statement))
        elif field == "Condition" and isinstance(value, dict):
            canonical[field] = {name: _condition(name, tests, fold_variables) for name, tests in value.items()}
    return canonical


def _is_trust(statement: Document) -> bool:
    return any(_lower(str(action)).startswith("sts:") for action in _listed(statement.get("Action")))


def _principal(principal: object, partition: str, in_trust_policy: bool) -> object:
    # Trust policies accept only {"AWS": "*"}, so there the two spellings are not the same.
    if principal == "*" and not in_trust_policy:
        return {"AWS": ["*"]}
    if not isinstance(principal, dict):
        return principal

    def root_arn(text: str) -> str:
        return f"arn:{partition}:iam::{text}:root" if _ACCOUNT_ID.fullmatch(text) else text

    return {kind: _texts(names, root_arn if kind == "AWS" else str) for kind, names in principal.items()}


def _condition(operator: str, tests: object, fold_variables: Callable[[str], str]) -> object:
    if not isinstance(tests, dict):
        return tests
    family = operator.rpartition(":")[2]
    spell: Callable[[str], str] = str
    if family.startswith("Numeric"):
        spell = _shortest_decimal
    elif family.startswith(("String", "Arn")):
        spell = fold_variables
    # Keys that differ only in case are separate tests, which must all hold.
    spellings = Counter(map(_lower, tests))
    return {
        _lower(key) if spellings[_lower(key)] == 1 else key: _texts([_quoted(item) for item in _listed(values)], spell)
        for key, values in tests.items()
    }


def _quoted(value: object) -> object:
    return json.dumps(value) if isinstance(value, (bool, int, float)) else value


def _shortest_decimal(text: str) -> str:
    if not _DECIMAL.fullmatch(text):
        return text
    digits = format(Decimal(text), "f")
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def _fold_variables(text: str) -> str:
    return _VARIABLE_NAME.sub(lambda name: _lower(name.group()), text)


def _lower(text: str) -> str:
    return text.translate(_ASCII_LOWER)


def _texts(value: object, spell: Callable[[str], str]) -> list[Any]:
    return _sorted_set(spell(item) if isinstance(item, str) else item for item in _listed(value))


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _sorted_set(items: Iterable[Any]) -> list[Any]:
    unique = {_key(item): item for item in items}
    return [unique[key] for key in sorted(unique)]


def _key(value: object) -> str:
    """Compare through JSON, because in Python True == 1 == 1.0."""
    return json.dumps(value, sort_keys=True)

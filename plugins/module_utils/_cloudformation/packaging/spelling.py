"""Spell out the local paths that a template builds from loop variables and parameters, so that they can be packaged."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..._values.unknown import has_unknown
from ..template.model import Template
from ..template.resolve import FOR_EACH, Scope, evaluate, fill_in, is_scalar
from ..template.syntax import MAX_SIZE, TemplateError, as_text, write_tree
from .references import LocalPath, in_includes, in_resources, is_local_path, outside_resources


def known_parameters(template: Template, supplied: Mapping[str, Any]) -> Scope:
    """Return the values that are certain before the stack has been read. No secret is among them."""
    values = {}
    for name, declared in template.declarations.items():
        value = supplied.get(name, declared.default)
        if isinstance(value, Mapping) and value.keys() == {"value"}:
            value = value["value"]
        # How a boolean or a float is spelt depends on more than the task.
        items = value if isinstance(value, list) else [value]
        is_plain = all(isinstance(item, (int, str)) and not isinstance(item, bool) for item in items)
        if is_plain and not (declared.no_echo or declared.names_ssm_parameter or has_unknown(value)):
            values[name] = declared.value_of(as_text(value))
    return values


def spell_out_paths(template: Template, values: Scope) -> None:
    """Put its text in place of each expression that gives a local path, in the template's own tree.

    A loop whose variable is in a path becomes one loop for each item, so that all else is still left to CloudFormation.
    """
    speller = _Speller(template, values)
    template.tree["Resources"] = dict(speller.resources(template.tree["Resources"], {}))
    speller.spell_out([*outside_resources(template.tree), *in_includes(template.tree)], {})


class _Speller:
    """In its methods, `items` has the current item of each loop that has been split, by its variable."""

    def __init__(self, template: Template, values: Scope) -> None:
        self._template, self._values = template, values
        self._copied_size = 0

    def resources(self, section: Mapping[str, Any], items: Scope) -> Iterator[tuple[str, Any]]:
        """Yield the entries of a Resources section, or of what a loop repeats, with their paths spelt out."""
        for name, body in section.items():
            match body:
                case [str(variable), collection, dict(fragment)] if name.startswith(FOR_EACH):
                    yield from self._loop(name, variable, collection, fragment, items)
                case _:
                    self.spell_out([*in_resources({name: body}), *in_includes(body)], items)
                    yield name, body

    def spell_out(self, references: Iterable[LocalPath], items: Scope) -> None:
        for reference in references:
            if isinstance(reference.value, str):
                value = reference.value
                for variable, item in items.items():
                    value = fill_in(value, variable, as_text(item))
            else:
                value = evaluate(self._template, reference.value, {**self._values, **items})
            if is_local_path(value) and value:
                reference.replace(value)

    def _loop(
        self, name: str, variable: str, collection: Any, fragment: dict[str, Any], items: Scope
    ) -> Iterator[tuple[str, Any]]:
        own_items = evaluate(self._template, collection, {**self._values, **items})
        is_known = isinstance(own_items, list) and all(map(is_scalar, own_items))
        has_references = any(in_resources(fragment)) or any(in_includes(fragment))
        if is_known and has_references:
            rounds = [self._round(fragment, {**items, variable: item}) for item in own_items]
            unsplit = self._round(fragment, items)
            if any(one != unsplit for one in rounds):
                for number, (item, one) in enumerate(zip(own_items, rounds, strict=True), start=1):
                    yield from _renamed({name: [variable, [item], one]}, f"Item{number}").items()
                return
        yield name, [variable, collection, self._round(fragment, items)]

    def _round(self, fragment: dict[str, Any], items: Scope) -> dict[str, Any]:
        """Return a copy of what a loop repeats, with the paths for these items."""
        self._copied_size += len(write_tree(fragment))
        if self._copied_size > 16 * MAX_SIZE:
            raise TemplateError("its loops expand to far more than CloudFormation's 1 MB")
        return dict(self.resources(copy.deepcopy(fragment), items))


def _renamed(node: Any, suffix: str) -> Any:
    """Add a suffix to the name of each loop in a tree. No two loops of a template may have the same name."""
    if isinstance(node, list):
        return [_renamed(item, suffix) for item in node]
    if not isinstance(node, dict):
        return node
    return {key + suffix if key.startswith(FOR_EACH) else key: _renamed(item, suffix) for key, item in node.items()}

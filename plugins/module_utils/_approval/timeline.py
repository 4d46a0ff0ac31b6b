"""The values that each fact of one resource has along the reviewed run, and the one comparison with them.

Each fact is compared by itself, since hosts come in any order, and a run that is cut off changes only some.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

from .._engine.model.compatibility import has_placeholder, is_compatible_text, unpaired
from .._engine.model.view import ALL_MAY_CHANGE, ANYTHING, Fact, View, label, was_read
from .._values.arns import last_segment
from .._values.text import join_first
from .._values.unknown import show_unknown_names
from .digests import fits

_MOST_NAMED = 3


class How(Enum):
    GONE = "is gone"
    NEW = "is new"
    DIFFERENT = "differs"


class Mismatch(NamedTuple):
    fact: Fact
    how: How
    # The title of the entry that has the fact, unless that goes without saying.
    owner: str = ""

    def __str__(self) -> str:
        return f"{label(self.fact).lstrip('_')}{f' of {self.owner}' if self.owner else ''} {self.how.value}"


def in_words(problems: Iterable[object]) -> str:
    """Name the first few problems, once each."""
    return show_unknown_names(join_first(list(dict.fromkeys(map(str, problems))), _MOST_NAMED))


@dataclass
class _Section:
    """The fields are plain data."""

    # By each fact's name, its distinct values. None is among them if a state says that it is missing.
    values: dict[str, list[Any]] = field(default_factory=dict)
    # How many states list all of its facts, and in how many of those each fact is.
    whole_states: int = 0
    counts: dict[str, int] = field(default_factory=dict)
    # Whether a write may leave any facts at all here.
    is_free: bool = False
    # Whether the review has seen all its facts in AWS, and else which ones.
    is_live: bool = False
    live_facts: dict[str, bool] = field(default_factory=dict)

    def add(self, facts: Mapping[str, Any], is_live: bool) -> None:
        is_whole = ANYTHING not in facts
        self.whole_states += is_whole
        self.is_free |= facts.get(ANYTHING) == ALL_MAY_CHANGE[ANYTHING]
        self.is_live |= is_whole and is_live
        for name, value in facts.items():
            if name != ANYTHING:
                values = self.values.setdefault(name, [])
                if value not in values:
                    values.append(value)
                self.counts[name] = self.counts.get(name, 0) + is_whole
                if is_live and not self.is_live:
                    self.live_facts[name] = True


class Timeline:
    """A fact of which no reviewed state speaks may have any value."""

    def __init__(self, states: Iterable[View] = ()) -> None:
        self._sections: dict[str, _Section] = {}
        # Whether the resource is absent in some state, and whether the review saw that in AWS.
        self._may_be_absent = self._is_live_absent = False
        for state in states:
            self.add(state)

    @classmethod
    def from_json(cls, stored: Any) -> Timeline:
        timeline = cls()
        sections, timeline._may_be_absent, timeline._is_live_absent = stored
        timeline._sections = {name: _Section(**fields) for name, fields in sections.items()}
        return timeline

    def to_json(self) -> Any:
        return [{name: vars(one) for name, one in self._sections.items()}, self._may_be_absent, self._is_live_absent]

    def add(self, state: View, is_live: bool = False) -> None:
        self._may_be_absent |= not state
        self._is_live_absent |= not state and is_live
        for section, facts in state.items():
            self._sections.setdefault(section, _Section()).add(facts, is_live)

    def values(self, fact: Fact) -> list[Any]:
        """Return a fact's values, with None if it may be missing. The list is empty if no state speaks of it."""
        section = self._sections.get(fact[0]) or _Section()
        may_be_missing = self._may_be_absent or section.counts.get(fact[1], 0) < section.whole_states
        return [*section.values.get(fact[1], ()), *([None] if may_be_missing else ())]

    def comes_or_goes(self, link: Fact) -> bool:
        """Tell whether a link is there in some states, and not in others. A policy's name stands for its ARN."""
        section, name = link
        names = (one for one in self._sections.get(section, _Section()).values if last_segment(one).lower() == name)
        return any(None in (values := self.values((section, one))) and any(values) for one in names)

    def was_seen(self, fact: Fact) -> bool:
        """Tell whether the review saw a fact in AWS, and did not only predict it."""
        section = self._sections.get(fact[0]) or _Section()
        return self._is_live_absent or section.is_live or fact[1] in section.live_facts

    def mismatches(self, view: View) -> Iterator[Mismatch]:
        """Yield the facts of a view that have none of their reviewed values."""
        for name in sorted({*view, *self._sections}):
            section = self._sections.get(name) or _Section()
            if was_read(view, name) and not section.is_free:
                yield from self._in_section(name, section, view.get(name, {}))

    def explains(self, fact: Fact, value: Any, apart_from: Any = None) -> bool:
        """Tell whether some state has this value for a fact, or for one whose unknown name may be its."""
        section, name = fact
        names = (one for one in self._sections.get(section, _Section()).values if is_compatible_text(one, name))
        values = (reviewed for one in names for reviewed in self.values((section, one)))
        return any(one == value or (one != apart_from and fits(one, value)) for one in values)

    def _in_section(self, name: str, section: _Section, actual: Mapping[str, Any]) -> Iterator[Mismatch]:
        """A reviewed fact with an unknown name stands for exactly one actual fact."""
        missing = [] if ANYTHING in actual else [one for one in section.values if one not in actual]
        unnamed = [one for one in section.values if one not in actual and has_placeholder(one)]

        def is_reviewed(fact: str) -> bool:
            values, value = self.values((name, fact)), actual.get(fact)
            return not values or value in values or any(fits(one, value) for one in values)

        def stands_for(fact: str, unknown: str) -> bool:
            is_one = is_compatible_text(unknown, fact) and actual.get(fact) is not None
            return is_one and any(fits(one, actual[fact]) for one in section.values[unknown])

        others = [one for one in (*actual, *missing) if one != ANYTHING and one not in unnamed and not is_reviewed(one)]
        for fact in unpaired(others, unnamed, stands_for):
            how = How.DIFFERENT if any(section.values.get(fact, ())) else How.NEW
            yield Mismatch((name, fact), How.GONE if actual.get(fact) is None else how)
        for unknown in (one for one in unnamed if one in missing and None not in self.values((name, one))):
            if not any(stands_for(fact, unknown) for fact in actual):
                yield Mismatch((name, unknown), How.GONE)

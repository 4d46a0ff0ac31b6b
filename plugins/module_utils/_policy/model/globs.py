"""Match wildcard patterns against texts and against each other, and find a text that tells patterns apart.

A glob is a sequence of tokens. `logs/${aws:username}/*` is five characters, a symbol, one more character and a star.
A symbol stands for text that the policy does not give: a policy variable or an unknown value.

Each glob compiles to an automaton. `shortest_text` runs several of them side by side, and so finds a text that matches
`a*` and `*b` but not `ab`, such as `axb`, or proves that there is none.
"""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

from .budget import Budget

# The tokens for the wildcards * and ?.
STAR = "<star>"
ANY_CHAR = "<any char>"
# The same in the first five fields of an ARN, where they do not match a colon.
FIELD_STAR = "<field star>"
FIELD_ANY_CHAR = "<field any char>"

STARS = (STAR, FIELD_STAR)
WILDCARDS = frozenset((STAR, ANY_CHAR, FIELD_STAR, FIELD_ANY_CHAR))
_WILDCARD_TOKENS = {"*": STAR, "?": ANY_CHAR}
_IN_FIELD = {STAR: FIELD_STAR, ANY_CHAR: FIELD_ANY_CHAR}
_ARN_COLONS = 5

# How a text is compared: as by StringEquals, StringEqualsIgnoreCase or StringLike.
Style = Literal["exact", "any case", "wildcards"]
# Whether a pattern is matched field by field, as an ARN. A "resource" is, if it has a colon.
Form = Literal["text", "resource", "arn"]


class Symbol(NamedTuple):
    """A policy variable or an unknown value inside a pattern. Equal symbols stand for the same text."""

    name: str
    style: Style
    is_variable: bool
    # The 'x' of ${name, 'x'}.
    default: str | None = None
    # Makes each anonymous unknown value a different symbol.
    serial: int = 0
    # It is in one of the first five fields of an ARN, and so holds no colon.
    in_field: bool = False


# The length of a token tells its kind, which is quicker to test than its type:
# 1 for a character, 2 for a letter in either case such as "aA", and more for a wildcard or a symbol.
Token: TypeAlias = "str | Symbol"


def tokenize(text: str, style: Style) -> Iterable[str]:
    """Return the tokens of a text that has no symbols."""
    if style == "wildcards":
        return [_WILDCARD_TOKENS.get(letter, letter) for letter in text]
    if style == "any case":
        return [_either_case(letter) for letter in text]
    return text


def _either_case(letter: str) -> str:
    other = letter.swapcase()
    if len(other) == 1 and other != letter:
        return letter + other
    return letter


class Glob:
    """A pattern for texts. A string given as `tokens` makes a pattern that matches just that string."""

    def __init__(self, text: str, tokens: Iterable[Token], form: Form = "text") -> None:
        # The pattern as the policy has it, for display.
        self.text = text
        self._given_tokens = tuple(tokens)
        self._form = form
        self._is_arn = form == "arn" or (form == "resource" and ":" in self._given_tokens)
        self.tokens = _arn_tokens(self._given_tokens) if self._is_arn else self._given_tokens
        # Every match starts with the prefix, which settles most comparisons without an automaton.
        if isinstance(tokens, str) and not self._is_arn:
            self.prefix = tokens
        else:
            self.prefix = _literal_prefix(self.tokens)
        self._rest = self.tokens[len(self.prefix) :]
        self.is_literal = not self._rest
        self.symbols = tuple(token for token in self._rest if isinstance(token, Symbol)) if self._rest else ()

    def may_overlap(self, other: Glob) -> bool:
        """Tell quickly whether some text might match both patterns. Only False is certain."""
        if not (self.prefix.startswith(other.prefix) or other.prefix.startswith(self.prefix)):
            return False
        if not (self._is_arn and other._is_arn):
            return True
        for ours, theirs in zip(self._field_prefixes, other._field_prefixes, strict=False):
            if ours != theirs and not (ours.startswith(theirs) or theirs.startswith(ours)):
                return False
        return True

    @cached_property
    def _field_prefixes(self) -> list[str]:
        """The literal start of each field of an ARN. The resource field comes first, since it differs most often."""
        colons = [index for index, token in enumerate(self.tokens) if token == ":"][:_ARN_COLONS]
        if len(colons) < _ARN_COLONS:
            return []
        *fields, resource = (_literal_prefix(self.tokens[index + 1 :]) for index in colons)
        prefixes = [resource]
        for field in fields:
            # The colon stays, so that "s3:" is no prefix of "s3x:".
            start, colon, _later_fields = field.partition(":")
            prefixes.append(start + colon)
        return prefixes

    def matches(self, text: str) -> bool:
        """Tell whether the text matches. A pattern with a symbol matches nothing, so substitute it first."""
        return text.startswith(self.prefix) and self._accepts(text[len(self.prefix) :])

    def covers(self, other: Glob) -> bool:
        """Tell whether this matches all that `other` does, whatever the symbols stand for. Only True is certain."""
        return self is other or (
            other.prefix.startswith(self.prefix) and self._accepts(other.tokens[len(self.prefix) :])
        )

    def substitute(self, variables: Mapping[str, str | None]) -> Glob | None:
        """Return the pattern with each variable's value in its place. An unknown value becomes its placeholder text.

        Return None if a variable has neither a value nor a default, since the pattern then matches nothing.
        """
        return self._with_texts({one: variables.get(one.name) if one.is_variable else one.name for one in self._given})

    def with_variables(self, variables: Mapping[str, str | None]) -> Glob | None:
        """Return the same for just these variables. All other symbols stay."""
        return self._with_texts(
            {one: variables[one.name] for one in self._given if one.is_variable and one.name in variables}
        )

    @cached_property
    def _given(self) -> list[Symbol]:
        return [token for token in self._given_tokens if isinstance(token, Symbol)]

    def _with_texts(self, texts: Mapping[Symbol, str | None]) -> Glob | None:
        tokens: list[Token] = []
        for token in self._given_tokens:
            if not (isinstance(token, Symbol) and token in texts):
                tokens.append(token)
                continue
            text = token.default if texts[token] is None else texts[token]
            if text is None:
                return None
            tokens += tokenize(text, token.style)
        return Glob(self.text, tokens, self._form)

    def bindings(self, text: str) -> Iterator[tuple[Symbol, str]]:
        """Yield each symbol with a guess at what it must stand for if the text is to match.

        The guess is the earliest and shortest stretch of the text that fits: `a/${v}/c` and "a/b/c" give "b".
        """
        if not self.widened.matches(text):
            return
        tokens = self.widened.tokens
        positions = range(len(text) + 1)
        for index, token in enumerate(self.tokens):
            if not isinstance(token, Symbol):
                continue
            before = Glob("", tokens[:index])
            onwards = Glob("", tokens[index:])
            after = Glob("", tokens[index + 1 :])
            start = min(at for at in positions if before.matches(text[:at]) and onwards.matches(text[at:]))
            end = min((at for at in positions[start + 1 :] if after.matches(text[at:])), default=start)
            yield token, text[start:end]

    @cached_property
    def widened(self) -> Glob:
        """This pattern with a star for each symbol, which matches all that it can match for any of their values."""
        if not self.symbols:
            return self
        tokens: list[Token] = []
        for token in self.tokens:
            if isinstance(token, Symbol):
                tokens.append(FIELD_STAR if token.in_field else STAR)
            else:
                tokens.append(token)
        if self._is_arn and tokens.count(":") < _ARN_COLONS:
            # If the symbols do not supply the missing colons, the ARN is padded at its end.
            tokens.append(STAR)
        return Glob(self.text, tokens)

    @cached_property
    def automaton(self) -> Automaton:
        return Automaton(self.tokens)

    def _accepts(self, rest: Sequence[Token]) -> bool:
        """Tell whether the tokens match what follows the prefix."""
        if self.is_literal:
            return not rest
        return self._rest == (STAR,) or self.automaton.accepts(self.automaton.run(len(self.prefix), rest))


def _literal_prefix(tokens: Sequence[Any]) -> str:
    """Return the plain characters at the start of the tokens."""
    if tokens and max(map(len, tokens)) > 1:
        tokens = list(itertools.takewhile(lambda token: len(token) == 1, tokens))
    return "".join(tokens)


ANY_TEXT = Glob("*", [STAR])


def _arn_tokens(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    """Confine the wildcards and symbols of an ARN to their fields, and pad a short ARN with a star for each field."""
    missing = _ARN_COLONS - tokens.count(":")
    confined: list[Token] = []
    colons = 0
    for index, token in enumerate(tokens):
        # In a short ARN, a symbol may hold the missing colons, so what follows it counts as the last field.
        if colons == _ARN_COLONS or (missing > 0 and isinstance(token, Symbol)):
            return (*confined, *tokens[index:])
        if token == ":":
            colons += 1
        if isinstance(token, Symbol):
            confined.append(token._replace(in_field=True))
        else:
            confined.append(_IN_FIELD.get(token, token))
    if missing:
        confined += [":", FIELD_STAR] * (missing - 1) + [":", STAR]
    return tuple(confined)


class Automaton:
    """Matches input against a pattern, one letter at a time.

    A state is the set of positions in the pattern that the input so far can have reached, held as the bits of an
    integer. Bit n means that the first n tokens are matched, and 0 means that no match is possible any more.

    The input can be another pattern, whose wildcards and symbols then count as letters. That is how `covers` works.
    """

    def __init__(self, tokens: Sequence[Token]) -> None:
        self._end = 1 << len(tokens)
        # For each letter, the positions at which the pattern has it.
        self._positions: dict[Token, int] = {}
        for index, token in enumerate(tokens):
            # "aA" matches "a", "A", and an "aA" of another pattern.
            letters = (token, *token) if len(token) == 2 else (token,)
            for letter in letters:
                self._positions[letter] = self._positions.get(letter, 0) | (1 << index)
        self._stars = self._positions_of(*STARS)
        self._moves: dict[Token, tuple[int, int]] = {}
        self._expected: dict[int, list[str]] = {}

    def run(self, start: int, letters: Iterable[Token]) -> int:
        """Return the state after reading the letters from position `start` of the pattern."""
        state = self._skip_stars(1 << start)
        for letter in letters:
            state = self.step(state, letter)
            if not state:
                break
        return state

    def accepts(self, state: int) -> bool:
        """Tell whether the input so far matches the whole pattern."""
        return state >= self._end

    def step(self, state: int, letter: Token) -> int:
        """Return the state after one more letter."""
        if letter not in self._moves:
            self._moves[letter] = self._move(letter)
        staying, advancing = self._moves[letter]
        return self._skip_stars((state & staying) | ((state & advancing) << 1))

    def expected(self, state: int) -> list[str]:
        """Return the plain characters that the pattern has at the positions of this state."""
        if state not in self._expected:
            self._expected[state] = [
                str(letter) for letter, positions in self._positions.items() if positions & state and len(letter) == 1
            ]
        return self._expected[state]

    def _move(self, letter: Token) -> tuple[int, int]:
        """Return the positions at which a star absorbs the letter, and those at which the letter is a step forward."""
        has_no_colon = letter.in_field if isinstance(letter, Symbol) else letter not in (":", STAR, ANY_CHAR)
        staying = self._stars if has_no_colon else self._positions_of(STAR)
        if isinstance(letter, Symbol) or letter in STARS:
            # It can be of any length, so no ? matches it.
            return staying, self._positions_of(letter)
        if has_no_colon:
            return staying, self._positions_of(letter, ANY_CHAR, FIELD_ANY_CHAR)
        return staying, self._positions_of(letter, ANY_CHAR)

    def _positions_of(self, *tokens: Token) -> int:
        return sum(self._positions.get(token, 0) for token in set(tokens))

    def _skip_stars(self, state: int) -> int:
        """Add the position after each star that is reached, since a star can match nothing."""
        while True:
            further = state | ((state & self._stars) << 1)
            if further == state:
                return state
            state = further


def is_covered(glob: Glob, others: Iterable[Glob], budget: Budget) -> bool:
    """Tell whether one of the others, by itself, matches all that the pattern does. Only True is certain."""
    for other in others:
        if glob.prefix.startswith(other.prefix) and other.may_overlap(glob):
            budget.spend(1 + (len(glob.tokens) - len(other.prefix)) // 2)
            if other.covers(glob):
                return True
    return False


def shortest_text(wanted: Sequence[Glob], unwanted: Sequence[Glob], budget: Budget) -> str | None:
    """Return a text that matches every wanted pattern and no unwanted one, or None if there is none.

    This is a breadth-first search over the states of all the automata together. The patterns must have no symbols.
    """
    needed = [glob.automaton for glob in wanted]
    avoided = [glob.automaton for glob in unwanted]
    spare = _unused_character(unwanted)
    prefix = max((glob.prefix for glob in wanted), key=len)
    # A node has the state of each needed automaton, and each avoided automaton that can still match, with its state.
    start = (
        tuple(automaton.run(0, prefix) for automaton in needed),
        tuple((automaton, automaton.run(0, prefix)) for automaton in avoided),
    )
    budget.spend(len(prefix) * (len(needed) + len(avoided)))
    queue = deque([(prefix, start)])
    seen = {start}
    while queue:
        text, (states, live) = queue.popleft()
        matches_wanted = all(map(Automaton.accepts, needed, states))
        if matches_wanted and not any(automaton.accepts(state) for automaton, state in live):
            return text
        # No other letter can do better than the spare one, a colon, or one that a wanted pattern asks for.
        expected = itertools.chain.from_iterable(map(Automaton.expected, needed, states))
        for letter in dict.fromkeys((spare, ":", *expected)):
            next_states = tuple(automaton.step(state, letter) for automaton, state in zip(needed, states, strict=True))
            budget.spend(len(needed) + 2)
            if not all(next_states):
                continue
            budget.spend(len(live))
            node = next_states, _still_live(live, letter)
            if node not in seen:
                seen.add(node)
                queue.append((text + letter, node))
    return None


def _still_live(live: Iterable[tuple[Automaton, int]], letter: str) -> tuple[tuple[Automaton, int], ...]:
    """Step each automaton, and keep those that can still match."""
    remaining = []
    for automaton, state in live:
        if next_state := automaton.step(state, letter):
            remaining.append((automaton, next_state))
    return tuple(remaining)


def _unused_character(globs: Sequence[Glob]) -> str:
    """Return a character that none of the patterns has, and a readable one if possible."""
    used = {letter for glob in globs for token in glob.tokens if len(token) <= 2 for letter in token}
    candidates = itertools.chain("xzqjkwy0123456789_~", map(chr, itertools.count(0xC0)))
    return next(letter for letter in candidates if letter not in used)

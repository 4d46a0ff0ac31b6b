"""The other accounts that a task can read. Each is read only when a path enters it or comes from it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, partial
from types import MappingProxyType

from .._engine.context import TaskAws
from .._values.errors import TaskError
from .loader import AccountInRun
from .model import Model, UnreadableError

# By account, what gives its model, with all that the run has written or predicts there. That raises UnreadableError.
Linked = Mapping[str, Callable[[], Model]]
NO_LINKS: Linked = MappingProxyType({})


def linked_models(aws: TaskAws) -> Linked:
    return {account: cache(partial(_model_of, aws, account)) for account in aws.linked_accounts}


def need_linked_roles(aws: TaskAws) -> None:
    """Which accounts a path comes upon can change between two runs, so whoever follows paths needs all the roles."""
    for account in aws.linked_accounts:
        aws.need("sts:AssumeRole", {"Arn": aws.task.linked_roles[account]})


def client_in(aws: TaskAws, account: str) -> TaskAws:
    """Return a client in a linked account, or raise UnreadableError."""
    role, journal = aws.task.linked_roles[account], aws.task.journal
    key = f"{aws.identity.account} {aws.identity.user_id.partition(':')[0]} as {role}"

    def log_in() -> TaskAws | str:
        # A denial is waited out, which only the first of the span's tasks should have to do.
        if failure := journal.kept(key):
            return str(failure)
        client = aws.assuming(role).about(f"account {account}")
        try:
            client.connect()
        except TaskError as error:
            failure = f"this caller could not assume {role} ({error.code or 'no answer'})"
            journal.keep(key, failure)
            return failure
        return client

    outcome: TaskAws | str = aws.task.shared.get((client_in, key), log_in)
    if isinstance(outcome, str):
        raise UnreadableError(outcome)
    return outcome


def _model_of(aws: TaskAws, account: str) -> Model:
    return AccountInRun(client_in(aws, account)).model()

"""The iam_access_info task, which says who can do what today."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._access.loader import AccountInRun
from .._access.model import Model, UnreadableError
from .._access.paths.actor import Actor
from .._access.paths.audit import Answer, Audit, Request
from .._access.paths.outsiders import Outsider
from .._access.paths.step import Step, condition_keys, condition_of, sources_of
from .._access.paths.titles import Titles, administrator_policy_at_end
from .._account.principal import Principal
from .._aws.settings import parse_accounts
from .._engine.context import TaskAws
from .._engine.model.mode import Mode
from .._engine.model.resource import Result
from .._engine.secrets.discretion import Discretion
from .._kinds.iam import USER
from .._kinds.registry import KINDS
from .._policy.hints import unknown_action_hints
from .._policy.model.budget import ExhaustedError
from .._policy.model.trusted import Trusted
from .._values.errors import TaskError
from .._values.inputs import Options
from .._values.text import join_titles
from .last_use import last_use_of_users
from .request import Asked, parse_request, with_own_policy

_NO_LAST_USE = (
    "The users' last use is not known. It takes iam:ListUsers, iam:ListAccessKeys and iam:GetAccessKeyLastUsed."
)


def audit_access(options: Options, aws: TaskAws, mode: Mode) -> Result:
    """Answer the task's question, and add the answer to the report."""
    request, trusted = parse_request(options), _trusted(options, mode)
    try:
        model = AccountInRun(aws).model()
        audit = Audit(model)
        asked = request and with_own_policy(aws, model, request)
        findings = audit.able_to_make(asked.request) if asked else audit.administrators()
        entrances = list(audit.entrances(trusted))
    except (UnreadableError, ExhaustedError) as error:
        raise TaskError(f"The question cannot be answered, since {error}.") from None
    users = [
        one.who.principal.name for one in findings if isinstance(one.who, Actor) and one.who.principal.kind is USER
    ]
    last_use = last_use_of_users(aws, users)
    answer = _Describer(
        model, asked, last_use, Titles(with_secrets=Discretion(aws.task.journal).templates_of), audit.in_doubt()
    )
    findings.sort(key=answer.rank)
    gaps = answer.gaps()
    if mode.reported:
        aws.task.output.setdefault("audits", []).append(answer.for_the_report(findings, entrances))
    return {
        "principals": list(map(answer.principal, findings)),
        "outsiders": [_entrance(outsider, step) for outsider, step in entrances],
        "warnings": gaps,
    }


def _trusted(options: Options, mode: Mode) -> Trusted:
    """Return the task's own list or, without one, whom its guards trust."""
    given = parse_accounts("trusted_accounts", options["trusted_accounts"])
    return mode.trusted if given is None else Trusted(tuple(given))


class _Describer:
    """Turns findings into plain data. `last_use` is that of the users, or None if it could not be read."""

    def __init__(
        self,
        model: Model,
        asked: Asked | None,
        last_use: Mapping[str, str] | None,
        titles: Titles,
        in_doubt: Sequence[Principal],
    ) -> None:
        self._model, self._asked, self._last_use = model, asked, last_use
        self._titles, self._in_doubt = titles, in_doubt

    def rank(self, finding: Answer) -> tuple[bool, bool, int, str]:
        """Return a key that sorts outsiders first, then the certain, then the direct."""
        who = finding.who
        return isinstance(who, Actor), not self._is_certain(finding), len(finding.steps), self._titles.of(who)

    def gaps(self) -> list[str]:
        """Say what the answer leaves out."""
        gaps = [f"No answer is certain, since {self._asked.gap}."] if self._asked and self._asked.gap else []
        gaps += unknown_action_hints([self._asked.request.action] if self._asked else [])
        if self._in_doubt:
            who = join_titles([principal.title for principal in self._in_doubt], KINDS.plurals)
            gaps.append(f"Some policies of {who} cannot be read or parsed. They may allow anything, and deny nothing.")
        return gaps if self._last_use is not None else [*gaps, _NO_LAST_USE]

    def principal(self, finding: Answer) -> Result:
        """Return an entry of the result's `principals`."""
        who, steps, permit = finding
        described: Result = {
            "arn": who.arn if isinstance(who, Actor) else who.principal,
            "name": self._titles.of(who),
            "type": who.principal.kind.name if isinstance(who, Actor) else "outsider",
            "certain": self._is_certain(finding),
            "path": [step.in_detail(self._titles.of(step.target)) for step in steps],
            "policy": sources_of(permit.allows) if permit else str(administrator_policy_at_end(who, steps) or ""),
            "condition": condition_of(permit.allows if permit else ()),
            "denied_when": list(filter(None, (condition_of([deny]) for deny in permit.denies))) if permit else [],
        }
        if isinstance(who, Actor):
            described.update(last_used=self._last_used(who), holds=self._model.policy_names(who.principal))
        return described

    def for_the_report(self, findings: Sequence[Answer], entrances: Sequence[tuple[Outsider, Step]]) -> Result:
        """Return the answer with no value from a condition, since the report may be published."""
        request: Request | None = self._asked and self._asked.request
        return {
            "account": self._model.caller.account,
            "action": request and request.action,
            "resource": request and request.resource,
            "principals": list(map(self._reported, findings)),
            "outsiders": [self._titles.path(outsider, (step,)) for outsider, step in entrances],
            "gaps": self.gaps(),
        }

    def _reported(self, finding: Answer) -> Result:
        principal, permit = self.principal(finding), finding.permit
        return {
            **self._titles.path(finding.who, finding.steps),
            **{key: principal[key] for key in ("certain", "policy", "last_used") if key in principal},
            "condition_keys": condition_keys(permit.open_clauses if permit else ()),
            "is_use_known": principal["type"] != USER.name or self._last_use is not None,
        }

    def _is_certain(self, finding: Answer) -> bool:
        return finding.is_certain and not (self._asked and self._asked.gap)

    def _last_used(self, actor: Actor) -> str | None:
        principal = actor.principal
        return (self._last_use or {}).get(principal.name) if principal.kind is USER else principal.last_used or None


def _entrance(outsider: Outsider, step: Step) -> Result:
    """Return an entry of the result's `outsiders`."""
    role = step.target
    return {
        "arn": outsider.principal,
        "name": outsider.title,
        "condition": condition_of(outsider.permit.allows),
        "role": role.arn,
        "role_name": role.principal.name,
        "last_used": role.principal.last_used or None,
    }

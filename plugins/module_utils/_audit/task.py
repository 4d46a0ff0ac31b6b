"""The iam_access_info task, which says who can do what today."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from .._access.linked import client_in, linked_models, need_linked_roles
from .._access.loader import AccountInRun
from .._access.model import UnreadableError
from .._access.paths.actor import Actor
from .._access.paths.audit import Answer, Audit, Request
from .._access.paths.outsiders import Outsider
from .._access.paths.step import Step, condition_keys, condition_of, sources_of
from .._access.paths.titles import Titles, administrator_policy_at_end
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
from .._values.text import group_titles, join_titles
from .last_use import last_use_of_users
from .principal import abilities_of, find_principal, require_principal
from .request import Asked, parse_request, with_own_policy

_NO_LAST_USE = (
    "The users' last use is not known. It takes iam:ListUsers, iam:ListAccessKeys and iam:GetAccessKeyLastUsed."
)


def audit_access(options: Options, aws: TaskAws, mode: Mode) -> Result:
    """Answer the task's question, and add the answer to the report."""
    request, trusted = parse_request(options), _trusted(options, mode)
    require_principal(options["principal"])
    need_linked_roles(aws)
    try:
        audit = Audit(AccountInRun(aws).model(), linked_models(aws))
        asked = request and with_own_policy(aws, audit, request)
        about = (
            None if options["principal"] is None else find_principal(options["principal"], audit, aws.identity.account)
        )
        findings = audit.able_to_make(asked.request, about) if asked else audit.administrators(about)
        becomes = audit.reached_by(about) if about and not asked else []
        entrances = list(audit.entrances(trusted))
        if audit.linked.unread:
            raise UnreadableError("; ".join(audit.linked.unread))
    except (UnreadableError, ExhaustedError) as error:
        raise TaskError(f"The question cannot be answered, since {error}.") from None

    titles = Titles(with_secrets=Discretion(aws.task.journal).templates_of)
    answer = _Describer(audit, asked, _last_use(aws, findings), titles)
    findings.sort(key=answer.rank)
    result: Result = {
        "principals": list(map(answer.principal, findings)),
        "outsiders": [_entrance(outsider, step) for outsider, step in entrances],
        "warnings": answer.gaps(),
    }
    reported = {"account": aws.identity.account, **answer.for_the_report(findings, entrances)}
    if about:
        reported["principal"] = titles.of(about)
    if about and not asked:
        result["principal"] = {**answer.abilities(about), "becomes": list(map(answer.end, becomes))}
        reported["holds"] = result["principal"]["holds"]
        reported["becomes"] = [titles.path(about, one.steps) for one in becomes]
    if mode.reported:
        aws.task.output.setdefault("audits", []).append(reported)
    return result


def _last_use(aws: TaskAws, findings: Iterable[Answer]) -> dict[str, dict[str, str] | None]:
    """Return, for each account with a user in the answer, when those were last used. None is a denied read."""
    users = (one.who for one in findings if isinstance(one.who, Actor) and one.who.principal.kind is USER)
    return {
        account: last_use_of_users(client_in(aws, account) if account in aws.linked_accounts else aws, names)
        for account, names in group_titles((user.principal.name, user.account) for user in users).items()
    }


def _trusted(options: Options, mode: Mode) -> Trusted:
    """Return the task's own list or, without one, whom its guards trust."""
    given = parse_accounts("trusted_accounts", options["trusted_accounts"])
    return mode.trusted if given is None else Trusted(tuple(given))


class _Describer:
    """Turns findings into plain data."""

    def __init__(
        self, audit: Audit, asked: Asked | None, last_use: Mapping[str, Mapping[str, str] | None], titles: Titles
    ) -> None:
        self._audit, self._asked, self._last_use, self._titles = audit, asked, last_use, titles
        self._in_doubt = audit.in_doubt()

    def rank(self, finding: Answer) -> tuple[bool, bool, int, str]:
        """Return a key that sorts outsiders first, then the certain, then the direct."""
        who = finding.who
        return isinstance(who, Actor), not self._is_certain(finding), len(finding.steps), self._titles.of(who)

    def gaps(self) -> list[str]:
        """Say what the answer leaves out."""
        gaps = [f"No answer is certain, since {self._asked.gap}."] if self._asked and self._asked.gap else []
        gaps += unknown_action_hints([self._asked.request.action] if self._asked else [])
        if self._in_doubt:
            who = join_titles(list(map(self._titles.of, self._in_doubt)), KINDS.plurals)
            gaps.append(f"Some policies of {who} cannot be read or parsed. They may allow anything, and deny nothing.")
        return [*gaps, _NO_LAST_USE] if None in self._last_use.values() else gaps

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
            described.update(last_used=self._last_used(who), holds=self._holds(who))
        return described

    def abilities(self, actor: Actor) -> Result:
        """Return who a role or a user is, and what it can do as it is."""
        judgement = abilities_of(actor)
        return {
            "arn": actor.arn,
            "name": self._titles.of(actor),
            "administrator": actor.is_administrator,
            "holds": self._holds(actor),
            "can": judgement["gained"],
            **({"reason": judgement["reason"]} if "reason" in judgement else {}),
        }

    def end(self, finding: Answer) -> Result:
        """Return an entry of `becomes`."""
        path = [step.in_detail(self._titles.of(step.target)) for step in finding.steps]
        return {**self.abilities(finding.steps[-1].target), "certain": finding.is_certain, "path": path}

    def for_the_report(self, findings: Sequence[Answer], entrances: Sequence[tuple[Outsider, Step]]) -> Result:
        """Return the answer with no value from a condition, since the report may be published."""
        request: Request | None = self._asked and self._asked.request
        return {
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
            "is_use_known": principal["type"] != USER.name or self._last_use[finding.first_actor.account] is not None,
        }

    def _is_certain(self, finding: Answer) -> bool:
        return finding.is_certain and not (self._asked and self._asked.gap)

    def _last_used(self, actor: Actor) -> str | None:
        if actor.principal.kind is USER:
            return (self._last_use[actor.account] or {}).get(actor.principal.name)
        return actor.principal.last_used or None

    def _holds(self, actor: Actor) -> list[str]:
        return self._audit.model_of(actor.account).policy_names(actor.principal)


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

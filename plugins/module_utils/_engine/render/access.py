"""The access that a task changes: judging each subject, and saying it in the result and in sentences."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from ..._aws.client import Aws
from ..._policy.compare import combine, judge, sentences
from ..._policy.explain.entries import MOST_ENTRIES
from ..._policy.explain.paths import Path, path_rank, path_sentence
from ..._policy.explain.phrases import exemption_phrase, sentence
from ..._policy.explain.results import Access, SubjectJudgement, UsedExemption
from ..._policy.guard.confinement import with_confinement
from ..._policy.guard.exemptions import exemptions_used
from ..._policy.guard.settings import Exemption
from ..._policy.model.change import Policies, PolicyChange
from ..._policy.model.trusted import Trusted
from ..._values.secrets import mask
from ..._values.text import group_titles, join_titles
from ..model.findings import PathFindings
from ..model.mode import Mode


def judge_changes(
    changes: Sequence[PolicyChange], mode: Mode, secrets: Sequence[str], aws: Aws
) -> list[SubjectJudgement]:
    """Return a judgement for each change that is not known to leave access the same, without repeats."""
    identities = {
        change.subject: change for change in changes if change.kind == "identity" and not change.is_of_request_values
    }
    judgements: list[SubjectJudgement] = []
    for change in changes:
        judgement = cast(SubjectJudgement, {"subject": str(change.subject), **judge(change)})
        if mode.reported and change.kind != "identity":
            _mark_confined(judgement, change, mode.trusted, aws.identity.account)
        if judgement["gained"] or "reason" in judgement:
            _note_exemptions(judgement, (one for guard in mode.guards for one in exemptions_used(guard, change)))
        if change.kind == "trust" and judgement["gained"] and change.subject in identities:
            judgement["holds"] = _held(identities[change.subject])
        if change.open_to and (judgement["gained"] or "reason" in judgement):
            judgement["open_to"] = list(change.open_to)
        if change.caveat:
            judgement["caveat"] = change.caveat
        if judgement["verdict"] != "same" or change.caveat:
            judgements.append(judgement)
    return list(mask(without_repeats(judgements), secrets))


def judge_paths(findings: PathFindings, mode: Mode, secrets: Sequence[str]) -> list[SubjectJudgement]:
    """Return a judgement for each source of new paths, and for each subject whose paths were not checked."""
    by_source: dict[str, list[Path]] = {}
    for opened in (opened for opened in findings.opened if opened.is_news):
        by_source.setdefault(opened.path["source"], []).append(opened.path)
    judgements = []
    for source, paths in by_source.items():
        listed = paths[:MOST_ENTRIES]
        if left_out := len(paths) - len(listed):
            listed[-1] = {**listed[-1], "more_paths": left_out}
        judgement = SubjectJudgement(subject=source, verdict="wider", gained=[], lost=[], paths=listed)
        of_source = (one for guard in mode.guards for one in guard.exemptions_for(source))
        _note_exemptions(judgement, (one for one in of_source if one.spares_everything or _names_a_stop(one, paths)))
        judgements.append(judgement)
    unchecked = ((one.subject, f"paths were not checked, since {one.reason}") for one in findings.unchecked)
    for subject, caveat in (*unchecked, *findings.unfollowed):
        judgements.append(SubjectJudgement(subject=subject, verdict="same", gained=[], lost=[], caveat=caveat))
    return list(mask(without_repeats(judgements), secrets))


def without_repeats(judgements: Iterable[SubjectJudgement]) -> list[SubjectJudgement]:
    """Drop each judgement that an earlier one equals. A role and its policy can both speak of the role."""
    by_subject: dict[str, list[SubjectJudgement]] = {}
    for judgement in judgements:
        earlier = by_subject.setdefault(judgement["subject"], [])
        if judgement not in earlier:
            earlier.append(judgement)
    return [judgement for of_subject in by_subject.values() for judgement in of_subject]


def combined_access(judgements: Sequence[SubjectJudgement]) -> dict[str, Any]:
    """Return the `access` of the task's result, in which each entry names its subject."""
    combined = combine(map(_with_subject_in_entries, judgements))
    exempt = [{"subject": one["subject"], **used} for one in judgements for used in one.get("exemptions", ())]
    paths = _ranked_paths(judgements)
    if paths:
        # To name a role in a trust that has its account already gains no request, but can open a path.
        combined["verdict"] = {"same": "wider", "narrower": "mixed"}.get(combined["verdict"], combined["verdict"])
    optional: dict[str, Sequence[object]] = {
        "paths": paths,
        "exemptions": list({str(one): one for one in exempt}.values()),
        "holds": [{"subject": one["subject"], **entry} for one in judgements for entry in one.get("holds", ())],
        "open_to": [{"subject": one["subject"], "caller": who} for one in judgements for who in one.get("open_to", ())],
        "caveats": [{"subject": one["subject"], "reason": one["caveat"]} for one in judgements if "caveat" in one],
    }
    return {**combined, **{key: items for key, items in optional.items() if items}}


def access_lines(judgements: Sequence[SubjectJudgement], plurals: Mapping[str, str]) -> list[str]:
    """Say the judgements in sentences. Those that hold for several subjects stand once, under a heading."""
    gains = {(one["subject"], sentence(entry)[1]) for one in judgements for entry in one["gained"]}
    statements = ((one["subject"], said) for one in judgements for said in _sentences(one, gains))
    by_subjects: dict[tuple[str, ...], list[tuple[str, str]]] = {}
    for said, titles in group_titles(statements).items():
        by_subjects.setdefault(tuple(titles), []).append(said)

    lines = list(map(path_sentence, _ranked_paths(judgements)))
    for subjects, shared in by_subjects.items():
        start = subjects[0]
        if len(subjects) > 1:
            lines.append(f"Each of {join_titles(subjects, plurals, limit=len(subjects))}:")
            start = " "
        lines += [f"{start} {verb:<7} {rest}" for verb, rest in shared]
    return lines


def _ranked_paths(judgements: Iterable[SubjectJudgement]) -> list[Path]:
    """Return all the judgements' paths, once each. Two of a task's plans can open the same one."""
    paths = {path_sentence(path): path for judgement in judgements for path in judgement.get("paths", ())}
    return sorted(paths.values(), key=path_rank)


def _mark_confined(judgement: SubjectJudgement, change: PolicyChange, trusted: Trusted, own_account: str) -> None:
    undone = replace(change, before=change.after, after=change.before)
    judgement["gained"] = with_confinement(judgement["gained"], change, trusted, own_account)
    judgement["lost"] = with_confinement(judgement["lost"], undone, trusted, own_account)


def _note_exemptions(judgement: SubjectJudgement, exemptions: Iterable[Exemption]) -> None:
    for reason, limits in dict.fromkeys((exemption.reason, exemption.limits) for exemption in exemptions):
        used = UsedExemption(reason=reason, limits=limits) if limits else UsedExemption(reason=reason)
        judgement.setdefault("exemptions", []).append(used)


def _names_a_stop(exemption: Exemption, paths: Iterable[Path]) -> bool:
    return any(step["arn"] in exemption.resources for path in paths for step in path["steps"])


def _with_subject_in_entries(judgement: SubjectJudgement) -> dict[str, Any]:
    subject = {"subject": judgement["subject"]}
    return {
        **judgement,
        "gained": [{**subject, **entry} for entry in judgement["gained"]],
        "lost": [{**subject, **entry} for entry in judgement["lost"]],
    }


def _held(identity: PolicyChange) -> list[Access]:
    """Return all that a subject may do after a change."""
    return judge(replace(identity, before=Policies({}), partial=False))["gained"]


def _sentences(judgement: SubjectJudgement, gains: Collection[tuple[str, str]]) -> list[tuple[str, str]]:
    """What a role holds goes unsaid where it is among the `gains`, as all of a new role's access is."""
    held = (sentence(entry)[1] for entry in judgement.get("holds", ()))
    lines = [*sentences(judgement), *(("holds", text) for text in held if (judgement["subject"], text) not in gains)]
    lines += [("is open", f"to {caller}") for caller in judgement.get("open_to", ())]
    if "caveat" in judgement:
        lines.append(("is not covered in full:", judgement["caveat"]))
    return lines + [("is exempt", f"from a guard: {exemption_phrase(one)}") for one in judgement.get("exemptions", ())]

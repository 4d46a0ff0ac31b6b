"""The one judge. It compares the model before and after a plan, and says who gains, who loses, and where that leads.

A resource shows it nothing but its effects. `changes` compares the policies of each subject that those reach, and
`paths` compares the whole account, unless the difference proves that no path can have opened.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from .._account.principal import Principal
from .._account.relations import holding
from .._account.roles.read import Profile
from .._engine.context import TaskAws
from .._engine.model.effect import Effect, Effects, Found, Knowledge
from .._engine.model.findings import Basis, Findings, Proposal, TaskEffects
from .._engine.model.kinds import Address
from .._kinds.iam import POLICY, PRINCIPAL_KINDS, ROLE, USER
from .._policy.model.trusted import Trusted
from .basis import basis_of
from .changes import Comparison
from .entries import ENTRY, replaces_entry
from .found import AsFound
from .linked import linked_models
from .loader import AccountInRun, PolicySetReader
from .model import Model
from .paths.review import find_paths, with_outside_callers


def judge(aws: TaskAws, proposal: Proposal, task: TaskEffects, trusted: Trusted, read: PolicySetReader) -> Findings:
    """Return what a plan does to access, together with the task's other plans. This is the engine's Judge."""

    def findings_of(effects: Sequence[Effect]) -> Findings:
        if not any(map(_bears_on_access, effects)):
            return Findings(bases=(Basis(),))
        is_in_task = task.include(effects)
        run = AccountInRun(aws, task.by_resource if is_in_task else Effects(effects), read)
        found = found_by(effects, run.in_aws.region)
        just_read = {address: one for address, one in found.items() if one.knowledge is Knowledge.READ}
        comparison = compare(run.model(just_read), effects, task)
        # A run that is cut off after it has made a role may have to read the rest of that.
        for address in (address for address, one in just_read.items() if address.kind == ROLE.name and not one.entry):
            run.in_aws.note_spared(address, comparison.subject_of(address).name)
        changes = with_outside_callers(aws, comparison, trusted)
        paths = find_paths(aws, run, comparison, effects, task, proposal.is_review)
        return Findings(
            tuple(changes),
            paths,
            (basis_of(comparison, found, paths, linked_models(aws)),) if proposal.wants_basis else (),
        )

    main = findings_of(proposal.effects)
    for other in map(findings_of, proposal.alternatives):
        further = (replace(change, is_alternative=True) for change in other.changes if change not in main.changes)
        main = Findings((*main.changes, *further), main.paths.together_with(other.paths), main.bases + other.bases)
    return main


def compare(model: Model, effects: Sequence[Effect], task: TaskEffects) -> Comparison:
    """Compare a model, which has all that the plan has read itself, with what the plan makes of it."""
    found = found_by(effects, model.region)
    before = AsFound(model, {address: one for address, one in found.items() if one.knowledge is not Knowledge.READ})
    after = before.after(task.by_resource).after(Effects(effects))
    touched = {_in_model(effect, model.region): effect for effect in effects if _bears_on_access(effect)}
    # The other end of a link has only its address, in lower case.
    spellings = {name.lower(): name for effect in effects for names in effect.links.values() for name in names}
    names = {address: _name_of(effect, found.get(address), spellings) for address, effect in touched.items()}
    return Comparison(before, after, names)


def found_by(effects: Iterable[Effect], region: str) -> dict[Address, Found]:
    return {_in_model(effect, region): effect.found for effect in effects if effect.found}


def _in_model(effect: Effect, region: str) -> Address:
    kind, name, _account, own_region = effect.address
    return Address(kind, name, region=(own_region or region) if effect.kind.regional else "")


def _bears_on_access(effect: Effect) -> bool:
    """Tell whether an effect changes its entry. The other end of a link does not, nor does a role's description."""
    if effect.kind.name in PRINCIPAL_KINDS:
        own_links = any(changes for relation, changes in effect.links.items() if relation != holding(USER))
        own_edits = effect.edits.keys() & Principal._fields
        return bool(own_links or own_edits) or replaces_entry(effect.address, effect)
    return effect.found is not None and (effect.state is not None or bool(effect.edits))


def _name_of(effect: Effect, found: Found | None, spellings: Mapping[str, str]) -> str:
    """Return the name of an effect's entry as AWS spells it, or the ARN of a managed policy."""
    entry, state = found and found.entry, effect.state or {}
    if effect.kind is POLICY:
        policy = entry or state.get(ENTRY)
        arn: str = policy.arn if policy else state["arn"]
        return arn
    if isinstance(entry, (Principal, Profile)):
        return entry.name
    is_of_iam = effect.kind.ignores_case
    return spellings.get(effect.address.name, effect.address.name) if is_of_iam else effect.address.name

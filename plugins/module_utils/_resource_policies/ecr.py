"""The policy of an ECR repository."""

from __future__ import annotations

from .._aws.client import Aws
from .._aws.shapes import given
from .._engine.model.plan import Call, Done, Explained, Lagging
from .._kinds.resource_policies import REPOSITORY
from .._policy.service_rules import ServiceRules
from .._values.inputs import Options
from .named import NamedPolicy
from .resource import LOCKOUT_ADVICE, PolicyState

_NO_POLICY = Done("RepositoryPolicyNotFoundException")
_NO_SUCH_REPOSITORY = Lagging("RepositoryNotFoundException")


class RepositoryPolicyResource(NamedPolicy):
    kind = REPOSITORY
    service = "ECR"
    read_action = "ecr:GetRepositoryPolicy"
    put_action = "ecr:SetRepositoryPolicy"
    delete_action = "ecr:DeleteRepositoryPolicy"
    id_option = "repository"
    holder_in_arn = r"(arn:[^:]+:ecr:[^:]*:[^:]*:repository/.+)"
    name_pattern = r"[a-z0-9][a-z0-9._/-]{1,255}"
    arn_prefix = "repository/"
    max_size = 10240
    rules = ServiceRules(most_resources=0)

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._repository = given(repositoryName=self.holder_name(self.name), registryId=self.owner or None)

    def fetch(self, aws: Aws) -> PolicyState:
        return self.fetch_text(
            aws, self.name, self._repository, "policyText", no_holder=_NO_SUCH_REPOSITORY, no_policy=_NO_POLICY
        )

    def put(self, state: PolicyState, text: str) -> Call:
        errors = (
            Explained("InvalidParameterException", "prevent you from setting another", LOCKOUT_ADVICE),
            # ECR says the same of any policy that it refuses.
            Lagging(
                "InvalidParameterException",
                "Invalid repository policy|Principal not found",
                self.principals_hint(state),
            ),
            _NO_SUCH_REPOSITORY,
        )
        return self.putting({**self._repository, "policyText": text, "force": self.bypasses_lockout_check}, *errors)

    def delete(self, state: PolicyState) -> Call:
        return self.deleting(self._repository, _NO_POLICY)

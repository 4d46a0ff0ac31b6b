"""All the kinds that tasks manage or list. Whatever has to know them all asks here."""

from __future__ import annotations

from .._engine.model.kinds import Kinds
from .iam import GROUP, INSTANCE_PROFILE, OIDC_PROVIDER, POLICY, ROLE, SAML_PROVIDER, USER
from .instance import INSTANCE
from .resource_policies import BUCKET, FILE_SYSTEM, KEY, QUEUE, REPOSITORY, SECRET, TOPIC
from .stacks import STACK

# The holders of policies come before POLICY, since a call that names both is authorised on the holder.
KINDS = Kinds(
    *(ROLE, USER, GROUP, POLICY, INSTANCE_PROFILE, OIDC_PROVIDER, SAML_PROVIDER),
    *(STACK, INSTANCE),
    *(BUCKET, KEY, QUEUE, TOPIC, REPOSITORY, SECRET, FILE_SYSTEM),
)

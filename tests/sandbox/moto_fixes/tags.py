"""Tags on roles, policies and providers."""

from moto.iam.exceptions import (
    InvalidInput,
    LimitExceededException,
)

from .patching import Iam, around, method

TAG_QUOTA = 50


def merged(iam, old, new, fold):
    """Return tags by key. Keys ignore case on roles, and not on policies and providers."""
    for tag in new:
        iam._tag_verification([tag])
        if tag["Key"].lower().startswith("aws:"):
            raise InvalidInput("Tag keys beginning with aws: are reserved for system use.")
    tags = {fold(tag["Key"]): tag for tag in (*old, *new)}
    if len(tags) > TAG_QUOTA:
        raise LimitExceededException(f"The number of tags has reached the maximum limit of {TAG_QUOTA}.")
    return tags


@method(Iam)
def tag_role(iam, name, tags):
    role = iam.get_role(name)
    role.tags = list(merged(iam, role.tags, iam._tag_verification(tags).values(), str.lower).values())


@method(Iam)
def untag_role(iam, name, keys):
    role = iam.get_role(name)
    role.tags = [tag for tag in role.tags if tag["Key"].lower() not in map(str.lower, keys)]


def keep_the_case_of_tags(kind):
    def create(original, iam, *args):
        tags = merged(iam, (), args[-1], str)
        entity = original(iam, *args[:-1], [])
        entity.tags = tags
        return entity

    def tag(iam, arn, tags):
        entity = getattr(iam, f"get_{kind}")(arn)
        entity.tags = merged(iam, entity.tags.values(), tags, str)

    def untag(iam, arn, keys):
        entity = getattr(iam, f"get_{kind}")(arn)
        entity.tags = {key: tag for key, tag in entity.tags.items() if key not in keys}

    around(Iam, f"create_{kind}")(create)
    setattr(Iam, f"tag_{kind}", tag)
    setattr(Iam, f"untag_{kind}", untag)


keep_the_case_of_tags("policy")
keep_the_case_of_tags("open_id_connect_provider")

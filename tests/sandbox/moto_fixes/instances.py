"""The groups and the profile of an EC2 instance."""

from moto.ec2.models.elastic_network_interfaces import NetworkInterface
from moto.ec2.models.iam_instance_profile import IamInstanceProfileAssociationBackend as Associations

from .patching import around

# moto shows the instance's first groups on its interface for ever.
NetworkInterface.group_set = property(lambda self: self._group_set or self.instance.security_groups)


@around(Associations, "associate_iam_instance_profile")
@around(Associations, "replace_iam_instance_profile_association")
def the_instance_shows_the_profile_that_it_was_given(original, *args, **kwargs):
    association = original(*args, **kwargs)
    profile = association.iam_instance_profile
    association.instance.iam_instance_profile = {"Arn": profile.arn, "Id": profile.id}
    return association

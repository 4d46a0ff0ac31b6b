---
minor_changes:
  - >-
    cloudformation_stack - with ``template`` and ``template_bucket``, local child templates, code, definitions and
    includes are packaged and uploaded, as ``aws cloudformation package`` does.
  - The sandbox installs with pip from the git URL, and ``steady-aws-sandbox COMMAND`` runs a command against it.
  - The sandbox refuses the policies that IAM refuses, and serves OIDC providers.
bugfixes:
  - >-
    In the molecule scenario, tasks of other collections and the AWS CLI used the shell's credentials. If you copied the
    scenario, copy its ``molecule.yml`` and ``aws.ini`` again, and remove ``module_defaults`` from its plays.

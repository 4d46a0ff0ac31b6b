---
breaking_changes:
  - >-
    The report is now in format 3, which earlier releases cannot apply. Upgrade the job that applies no later than the job
    that reviews. Plans in formats 1 and 2 still apply. A script that reads a record's ``basis`` now gets a list.
  - >-
    Under an approved plan, a name that was ``known-after-apply`` stands only for a resource that a stack of the run holds,
    or that has no policy of its own to lose. For any other, give the name in the playbook, or apply in two rounds.
minor_changes:
  - An approved plan applies in any order of hosts that grants nobody more. ``serial`` is no longer needed for that.
  - Applying a plan with many records of one role or group now costs about as much as its review.
bugfixes:
  - An approved plan no longer overwrites a policy that the review did not see, on a resource whose name was not known.
  - cloudformation_stacks - An approved plan now pins which output of which stack a parameter takes.
  - A run that was cut off after a user joined a group, or after a stack rolled back, can go on under the same plan.
  - A resource that a stack makes in another region can get its policy under an approved plan.
  - A finished run with a handler no longer reports undone writes when it is repeated.

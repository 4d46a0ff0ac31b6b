---
dependencies:
  - setup_aws

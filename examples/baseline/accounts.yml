---
accounts:
  vars:
    ansible_connection: local
  hosts:
    staging:
      account_id: "222222222222"
    production:
      account_id: "333333333333"

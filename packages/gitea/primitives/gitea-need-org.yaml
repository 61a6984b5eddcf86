# Gitea would take the name in any letter case, or an old name, but what was made could not be found by it.
primitive:
  name: gitea-need-org
  parameters:
    name: { type: string, required: true }
  steps:
    - gitea-get-org: { name: "${param.name}", result: org }
    - assert:
        condition: "${result.org} != null"
        message: "there is no organisation ${param.name}; letter case counts"

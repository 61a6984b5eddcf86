# Gitea would take the name in any letter case, but what was made could not be found by it.
primitive:
  name: gitea-need-org
  parameters:
    org: { type: string, required: true }
  steps:
    - gitea-get: { path: "/orgs/${param.org}", filter: "@.name == ${param.org}", result: org }
    - assert:
        condition: "${result.org} != null"
        message: "there is no organisation ${param.org}; letter case counts"

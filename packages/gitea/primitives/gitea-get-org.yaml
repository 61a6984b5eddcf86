# The organisation that has this very name, or null.
primitive:
  name: gitea-get-org
  parameters:
    name: { type: string, required: true }
  steps:
    - gitea-get: { path: "/orgs/${param.name}", filter: "@.name == ${param.name}", result: org }
  result: org

# The repository that has this very name, or null.
primitive:
  name: gitea-get-repo
  parameters:
    org: { type: string, required: true }
    name: { type: string, required: true }
  steps:
    - gitea-get:
        path: "/repos/${param.org}/${param.name}"
        filter: "@.owner.login == ${param.org} && @.name == ${param.name}"
        result: repo
  result: repo

# Gitea would take the name in any letter case, or an old name, but what was made could not be found by it.
primitive:
  name: gitea-need-repo
  parameters:
    org: { type: string, required: true }
    name: { type: string, required: true }
  steps:
    - gitea-get-repo: { org: "${param.org}", name: "${param.name}", result: repo }
    - assert:
        condition: "${result.repo} != null"
        message: "there is no repository ${param.org}/${param.name}; letter case counts"

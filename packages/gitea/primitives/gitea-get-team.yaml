# The team that has this very name, or null.
primitive:
  name: gitea-get-team
  parameters:
    org: { type: string, required: true }
    name: { type: string, required: true }
  steps:
    - gitea-get-org: { name: "${param.org}", result: org }
    - find:
        when: "${result.org} != null"
        list: { url: "/orgs/${param.org}/teams", query: { limit: 50 }, paginate: { by: page, param: page, start: 1, total-header: X-Total-Count } }
        match: { name: "${param.name}" }
        result: it
  result: it

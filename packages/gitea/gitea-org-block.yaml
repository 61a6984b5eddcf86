plugin:
  type: gitea-org-block
  version: "0.1.0"
  description: A user whom an organisation has blocked in Gitea.
  auth:
    api: { credentialRef: gitea }
  after:
    - { kind: GiteaOrg, id: "${spec.org}" }
    - { kind: GiteaUser, id: "${spec.user}" }
  needs:
    - { kind: GiteaOrg, metadata: { name: needed }, spec: { name: needed } }
    - { kind: GiteaUser, metadata: { name: needed-one }, spec: { name: needed-one, email: needed-one@example.org, password: never-used-1 } }
    - { kind: GiteaUser, metadata: { name: needed-two }, spec: { name: needed-two, email: needed-two@example.org, password: never-used-1 } }

spec:
  fields:
    org: { type: string, required: true, immutable: true, refersTo: GiteaOrg.name, example: needed }
    user: { type: string, required: true, immutable: true, refersTo: GiteaUser.name, examples: [needed-one, needed-two] }

actual-state:
  steps:
    - gitea-get-org: { name: "${spec.org}", result: org }
    - find:
        when: "${result.org} != null"
        list: { url: "/orgs/${spec.org}/blocks", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 } }
        match: { login: "${spec.user}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe: { id: "${spec.org}/${spec.user}" }

provisioner:
  provision:
    steps:
      - gitea-need-org: { name: "${spec.org}" }
      - gitea-need-user: { name: "${spec.user}" }
      - rest-call: { method: PUT, url: "/orgs/${spec.org}/blocks/${spec.user}" }
  update:
    steps:
      # Nothing can differ. Without this, a create that was cut short would be sent again, and refused.
      - gitea-need-user: { name: "${spec.user}" }
  deprovision:
    steps:
      - gitea-get-org: { name: "${spec.org}", result: org }
      - find:
          when: "${result.org} != null"
          list: { url: "/orgs/${spec.org}/blocks", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 } }
          match: { login: "${spec.user}" }
          result: it
      # Gitea refuses to unblock twice.
      - rest-call: { when: "${result.it} != null", method: DELETE, url: "/orgs/${spec.org}/blocks/${spec.user}" }

list:
  steps:
    - rest-call: { url: "/orgs", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { org: "${item.name}" } }
    - rest-call: { url: "/orgs/${spec.org}/blocks", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { user: "${item.login}" } }

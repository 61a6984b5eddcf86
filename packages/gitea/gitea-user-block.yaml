plugin:
  type: gitea-user-block
  version: "0.1.0"
  description: A user whom the token's user has blocked in Gitea.
  auth:
    api: { credentialRef: gitea }
  after:
    - { kind: GiteaUser, id: "${spec.user}" }
  needs:
    - { kind: GiteaUser, metadata: { name: needed-one }, spec: { name: needed-one, email: needed-one@example.org, password: never-used-1 } }
    - { kind: GiteaUser, metadata: { name: needed-two }, spec: { name: needed-two, email: needed-two@example.org, password: never-used-1 } }

spec:
  fields:
    user: { type: string, required: true, immutable: true, refersTo: GiteaUser.name, examples: [needed-one, needed-two] }

actual-state:
  steps:
    - find:
        list: { url: "/user/blocks", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 } }
        match: { login: "${spec.user}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe: { id: "${spec.user}" }

provisioner:
  provision:
    steps:
      - gitea-need-user: { name: "${spec.user}" }
      - rest-call: { method: PUT, url: "/user/blocks/${spec.user}" }
  update:
    steps:
      # Nothing can differ. Without this, a create that was cut short would be sent again, and refused.
      - gitea-need-user: { name: "${spec.user}" }
  deprovision:
    steps:
      - find:
          list: { url: "/user/blocks", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 } }
          match: { login: "${spec.user}" }
          result: it
      # Gitea refuses to unblock twice.
      - rest-call: { when: "${result.it} != null", method: DELETE, url: "/user/blocks/${spec.user}" }

list:
  steps:
    - rest-call: { url: "/user/blocks", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { user: "${item.login}" } }

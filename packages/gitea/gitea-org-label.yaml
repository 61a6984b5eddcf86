plugin:
  type: gitea-org-label
  version: "0.1.0"
  description: A label for issues and pull requests, of an organisation in Gitea.
  auth:
    api: { credentialRef: gitea }
  after:
    - { kind: GiteaOrg, id: "${spec.org}" }
  needs:
    - { kind: GiteaOrg, metadata: { name: needed }, spec: { name: needed } }

spec:
  fields:
    org: { type: string, required: true, immutable: true, refersTo: GiteaOrg.name, example: needed }
    name: { type: string, required: true, examples: [kind/first, kind/second] }
    color: { type: string, required: true, pattern: "^#?[0-9a-fA-F]{6}$", normal: [{ prefix: "#" }, case], examples: ["#00AAFF", ee0701] }
    description: { type: string, clearWith: "", examples: [One, Two] }
    exclusive:
      description: An issue can have only one such label of those whose names agree up to the last `/`.
      type: boolean
      clearWith: false
      examples: [true, false]
    is_archived: { type: boolean, clearWith: false, examples: [false, true] }

actual-state:
  steps:
    - gitea-get-org: { name: "${spec.org}", result: org }
    - find:
        when: "${result.org} != null"
        list: { url: "/orgs/${spec.org}/labels", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 } }
        get: { url: "/orgs/${spec.org}/labels/${self.id}" }
        id: id
        match: { name: "${spec.name}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          name: "${result.it.name}"
          color: "${result.it.color}"
          description: "${result.it.description}"
          exclusive: "${result.it.exclusive}"
          is_archived: "${result.it.is_archived}"
        outputs:
          id: "${result.it.id}"
          name: "${result.it.name}"
        loss: it will be taken off its issues and pull requests

provisioner:
  provision:
    steps:
      - gitea-need-org: { name: "${spec.org}" }
      - rest-call:
          method: POST
          url: "/orgs/${spec.org}/labels"
          body:
            name: "${spec.name}"
            color: "${spec.color}"
            description: "${spec.description}"
            exclusive: "${spec.exclusive}"
            is_archived: "${spec.is_archived}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
      # A create does not heed it.
      - rest-call:
          when: "${spec.is_archived} == true"
          method: PATCH
          url: "/orgs/${spec.org}/labels/${self.id}"
          body:
            is_archived: "${spec.is_archived}"
  update:
    send: all
    steps:
      # An edit that left out `is_archived` would reset it.
      - rest-call:
          method: PATCH
          url: "/orgs/${spec.org}/labels/${self.id}"
          body:
            name: "${spec.name}"
            color: "${spec.color}"
            description: "${spec.description}"
            exclusive: "${spec.exclusive}"
            is_archived: "${spec.is_archived}"
  deprovision:
    steps:
      - gitea-get-org: { name: "${spec.org}", result: org }
      - rest-call: { when: "${result.org} != null", method: DELETE, url: "/orgs/${spec.org}/labels/${self.id}" }

list:
  steps:
    - rest-call: { url: "/orgs", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { org: "${item.name}" } }
    - rest-call: { url: "/orgs/${spec.org}/labels", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", id: "${item.id}", spec: { name: "${item.name}" } }

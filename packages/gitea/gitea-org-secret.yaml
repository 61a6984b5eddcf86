plugin:
  type: gitea-org-secret
  version: "0.1.0"
  description: An Actions secret of an organisation in Gitea.
  auth:
    api: { credentialRef: gitea }
  after:
    - { kind: GiteaOrg, id: "${spec.org}" }
  needs:
    - { kind: GiteaOrg, metadata: { name: needed }, spec: { name: needed } }

spec:
  fields:
    org: { type: string, required: true, immutable: true, refersTo: GiteaOrg.name, example: needed }
    name: { type: string, required: true, immutable: true, pattern: "^[A-Z_][A-Z0-9_]*$", examples: [FIRST, SECOND] }
    value:
      description: Gitea never shows it. Without it, a secret can be adopted, but neither made nor changed.
      type: string
      sensitive: true
      minLength: 1
      examples: [first-secret, second-secret]
    description: { type: string, clearWith: "", examples: [One, Two] }

actual-state:
  steps:
    - gitea-get-org: { name: "${spec.org}", result: org }
    - find:
        when: "${result.org} != null"
        list: { url: "/orgs/${spec.org}/actions/secrets", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 } }
        match: { name: "${spec.name}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.org}/${spec.name}"
        fields:
          description: "${result.it.description}"
        loss: its value, which cannot be read, will be deleted

provisioner:
  provision:
    steps:
      - gitea-need-org: { name: "${spec.org}" }
      - assert: { condition: "${spec.value} != null", message: a new secret needs a `value` }
      - rest-call:
          method: PUT
          url: "/orgs/${spec.org}/actions/secrets/${spec.name}"
          body:
            data: "${spec.value}"
            description: "${spec.description}"
  update:
    send: all
    steps:
      - assert:
          condition: "${spec.value} != null or ${diff.description.changed} == false"
          message: Gitea changes a description only together with the `value`
      - rest-call:
          when: "${spec.value} != null"
          method: PUT
          url: "/orgs/${spec.org}/actions/secrets/${spec.name}"
          body:
            data: "${spec.value}"
            description: "${spec.description}"
  deprovision:
    steps:
      - gitea-get-org: { name: "${spec.org}", result: org }
      - rest-call: { when: "${result.org} != null", method: DELETE, url: "/orgs/${spec.org}/actions/secrets/${spec.name}" }

list:
  steps:
    - rest-call: { url: "/orgs", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { org: "${item.name}" } }
    - rest-call: { url: "/orgs/${spec.org}/actions/secrets", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { name: "${item.name}" } }

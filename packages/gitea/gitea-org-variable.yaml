plugin:
  type: gitea-org-variable
  version: "0.1.0"
  description: An Actions variable of an organisation in Gitea.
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
    value: { type: string, required: true, minLength: 1, examples: [one, two] }
    description: { type: string, clearWith: "", examples: [One, Two] }

actual-state:
  steps:
    - gitea-get-org: { name: "${spec.org}", result: org }
    - find:
        when: "${result.org} != null"
        list: { url: "/orgs/${spec.org}/actions/variables", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 } }
        get: { url: "/orgs/${spec.org}/actions/variables/${spec.name}" }
        match: { name: "${spec.name}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.org}/${spec.name}"
        fields:
          value: "${result.it.data}"
          description: "${result.it.description}"

provisioner:
  provision:
    steps:
      - gitea-need-org: { name: "${spec.org}" }
      - rest-call:
          method: POST
          url: "/orgs/${spec.org}/actions/variables/${spec.name}"
          body:
            value: "${spec.value}"
            description: "${spec.description}"
  update:
    send: all
    steps:
      - rest-call:
          method: PUT
          url: "/orgs/${spec.org}/actions/variables/${spec.name}"
          body:
            name: "${spec.name}"
            value: "${spec.value}"
            description: "${spec.description}"
  deprovision:
    steps:
      - gitea-get-org: { name: "${spec.org}", result: org }
      - rest-call: { when: "${result.org} != null", method: DELETE, url: "/orgs/${spec.org}/actions/variables/${spec.name}" }

list:
  steps:
    - rest-call: { url: "/orgs", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { org: "${item.name}" } }
    - rest-call: { url: "/orgs/${spec.org}/actions/variables", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { name: "${item.name}" } }

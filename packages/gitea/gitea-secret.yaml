plugin:
  type: gitea-secret
  version: "0.1.0"
  description: An Actions secret of a repository in Gitea.
  auth:
    api: { credentialRef: gitea }
  after:
    - { kind: GiteaRepo, id: "${spec.org}/${spec.repo}" }
  needs:
    - { kind: GiteaOrg, metadata: { name: needed }, spec: { name: needed } }
    - { kind: GiteaRepo, metadata: { name: needed }, spec: { org: needed, name: needed } }

spec:
  fields:
    org: { type: string, required: true, immutable: true, refersTo: GiteaOrg.name, example: needed }
    repo: { type: string, required: true, immutable: true, refersTo: GiteaRepo.name, example: needed }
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
    - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
    - find:
        when: "${result.repo} != null"
        list: { url: "/repos/${spec.org}/${spec.repo}/actions/secrets", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 } }
        match: { name: "${spec.name}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.org}/${spec.repo}/${spec.name}"
        fields:
          description: "${result.it.description}"
        loss: its value, which cannot be read, will be deleted

provisioner:
  provision:
    steps:
      - gitea-need-repo: { org: "${spec.org}", name: "${spec.repo}" }
      - assert: { condition: "${spec.value} != null", message: a new secret needs a `value` }
      - rest-call:
          method: PUT
          url: "/repos/${spec.org}/${spec.repo}/actions/secrets/${spec.name}"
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
          url: "/repos/${spec.org}/${spec.repo}/actions/secrets/${spec.name}"
          body:
            data: "${spec.value}"
            description: "${spec.description}"
  deprovision:
    steps:
      - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
      - rest-call: { when: "${result.repo} != null", method: DELETE, url: "/repos/${spec.org}/${spec.repo}/actions/secrets/${spec.name}" }

list:
  steps:
    - rest-call: { url: "/orgs", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { org: "${item.name}" } }
    - rest-call: { url: "/orgs/${spec.org}/repos", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { repo: "${item.name}" } }
    - rest-call: { url: "/repos/${spec.org}/${spec.repo}/actions/secrets", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { name: "${item.name}" } }

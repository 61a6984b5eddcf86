plugin:
  type: label
  version: 1
  description: A label of an organisation in Gitea, which assigns its id.
  auth:
    gitea: { credentialRef: gitea }

spec:
  fields:
    org: { type: string, required: true, immutable: true }
    name: { type: string, required: true, immutable: true, maxLength: 50 }
    colour: { type: string, default: cccccc }

actual-state:
  steps:
    - rest-call:
        url: "${auth.gitea.endpoint}/orgs/${spec.org}/labels"
        paginate: { by: page, param: page, start: 1, total-header: X-Total-Count }
        result: all
    - json-extract: { input: "${result.all.body}", path: "$[?@.name == ${spec.name}]", result: same }
    - compare-state:
        absent-when: "${result.same.count} == 0"
        present-when: "${result.same.count} == 1"
    - observe:
        id: "${result.same.value.id}"
        fields: { colour: "${result.same.value.color}" }

primitives:
  save:
    parameters:
      method: { type: string, required: true }
      path: { type: string, required: true }
    steps:
      - rest-call:
          method: "${param.method}"
          url: "${auth.gitea.endpoint}${param.path}"
          body: { name: "${spec.name}", color: "${spec.colour}" }

provisioner:
  provision:
    steps:
      - save: { method: POST, path: "/orgs/${spec.org}/labels" }
  update:
    steps:
      - save: { method: PATCH, path: "/orgs/${spec.org}/labels/${self.id}" }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/orgs/${spec.org}/labels/${self.id}" }

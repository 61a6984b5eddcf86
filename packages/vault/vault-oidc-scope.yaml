# Generated, so change the hints. A file that is edited is left alone. 63fe12f589ed
plugin:
  type: vault-oidc-scope
  version: "0.1.0"
  description: "A scope of an OIDC provider, with the claims that it adds."
  auth:
    api: { credentialRef: vault }

spec:
  fields:
    description: { type: string, clearWith: "", examples: [first, second] }
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    template:
      type: string
      clearWith: ""
      examples: ["{\"team\": \"first\"}", "{\"team\": {{identity.entity.name}}}"]

actual-state:
  steps:
    - find: { get: { url: "/identity/oidc/scope/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.name}"
        fields: { description: "${result.it.description}", template: "${result.it.template}" }
        outputs: { name: "${spec.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/identity/oidc/scope/${spec.name}"
          body: { description: "${spec.description}", template: "${spec.template}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/identity/oidc/scope/${spec.name}"
          body: { description: "${spec.description}", template: "${spec.template}" }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/identity/oidc/scope/${spec.name}" }

list:
  steps:
    - rest-call:
        url: /identity/oidc/scope/
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }

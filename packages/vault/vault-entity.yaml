# Generated, so change the hints. A file that is edited is left alone. 3d529d869295
plugin:
  type: vault-entity
  version: "0.1.0"
  description: "A person or a machine, whichever way it logs in."
  auth:
    api: { credentialRef: vault }

spec:
  fields:
    disabled: { type: boolean, clearWith: false, examples: [true, false] }
    metadata: { type: map, value-type: string, clearWith: {}, examples: [{ key: first }, { key: second }] }
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    policies: { type: list, item-type: string, set: true, clearWith: [], examples: [[first], [second]] }

actual-state:
  steps:
    - find: { get: { url: "/identity/entity/name/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.name}"
        fields:
          disabled: "${result.it.disabled}"
          metadata: "${result.it.metadata}"
          policies: "${result.it.policies}"
        outputs: { id: "${result.it.id}", name: "${spec.name}" }
        loss: "its aliases and its MFA secrets will be deleted"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/identity/entity/name/${spec.name}"
          body: { disabled: "${spec.disabled}", metadata: "${spec.metadata}", policies: "${spec.policies}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/identity/entity/name/${spec.name}"
          body: { disabled: "${spec.disabled}", metadata: "${spec.metadata}", policies: "${spec.policies}" }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/identity/entity/name/${spec.name}" }

list:
  steps:
    - rest-call:
        url: /identity/entity/name/
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }

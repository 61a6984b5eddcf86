# Generated, so change the hints. A file that is edited is left alone. b751b66a3cb5
plugin:
  type: vault-nomad-role
  version: "0.1.0"
  description: "What the Nomad tokens that are issued under this name may do."
  auth:
    api: { credentialRef: vault }
  after:
    - kind: VaultMount
      id: "${spec.mount}"
  needs:
    - kind: VaultMount
      metadata: { name: needed }
      spec: { type: nomad, path: needed-nomad }

spec:
  fields:
    global: { type: boolean, clearWith: false, examples: [true, false] }
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultMount.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultMount/needed.path}"]
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    policies: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    type: { type: enum, values: [client, management], clearWith: client, examples: [client] }

actual-state:
  steps:
    - find: { get: { url: "/${spec.mount}/role/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}/${spec.name}"
        fields: { global: "${result.it.global}", policies: "${result.it.policies}", type: "${result.it.type}" }
        outputs: { name: "${spec.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/role/${spec.name}"
          body: { global: "${spec.global}", policies: "${spec.policies}", type: "${spec.type}" }
  update:
    send: all
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/role/${spec.name}"
          body: { global: "${spec.global}", policies: "${spec.policies}", type: "${spec.type}" }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/${spec.mount}/role/${spec.name}" }

list:
  steps:
    - rest-call: { url: /sys/mounts, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"nomad\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }
    - rest-call:
        url: "/${spec.mount}/role/"
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }

# Generated, so change the hints. A file that is edited is left alone. 6da3c728b9d4
plugin:
  type: vault-transit-cache
  version: "0.1.0"
  description: "How many keys a transit engine keeps in memory."
  auth:
    api: { credentialRef: vault }
  setting: true
  after:
    - kind: VaultMount
      id: "${spec.mount}"
  needs:
    - kind: VaultMount
      metadata: { name: needed }
      spec: { type: transit, path: needed-transit }

spec:
  fields:
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultMount.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultMount/needed.path}"]
    size: { type: integer, clearWith: 0, examples: [100, 500] }

actual-state:
  steps:
    - find: { get: { url: "/${spec.mount}/cache-config" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe: { id: "${spec.mount}", fields: { size: "${result.it.size}" } }

provisioner:
  provision:
    send: all
    steps:
      - rest-call: { method: POST, url: "/${spec.mount}/cache-config", body: { size: "${spec.size}" } }
  update:
    send: all
    steps:
      - rest-call: { method: POST, url: "/${spec.mount}/cache-config", body: { size: "${spec.size}" } }

list:
  steps:
    - rest-call: { url: /sys/mounts, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"transit\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }

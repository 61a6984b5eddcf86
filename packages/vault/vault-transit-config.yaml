# Generated, so change the hints. A file that is edited is left alone. d9926fb90b26
plugin:
  type: vault-transit-config
  version: "0.1.0"
  description: "Whether a transit engine makes a key when it is asked to encrypt with an unknown one."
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
    disable_upsert: { type: boolean, clearWith: false, examples: [true, false] }
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultMount.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultMount/needed.path}"]

actual-state:
  steps:
    - find: { get: { url: "/${spec.mount}/config/keys" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe: { id: "${spec.mount}", fields: { disable_upsert: "${result.it.disable_upsert}" } }

provisioner:
  provision:
    send: all
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/config/keys"
          body: { disable_upsert: "${spec.disable_upsert}" }
  update:
    send: all
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/config/keys"
          body: { disable_upsert: "${spec.disable_upsert}" }

list:
  steps:
    - rest-call: { url: /sys/mounts, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"transit\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }

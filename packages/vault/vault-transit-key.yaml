plugin:
  type: vault-transit-key
  version: 0.1.0
  description: A key with which a transit engine encrypts or signs.
  auth:
    api: { credentialRef: vault }
  after:
    - { kind: VaultMount, id: "${spec.mount}" }
  needs:
    - { kind: VaultMount, metadata: { name: needed }, spec: { path: needed-transit, type: transit } }

spec:
  fields:
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultMount.path
      description: The path at which its engine is mounted.
      example: ${ref.VaultMount/needed.path}
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    type: { type: string, immutable: true, examples: [aes256-gcm96, ed25519] }
    derived: { type: boolean, immutable: true, examples: [false, true] }
    exportable: { type: boolean, immutable: true, examples: [false, true] }
    allow_plaintext_backup: { type: boolean, immutable: true, examples: [false, true] }
    auto_rotate_period: { type: string, normal: duration, clearWith: 0s, examples: [720h, 2160h] }

actual-state:
  steps:
    - read-data: { url: "/${spec.mount}/keys/${spec.name}", result: it }
    - observe:
        id: ${spec.mount}/${spec.name}
        fields:
          type: ${result.it.type}
          derived: ${result.it.derived}
          exportable: ${result.it.exportable}
          allow_plaintext_backup: ${result.it.allow_plaintext_backup}
          auto_rotate_period: ${result.it.auto_rotate_period}
        outputs: { name: "${spec.name}" }
        loss: what it has encrypted can never be read again

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /${spec.mount}/keys/${spec.name}
          body:
            type: ${spec.type}
            derived: ${spec.derived}
            exportable: ${spec.exportable}
            allow_plaintext_backup: ${spec.allow_plaintext_backup}
            auto_rotate_period: ${spec.auto_rotate_period}
  update:
    steps:
      - rest-call: { method: POST, url: "/${spec.mount}/keys/${spec.name}/config", body: { auto_rotate_period: "${spec.auto_rotate_period}" } }
  deprovision:
    steps:
      - find: { get: { url: "/${spec.mount}/keys/${spec.name}" }, at: "$.data", result: it }
      - rest-call: { when: "${result.it} != null", method: POST, url: "/${spec.mount}/keys/${spec.name}/config", body: { deletion_allowed: true } }
      - rest-call: { when: "${result.it} != null", method: DELETE, url: "/${spec.mount}/keys/${spec.name}" }

list:
  steps:
    - list-mounts: { url: /sys/mounts, type: transit, result: mounts }
    - expand: { for-each: "${result.mounts}", spec: { mount: "${item}" } }
    - list-keys: { url: "/${spec.mount}/keys", result: names }
    - expand: { for-each: "${result.names}", spec: { name: "${item}" } }

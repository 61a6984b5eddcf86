plugin:
  type: vault-ssh-ca
  version: 0.1.0
  description: The key with which an SSH engine signs, which Vault makes. It has the output `public_key`.
  auth:
    api: { credentialRef: vault }
  after:
    - { kind: VaultMount, id: "${spec.mount}" }
  needs:
    - { kind: VaultMount, metadata: { name: needed }, spec: { path: needed-ssh, type: ssh } }

spec:
  fields:
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultMount.path
      description: The path at which its engine is mounted.
      example: ${ref.VaultMount/needed.path}
    key_type:
      type: enum
      values: [ssh-ed25519, ecdsa-sha2-nistp256, ecdsa-sha2-nistp384, ecdsa-sha2-nistp521, ssh-rsa]
      immutable: true
      examples: [ssh-ed25519, ecdsa-sha2-nistp256]

actual-state:
  steps:
    - find: { get: { url: "/${spec.mount}/config/ca" }, at: "$.data", absent: [400], result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: ${spec.mount}
        fields: { key_type: "${result.it.public_key | split(' ') | first}" }
        outputs: { public_key: "${result.it.public_key | trim}" }
        loss: its private key will be deleted

provisioner:
  provision:
    steps:
      - rest-call: { method: POST, url: "/${spec.mount}/config/ca", body: { generate_signing_key: true, key_type: "${spec.key_type}" } }
  # Nothing of it can change, and a second POST is refused.
  update:
    steps:
      - rest-call: { url: "/${spec.mount}/config/ca" }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/${spec.mount}/config/ca" }

list:
  steps:
    - list-mounts: { url: /sys/mounts, type: ssh, result: mounts }
    - expand: { for-each: "${result.mounts}", spec: { mount: "${item}" } }

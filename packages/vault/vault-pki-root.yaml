plugin:
  type: vault-pki-root
  version: 0.1.0
  description: A root authority whose key never leaves Vault. It has the outputs `certificate` and `id`.
  auth:
    api: { credentialRef: vault }
  after:
    - { kind: VaultMount, id: "${spec.mount}" }
  needs:
    - { kind: VaultMount, metadata: { name: needed }, spec: { path: needed-pki, type: pki } }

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
    common_name: { type: string, immutable: true, description: Needed to create it., examples: [First root, Second root] }
    ttl: { type: string, immutable: true, normal: duration, description: Cut to the mount's `max_lease_ttl`., examples: [240h, 480h] }
    key_type: { type: enum, values: [rsa, ec, ed25519], immutable: true, examples: [ec, ed25519] }

actual-state:
  steps:
    # A read of an issuer that is not there answers 500.
    - list-details: { url: "/${spec.mount}/issuers", result: all }
    - json-extract: { input: "${result.all}", path: "$[?@.value.issuer_name == ${spec.name}].key", result: id }
    - compare-state: { absent-when: "${result.id.count} == 0", present-when: "${result.id.count} == 1" }
    - rest-call: { url: "/${spec.mount}/issuer/${result.id.value}", must-succeed: true, result: it }
    - observe:
        id: ${spec.mount}/${spec.name}
        outputs: { id: "${result.id.value}", name: "${spec.name}", certificate: "${result.it.body.data.certificate}" }
        loss: its private key will be deleted, and what it has issued can no longer be revoked

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /${spec.mount}/issuers/generate/root/internal
          body: { issuer_name: "${spec.name}", common_name: "${spec.common_name}", ttl: "${spec.ttl}", key_type: "${spec.key_type}" }
  # Nothing of it can change, and a second POST is refused.
  update:
    steps:
      - rest-call: { url: "/${spec.mount}/issuer/${spec.name}" }
  deprovision:
    steps:
      - list-details: { url: "/${spec.mount}/issuers", result: all }
      - json-extract: { input: "${result.all}", path: "$[?@.value.issuer_name == ${spec.name}]", result: it }
      - rest-call: { when: "${result.it.count} == 1", method: DELETE, url: "/${spec.mount}/issuer/${result.it.value.key}" }
      # Its key stays if another issuer has it too.
      - rest-call:
          when: ${result.it.count} == 1 and ${result.all | selectattr('value.key_id', 'eq', result.it.value.value.key_id) | list | length} == 1 and ${result.it.value.value.key_id} != ""
          method: DELETE
          url: /${spec.mount}/key/${result.it.value.value.key_id}

list:
  steps:
    - list-mounts: { url: /sys/mounts, type: pki, result: mounts }
    - expand: { for-each: "${result.mounts}", spec: { mount: "${item}" } }
    - list-details: { url: "/${spec.mount}/issuers", result: all }
    - expand:
        for-each: ${result.all}
        when: ${item.value.issuer_name} != "" and ${item.value.key_id} != ""
        spec: { name: "${item.value.issuer_name}" }
    - rest-call: { url: "/${spec.mount}/issuer/${spec.name}", must-succeed: true, result: it }
    - expand: { for-each: [root], when: "${result.it.body.data.ca_chain | length} == 1" }

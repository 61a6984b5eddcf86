plugin:
  type: vault-group-alias
  version: 0.1.0
  description: The name that an auth method has for an external group.
  auth:
    api: { credentialRef: vault }
  needs:
    - { kind: VaultAuthMethod, metadata: { name: needed }, spec: { path: needed-userpass, type: userpass } }
    - { kind: VaultGroup, metadata: { name: one }, spec: { name: needed-one, type: external } }
    - { kind: VaultGroup, metadata: { name: other }, spec: { name: needed-other, type: external } }

spec:
  fields:
    name: { type: string, required: true, immutable: true, examples: [First, second] }
    mount_accessor:
      type: string
      required: true
      immutable: true
      refersTo: VaultAuthMethod.accessor
      example: ${ref.VaultAuthMethod/needed.accessor}
    canonical_id:
      type: string
      required: true
      refersTo: VaultGroup.id
      description: The id of the group.
      examples: ["${ref.VaultGroup/one.id}", "${ref.VaultGroup/other.id}"]

actual-state:
  steps:
    - find-alias: { url: /identity/group-alias/id, result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: ${spec.mount_accessor}/${spec.name}
        fields: { canonical_id: "${result.it.value.canonical_id}" }
        outputs: { id: "${result.it.key}" }

provisioner:
  provision:
    steps:
      # A group has one alias, and Vault would drop the one that it has.
      - find-alias: { url: /identity/group-alias/id, result: it }
      - rest-call: { url: "/identity/group/id/${spec.canonical_id}", must-succeed: true, result: group }
      - assert:
          condition: ${result.group.body.data.alias.id} == null or ${result.group.body.data.alias.id} == ${result.it.key}
          message: the group has another alias, ${result.group.body.data.alias.name}
      - rest-call:
          method: POST
          url: /identity/group-alias
          body: { id: "${result.it.key}", name: "${spec.name}", mount_accessor: "${spec.mount_accessor}", canonical_id: "${spec.canonical_id}" }
  deprovision:
    steps:
      - find-alias: { url: /identity/group-alias/id, result: it }
      - rest-call: { when: "${result.it} != null", method: DELETE, url: "/identity/group-alias/id/${result.it.key}" }

list:
  steps:
    - list-details: { url: /identity/group-alias/id, result: all }
    - expand: { for-each: "${result.all}", spec: { name: "${item.value.name}", mount_accessor: "${item.value.mount_accessor}" } }

plugin:
  type: vault-entity-alias
  version: 0.1.0
  description: The name under which an entity logs in to an auth method.
  auth:
    api: { credentialRef: vault }
  needs:
    - { kind: VaultAuthMethod, metadata: { name: needed }, spec: { path: needed-userpass, type: userpass } }
    - { kind: VaultEntity, metadata: { name: one }, spec: { name: needed-one } }
    - { kind: VaultEntity, metadata: { name: other }, spec: { name: needed-other } }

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
      refersTo: VaultEntity.id
      description: The id of the entity.
      examples: ["${ref.VaultEntity/one.id}", "${ref.VaultEntity/other.id}"]

actual-state:
  steps:
    - find-alias: { url: /identity/entity-alias/id, result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: ${spec.mount_accessor}/${spec.name}
        fields: { canonical_id: "${result.it.value.canonical_id}" }
        outputs: { id: "${result.it.key}" }

provisioner:
  provision:
    steps:
      - find-alias: { url: /identity/entity-alias/id, result: it }
      - rest-call:
          method: POST
          url: /identity/entity-alias
          body: { id: "${result.it.key}", name: "${spec.name}", mount_accessor: "${spec.mount_accessor}", canonical_id: "${spec.canonical_id}" }
  deprovision:
    steps:
      - find-alias: { url: /identity/entity-alias/id, result: it }
      - rest-call: { when: "${result.it} != null", method: DELETE, url: "/identity/entity-alias/id/${result.it.key}" }

list:
  steps:
    - list-details: { url: /identity/entity-alias/id, result: all }
    - expand: { for-each: "${result.all}", spec: { name: "${item.value.name}", mount_accessor: "${item.value.mount_accessor}" } }

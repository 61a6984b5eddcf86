# Generated, so change the hints. A file that is edited is left alone. 5bf7c2ee1ffb
plugin:
  type: vault-oidc-assignment
  version: "0.1.0"
  description: "The entities and groups that may log in to an OIDC client."
  auth:
    api: { credentialRef: vault }
  needs:
    - kind: VaultEntity
      metadata: { name: needed }
      spec: { name: needed }
    - kind: VaultGroup
      metadata: { name: member }
      spec: { name: needed-member }
    - kind: VaultGroup
      metadata: { name: needed }
      spec: { name: needed }

spec:
  fields:
    entity_ids:
      type: list
      item-type: string
      set: true
      refersTo: VaultEntity.id
      clearWith: []
      examples: [["${ref.VaultEntity/needed.id}"]]
    group_ids:
      type: list
      item-type: string
      set: true
      refersTo: VaultGroup.id
      clearWith: []
      examples: [["${ref.VaultGroup/needed.id}"]]
    name: { type: string, required: true, immutable: true, examples: [first, second] }

actual-state:
  steps:
    - find: { get: { url: "/identity/oidc/assignment/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.name}"
        fields: { entity_ids: "${result.it.entity_ids}", group_ids: "${result.it.group_ids}" }
        outputs: { name: "${spec.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/identity/oidc/assignment/${spec.name}"
          body: { entity_ids: "${spec.entity_ids}", group_ids: "${spec.group_ids}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/identity/oidc/assignment/${spec.name}"
          body: { entity_ids: "${spec.entity_ids}", group_ids: "${spec.group_ids}" }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/identity/oidc/assignment/${spec.name}" }

list:
  steps:
    - rest-call:
        url: /identity/oidc/assignment/
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", when: "${item} != \"allow_all\"", spec: { name: "${item}" } }

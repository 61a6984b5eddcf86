# Generated, so change the hints. A file that is edited is left alone. f99cbed343e2
plugin:
  type: vault-group
  version: "0.1.0"
  description: "A group of entities and of other groups."
  auth:
    api: { credentialRef: vault }
  needs:
    - kind: VaultEntity
      metadata: { name: needed }
      spec: { name: needed }
    - kind: VaultGroup
      metadata: { name: member }
      spec: { name: needed-member }

spec:
  fields:
    member_entity_ids:
      type: list
      item-type: string
      set: true
      refersTo: VaultEntity.id
      clearWith: []
      examples: [["${ref.VaultEntity/needed.id}"]]
    member_group_ids:
      type: list
      item-type: string
      set: true
      refersTo: VaultGroup.id
      clearWith: []
      examples: [["${ref.VaultGroup/member.id}"]]
    metadata: { type: map, value-type: string, clearWith: {}, examples: [{ key: first }, { key: second }] }
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    policies: { type: list, item-type: string, set: true, clearWith: [], examples: [[first], [second]] }
    type: { type: enum, values: [internal, external], immutable: true, examples: [internal] }

actual-state:
  steps:
    - find: { get: { url: "/identity/group/name/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.name}"
        fields:
          member_entity_ids: "${result.it.member_entity_ids if result.it.type == 'internal'}"
          member_group_ids: "${result.it.member_group_ids}"
          metadata: "${result.it.metadata}"
          policies: "${result.it.policies}"
          type: "${result.it.type}"
        outputs: { id: "${result.it.id}", name: "${spec.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/identity/group/name/${spec.name}"
          body:
            member_entity_ids: "${spec.member_entity_ids}"
            member_group_ids: "${spec.member_group_ids}"
            metadata: "${spec.metadata}"
            policies: "${spec.policies}"
            type: "${spec.type}"
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/identity/group/name/${spec.name}"
          body:
            member_entity_ids: "${spec.member_entity_ids}"
            member_group_ids: "${spec.member_group_ids}"
            metadata: "${spec.metadata}"
            policies: "${spec.policies}"
            type: "${spec.type}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/identity/group/name/${spec.name}" }

list:
  steps:
    - rest-call:
        url: /identity/group/name/
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }

# Generated, so change the hints. A file that is edited is left alone. 8005e70106c6
plugin:
  type: vault-mfa-login-enforcement
  version: "0.1.0"
  description: "Which logins need a second factor."
  auth:
    api: { credentialRef: vault }
  needs:
    - kind: VaultAuthMethod
      metadata: { name: needed }
      spec: { type: userpass, path: needed-userpass }
    - kind: VaultEntity
      metadata: { name: needed }
      spec: { name: needed }
    - kind: VaultGroup
      metadata: { name: member }
      spec: { name: needed-member }
    - kind: VaultGroup
      metadata: { name: needed }
      spec: { name: needed }
    - kind: VaultMfaTotp
      metadata: { name: needed }
      spec: { issuer: needed, name: needed }

spec:
  fields:
    auth_method_accessors:
      type: list
      item-type: string
      set: true
      refersTo: VaultAuthMethod.accessor
      clearWith: []
      examples: [["${ref.VaultAuthMethod/needed.accessor}"]]
    auth_method_types: { type: list, item-type: string, set: true, clearWith: [], examples: [[userpass]] }
    identity_entity_ids:
      type: list
      item-type: string
      set: true
      refersTo: VaultEntity.id
      clearWith: []
      examples: [["${ref.VaultEntity/needed.id}"]]
    identity_group_ids:
      type: list
      item-type: string
      set: true
      refersTo: VaultGroup.id
      clearWith: []
      examples: [["${ref.VaultGroup/needed.id}"]]
    mfa_method_ids:
      type: list
      item-type: string
      required: true
      set: true
      refersTo: VaultMfaTotp.id
      examples: [["${ref.VaultMfaTotp/needed.id}"]]
    name: { type: string, required: true, immutable: true, examples: [first, second] }

actual-state:
  steps:
    - find: { get: { url: "/identity/mfa/login-enforcement/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.name}"
        fields:
          auth_method_accessors: "${result.it.auth_method_accessors}"
          auth_method_types: "${result.it.auth_method_types}"
          identity_entity_ids: "${result.it.identity_entity_ids}"
          identity_group_ids: "${result.it.identity_group_ids}"
          mfa_method_ids: "${result.it.mfa_method_ids}"
        outputs: { name: "${spec.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/identity/mfa/login-enforcement/${spec.name}"
          body:
            auth_method_accessors: "${spec.auth_method_accessors}"
            auth_method_types: "${spec.auth_method_types}"
            identity_entity_ids: "${spec.identity_entity_ids}"
            identity_group_ids: "${spec.identity_group_ids}"
            mfa_method_ids: "${spec.mfa_method_ids}"
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/identity/mfa/login-enforcement/${spec.name}"
          body:
            auth_method_accessors: "${spec.auth_method_accessors}"
            auth_method_types: "${spec.auth_method_types}"
            identity_entity_ids: "${spec.identity_entity_ids}"
            identity_group_ids: "${spec.identity_group_ids}"
            mfa_method_ids: "${spec.mfa_method_ids}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/identity/mfa/login-enforcement/${spec.name}" }

list:
  steps:
    - rest-call:
        url: /identity/mfa/login-enforcement/
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }

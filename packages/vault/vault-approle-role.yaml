plugin:
  type: vault-approle-role
  version: 0.1.0
  description: A role with which an application logs in. It has the output `role_id`.
  auth:
    api: { credentialRef: vault }
  after:
    - { kind: VaultAuthMethod, id: "${spec.mount}" }
  needs:
    - { kind: VaultAuthMethod, metadata: { name: needed }, spec: { path: needed-approle, type: approle } }

spec:
  fields:
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultAuthMethod.path
      description: The path at which its auth method is mounted.
      example: ${ref.VaultAuthMethod/needed.path}
    name: { type: string, required: true, immutable: true, normal: case, examples: [first, Second] }
    bind_secret_id: { type: boolean, clearWith: true, examples: [false, true] }
    secret_id_bound_cidrs: { type: list, item-type: string, clearWith: [], examples: [[10.1.0.0/16], [10.2.0.0/16]] }
    secret_id_num_uses: { type: integer, min: 0, clearWith: 0, examples: [1, 2] }
    secret_id_ttl: { type: string, normal: duration, clearWith: 0s, examples: [1h, 2h] }
    token_policies: { type: list, item-type: { type: string, normal: case }, set: true, clearWith: [], examples: [[first], [second, third]] }
    token_ttl: { type: string, normal: duration, clearWith: 0s, examples: [1h, 2h] }
    token_max_ttl: { type: string, normal: duration, clearWith: 0s, examples: [24h, 48h] }
    token_period: { type: string, normal: duration, clearWith: 0s, examples: [1h, 2h] }
    token_num_uses: { type: integer, min: 0, clearWith: 0, examples: [1, 2] }
    token_bound_cidrs: { type: list, item-type: { type: string, normal: { suffix: /32 } }, clearWith: [], examples: [[10.1.0.0/16], [10.2.0.1/32]] }

actual-state:
  steps:
    - read-data: { url: "/auth/${spec.mount}/role/${spec.name}", result: it }
    - rest-call: { url: "/auth/${spec.mount}/role/${spec.name}/role-id", must-succeed: true, result: login }
    - observe:
        id: ${spec.mount}/${spec.name}
        fields:
          bind_secret_id: ${result.it.bind_secret_id}
          secret_id_bound_cidrs: ${result.it.secret_id_bound_cidrs}
          secret_id_num_uses: ${result.it.secret_id_num_uses}
          secret_id_ttl: ${result.it.secret_id_ttl}
          token_policies: ${result.it.token_policies}
          token_ttl: ${result.it.token_ttl}
          token_max_ttl: ${result.it.token_max_ttl}
          token_period: ${result.it.token_period}
          token_num_uses: ${result.it.token_num_uses}
          token_bound_cidrs: ${result.it.token_bound_cidrs}
        outputs: { name: "${spec.name}", role_id: "${result.login.body.data.role_id}" }
        loss: its role id and its secret ids will be deleted

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /auth/${spec.mount}/role/${spec.name}
          body:
            bind_secret_id: ${spec.bind_secret_id}
            secret_id_bound_cidrs: ${spec.secret_id_bound_cidrs}
            secret_id_num_uses: ${spec.secret_id_num_uses}
            secret_id_ttl: ${spec.secret_id_ttl}
            token_policies: ${spec.token_policies}
            token_ttl: ${spec.token_ttl}
            token_max_ttl: ${spec.token_max_ttl}
            token_period: ${spec.token_period}
            token_num_uses: ${spec.token_num_uses}
            token_bound_cidrs: ${spec.token_bound_cidrs}
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/auth/${spec.mount}/role/${spec.name}" }

list:
  steps:
    - list-mounts: { url: /sys/auth, type: approle, result: mounts }
    - expand: { for-each: "${result.mounts}", spec: { mount: "${item}" } }
    - list-keys: { url: "/auth/${spec.mount}/role", result: names }
    - expand: { for-each: "${result.names}", spec: { name: "${item}" } }

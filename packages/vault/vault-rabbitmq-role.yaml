plugin:
  type: vault-rabbitmq-role
  version: 0.1.0
  description: What the RabbitMQ users that are made under this name may do.
  auth:
    api: { credentialRef: vault }
  after:
    - { kind: VaultMount, id: "${spec.mount}" }
  needs:
    - { kind: VaultMount, metadata: { name: needed }, spec: { path: needed-rabbitmq, type: rabbitmq } }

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
    tags: { type: string, clearWith: "", description: Separated by commas., examples: [management, monitoring] }
    vhosts:
      type: map
      value-type: { type: map, value-type: string }
      clearWith: {}
      description: For each virtual host, the patterns `configure`, `write` and `read`.
      examples: [{ first: { configure: "", write: "", read: ".*" } }, { second: { configure: ".*", write: ".*", read: ".*" } }]

actual-state:
  steps:
    - read-data: { url: "/${spec.mount}/roles/${spec.name}", result: it }
    - observe:
        id: ${spec.mount}/${spec.name}
        fields: { tags: "${result.it.tags}", vhosts: "${result.it.vhosts}" }

provisioner:
  provision:
    send: all
    steps:
      - find: { get: { url: "/${spec.mount}/roles/${spec.name}" }, at: "$.data", result: now }
      - rest-call:
          method: POST
          url: /${spec.mount}/roles/${spec.name}
          body:
            tags: ${spec.tags}
            vhosts: ${spec.vhosts | to_json}
            vhost_topics: ${result.now.vhost_topics | to_json}
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/${spec.mount}/roles/${spec.name}" }

list:
  steps:
    - list-mounts: { url: /sys/mounts, type: rabbitmq, result: mounts }
    - expand: { for-each: "${result.mounts}", spec: { mount: "${item}" } }
    - list-keys: { url: "/${spec.mount}/roles", result: names }
    - expand: { for-each: "${result.names}", spec: { name: "${item}" } }

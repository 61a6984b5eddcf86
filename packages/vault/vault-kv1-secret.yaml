plugin:
  type: vault-kv1-secret
  version: 0.1.0
  description: A secret in a key/value engine of version 1.
  auth:
    api: { credentialRef: vault }
  after:
    - { kind: VaultMount, id: "${spec.mount}" }
  needs:
    - { kind: VaultMount, metadata: { name: needed }, spec: { path: needed-kv1, type: kv } }

spec:
  fields:
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultMount.path
      description: The path at which its engine is mounted.
      example: ${ref.VaultMount/needed.path}
    path: { type: string, required: true, immutable: true, pattern: "^[^/](.*[^/])?$", description: With no `/` at either end., examples: [first, team/second] }
    data:
      type: map
      value-type: any
      sensitive: true
      clearWith: {}
      description: Keys that others have added stay.
      examples: [{ password: first-Secret-of-tests }, { password: second-Secret-of-tests, user: second-User-of-tests }]

actual-state:
  steps:
    - read-data: { url: "/${spec.mount}/${spec.path}", result: it }
    - observe:
        id: ${spec.mount}/${spec.path}
        fields: { data: "${result.it}" }
        loss: its data will be deleted

provisioner:
  provision:
    steps:
      - rest-call: { method: POST, url: "/${spec.mount}/${spec.path}", body: "${spec.data}" }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/${spec.mount}/${spec.path}" }

list:
  steps:
    - rest-call: { url: /sys/mounts, must-succeed: true, result: mounts }
    - expand:
        for-each: ${result.mounts.body.data}
        when: ${item.value.type} == "kv" and not ${item.value.options.version} == "2"
        spec: { mount: "${item.key[:-1]}" }
    # A folder ends in `/`. Steps cannot loop, so these go down eight levels. The id holds the path so far.
    - list-keys: { url: "/${spec.mount}", result: names }
    - expand: { for-each: "${result.names}", id: "${item}" }
    - &open { list-keys: { when: "${self.id.endswith('/')} == true", url: "/${spec.mount}/${self.id[:-1]}", result: names } }
    - &enter { expand: { for-each: "${result.names if self.id.endswith('/') else ['']}", id: "${self.id ~ item}" } }
    - *open
    - *enter
    - *open
    - *enter
    - *open
    - *enter
    - *open
    - *enter
    - *open
    - *enter
    - *open
    - *enter
    - assert: { condition: "${self.id.endswith('/')} == false", message: "the folder ${self.id} is more than eight levels deep" }
    - expand: { for-each: ["${self.id}"], id: "${spec.mount}/${item}", spec: { path: "${item}" } }

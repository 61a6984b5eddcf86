plugin:
  type: vault-kv-secret
  version: 0.1.0
  description: A secret in a key/value engine of version 2, with its metadata.
  auth:
    api: { credentialRef: vault }
  after:
    - { kind: VaultMount, id: "${spec.mount}" }
  needs:
    - { kind: VaultMount, metadata: { name: needed }, spec: { path: needed-kv, type: kv, options: { version: "2" } } }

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
    max_versions: { type: integer, min: 0, clearWith: 0, examples: [5, 20] }
    cas_required: { type: boolean, clearWith: false, examples: [true, false] }
    delete_version_after: { type: string, normal: duration, clearWith: 0s, examples: [24h, 48h] }
    custom_metadata: { type: map, value-type: string, clearWith: {}, examples: [{ owner: first }, { owner: second }] }

actual-state:
  steps:
    - read-data: { url: "/${spec.mount}/metadata/${spec.path}", result: it }
    # A 404 here is a secret with no version, or whose last one is deleted.
    - rest-call: { url: "/${spec.mount}/data/${spec.path}", result: last }
    - assert: { condition: "${result.last.status} in [200, 404]", message: its data cannot be read }
    - observe:
        id: ${spec.mount}/${spec.path}
        fields:
          data: ${result.last.body.data.data | default({}, true)}
          max_versions: ${result.it.max_versions}
          cas_required: ${result.it.cas_required}
          delete_version_after: ${result.it.delete_version_after}
          custom_metadata: ${result.it.custom_metadata}
        loss: all its versions will be deleted

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /${spec.mount}/metadata/${spec.path}
          body:
            max_versions: ${spec.max_versions}
            cas_required: ${spec.cas_required}
            delete_version_after: ${spec.delete_version_after}
            custom_metadata: ${spec.custom_metadata}
      - rest-call: { url: "/${spec.mount}/metadata/${spec.path}", must-succeed: true, result: now }
      - rest-call:
          when: ${spec.data} != null and ${diff.data.changed} == true
          method: POST
          url: /${spec.mount}/data/${spec.path}
          body: { data: "${spec.data}", options: { cas: "${result.now.body.data.current_version}" } }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/${spec.mount}/metadata/${spec.path}" }

list:
  steps:
    - rest-call: { url: /sys/mounts, must-succeed: true, result: mounts }
    - expand:
        for-each: ${result.mounts.body.data}
        when: ${item.value.type} == "kv" and ${item.value.options.version} == "2"
        spec: { mount: "${item.key[:-1]}" }
    # A folder ends in `/`. Steps cannot loop, so these go down eight levels. The id holds the path so far.
    - list-keys: { url: "/${spec.mount}/metadata", result: names }
    - expand: { for-each: "${result.names}", id: "${item}" }
    - &open { list-keys: { when: "${self.id.endswith('/')} == true", url: "/${spec.mount}/metadata/${self.id[:-1]}", result: names } }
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

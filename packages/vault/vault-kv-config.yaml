# Generated, so change the hints. A file that is edited is left alone. 28a9f38977ff
plugin:
  type: vault-kv-config
  version: "0.1.0"
  description: "The settings of a key/value engine of version 2."
  auth:
    api: { credentialRef: vault }
  setting: true
  after:
    - kind: VaultMount
      id: "${spec.mount}"
  needs:
    - kind: VaultMount
      metadata: { name: needed }
      spec: { type: kv, options: { version: "2" }, path: needed-kv }

spec:
  fields:
    cas_required: { type: boolean, clearWith: false, examples: [true, false] }
    delete_version_after: { type: string, normal: duration, clearWith: "0s", examples: ["1h", "2h"] }
    max_versions: { type: integer, clearWith: 0, examples: [1, 2] }
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultMount.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultMount/needed.path}"]

actual-state:
  steps:
    - find: { get: { url: "/${spec.mount}/config" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}"
        fields:
          cas_required: "${result.it.cas_required}"
          delete_version_after: "${result.it.delete_version_after}"
          max_versions: "${result.it.max_versions}"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/config"
          body:
            cas_required: "${spec.cas_required}"
            delete_version_after: "${spec.delete_version_after}"
            max_versions: "${spec.max_versions}"
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/config"
          body:
            cas_required: "${spec.cas_required}"
            delete_version_after: "${spec.delete_version_after}"
            max_versions: "${spec.max_versions}"

list:
  steps:
    - rest-call: { url: /sys/mounts, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"kv\" and ${item.value.options.version} == \"2\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }

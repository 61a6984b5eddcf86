# Generated, so change the hints. A file that is edited is left alone. 1fde33d5d4fa
plugin:
  type: vault-cert-config
  version: "0.1.0"
  description: "The settings of a certificate auth method."
  auth:
    api: { credentialRef: vault }
  setting: true
  after:
    - kind: VaultAuthMethod
      id: "${spec.mount}"
  needs:
    - kind: VaultAuthMethod
      metadata: { name: needed }
      spec: { type: cert, path: needed-cert }

spec:
  fields:
    disable_binding: { type: boolean, clearWith: false, examples: [true, false] }
    enable_identity_alias_metadata: { type: boolean, clearWith: false, examples: [true, false] }
    enable_metadata_on_failures: { type: boolean, clearWith: false, examples: [true, false] }
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultAuthMethod.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultAuthMethod/needed.path}"]

actual-state:
  steps:
    - find: { get: { url: "/auth/${spec.mount}/config" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}"
        fields:
          disable_binding: "${result.it.disable_binding}"
          enable_identity_alias_metadata: "${result.it.enable_identity_alias_metadata}"
          enable_metadata_on_failures: "${result.it.enable_metadata_on_failures}"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/auth/${spec.mount}/config"
          body:
            disable_binding: "${spec.disable_binding}"
            enable_identity_alias_metadata: "${spec.enable_identity_alias_metadata}"
            enable_metadata_on_failures: "${spec.enable_metadata_on_failures}"
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/auth/${spec.mount}/config"
          body:
            disable_binding: "${spec.disable_binding}"
            enable_identity_alias_metadata: "${spec.enable_identity_alias_metadata}"
            enable_metadata_on_failures: "${spec.enable_metadata_on_failures}"

list:
  steps:
    - rest-call: { url: /sys/auth, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"cert\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }

# Generated, so change the hints. A file that is edited is left alone. 148bfc028973
plugin:
  type: vault-pki-acme
  version: "0.1.0"
  description: "The ACME server of a PKI engine."
  auth:
    api: { credentialRef: vault }
  setting: true
  after:
    - kind: VaultMount
      id: "${spec.mount}"
    - kind: VaultPkiCluster
      id: "${spec.mount}"
  needs:
    - kind: VaultMount
      metadata: { name: needed }
      spec: { type: pki, path: needed-acme }
    - kind: VaultPkiCluster
      metadata: { name: needed }
      spec: { mount: needed-acme, path: "http://127.0.0.1:9/acme" }

spec:
  fields:
    default_directory_policy: { type: string, clearWith: sign-verbatim, examples: [sign-verbatim] }
    eab_policy:
      type: enum
      values: [always-required, new-account-required, not-required]
      clearWith: not-required
      examples: [always-required, new-account-required]
    enabled: { type: boolean, clearWith: false, examples: [true, false] }
    max_ttl: { type: string, normal: duration, clearWith: "2160h", examples: ["24h", "48h"] }
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultMount.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultMount/needed.path}"]

actual-state:
  steps:
    - find: { get: { url: "/${spec.mount}/config/acme" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}"
        fields:
          default_directory_policy: "${result.it.default_directory_policy}"
          eab_policy: "${result.it.eab_policy}"
          enabled: "${result.it.enabled}"
          max_ttl: "${result.it.max_ttl}"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/config/acme"
          body:
            default_directory_policy: "${spec.default_directory_policy}"
            eab_policy: "${spec.eab_policy}"
            enabled: "${spec.enabled}"
            max_ttl: "${spec.max_ttl}"
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/config/acme"
          body:
            default_directory_policy: "${spec.default_directory_policy}"
            eab_policy: "${spec.eab_policy}"
            enabled: "${spec.enabled}"
            max_ttl: "${spec.max_ttl}"

list:
  steps:
    - rest-call: { url: /sys/mounts, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"pki\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }

# Generated, so change the hints. A file that is edited is left alone. e9d86ed81fc2
plugin:
  type: vault-pki-auto-tidy
  version: "0.1.0"
  description: "When a PKI engine deletes expired certificates."
  auth:
    api: { credentialRef: vault }
  setting: true
  after:
    - kind: VaultMount
      id: "${spec.mount}"
  needs:
    - kind: VaultMount
      metadata: { name: needed }
      spec: { type: pki, path: needed-pki }

spec:
  fields:
    enabled: { type: boolean, clearWith: false, examples: [true, false] }
    interval_duration: { type: string, normal: duration, clearWith: 43200, examples: ["24h", "48h"] }
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultMount.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultMount/needed.path}"]
    safety_buffer: { type: string, normal: duration, clearWith: 259200, examples: ["24h", "48h"] }
    tidy_acme: { type: boolean, clearWith: false, examples: [true, false] }
    tidy_cert_store: { type: boolean, clearWith: false, examples: [true, false] }
    tidy_expired_issuers: { type: boolean, clearWith: false, examples: [true, false] }
    tidy_revoked_certs: { type: boolean, clearWith: false, examples: [true] }

actual-state:
  steps:
    - find: { get: { url: "/${spec.mount}/config/auto-tidy" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}"
        fields:
          enabled: "${result.it.enabled}"
          interval_duration: "${result.it.interval_duration}"
          safety_buffer: "${result.it.safety_buffer}"
          tidy_acme: "${result.it.tidy_acme}"
          tidy_cert_store: "${result.it.tidy_cert_store}"
          tidy_expired_issuers: "${result.it.tidy_expired_issuers}"
          tidy_revoked_certs: "${result.it.tidy_revoked_certs}"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/config/auto-tidy"
          body:
            enabled: "${spec.enabled}"
            interval_duration: "${spec.interval_duration}"
            safety_buffer: "${spec.safety_buffer}"
            tidy_acme: "${spec.tidy_acme}"
            tidy_cert_store: "${spec.tidy_cert_store}"
            tidy_expired_issuers: "${spec.tidy_expired_issuers}"
            tidy_revoked_certs: "${spec.tidy_revoked_certs}"
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/config/auto-tidy"
          body:
            enabled: "${spec.enabled}"
            interval_duration: "${spec.interval_duration}"
            safety_buffer: "${spec.safety_buffer}"
            tidy_acme: "${spec.tidy_acme}"
            tidy_cert_store: "${spec.tidy_cert_store}"
            tidy_expired_issuers: "${spec.tidy_expired_issuers}"
            tidy_revoked_certs: "${spec.tidy_revoked_certs}"

list:
  steps:
    - rest-call: { url: /sys/mounts, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"pki\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }

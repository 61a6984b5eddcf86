# Generated, so change the hints. A file that is edited is left alone. 941d5b3a8970
plugin:
  type: vault-pki-crl-config
  version: "0.1.0"
  description: "How a PKI engine builds revocation lists and answers OCSP."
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
    auto_rebuild: { type: boolean, clearWith: false, examples: [true, false] }
    auto_rebuild_grace_period: { type: string, normal: duration, clearWith: "12h", examples: ["6h", "8h"] }
    disable: { type: boolean, clearWith: false, examples: [true, false] }
    expiry: { type: string, normal: duration, clearWith: "72h", examples: ["48h", "96h"] }
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultMount.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultMount/needed.path}"]
    ocsp_disable: { type: boolean, clearWith: false, examples: [true, false] }
    ocsp_expiry: { type: string, normal: duration, clearWith: "12h", examples: ["1h", "2h"] }

actual-state:
  steps:
    - find: { get: { url: "/${spec.mount}/config/crl" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}"
        fields:
          auto_rebuild: "${result.it.auto_rebuild}"
          auto_rebuild_grace_period: "${result.it.auto_rebuild_grace_period}"
          disable: "${result.it.disable}"
          expiry: "${result.it.expiry}"
          ocsp_disable: "${result.it.ocsp_disable}"
          ocsp_expiry: "${result.it.ocsp_expiry}"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/config/crl"
          body:
            auto_rebuild: "${spec.auto_rebuild}"
            auto_rebuild_grace_period: "${spec.auto_rebuild_grace_period}"
            disable: "${spec.disable}"
            expiry: "${spec.expiry}"
            ocsp_disable: "${spec.ocsp_disable}"
            ocsp_expiry: "${spec.ocsp_expiry}"
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/config/crl"
          body:
            auto_rebuild: "${spec.auto_rebuild}"
            auto_rebuild_grace_period: "${spec.auto_rebuild_grace_period}"
            disable: "${spec.disable}"
            expiry: "${spec.expiry}"
            ocsp_disable: "${spec.ocsp_disable}"
            ocsp_expiry: "${spec.ocsp_expiry}"

list:
  steps:
    - rest-call: { url: /sys/mounts, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"pki\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }

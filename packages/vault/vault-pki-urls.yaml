# Generated, so change the hints. A file that is edited is left alone. 05da56c91e1d
plugin:
  type: vault-pki-urls
  version: "0.1.0"
  description: "The addresses that a PKI engine writes into its certificates."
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
    crl_distribution_points:
      type: list
      item-type: string
      clearWith: []
      examples: [["http://127.0.0.1:9/first"], ["http://127.0.0.1:9/second"]]
    enable_templating: { type: boolean, clearWith: false, examples: [true, false] }
    issuing_certificates:
      type: list
      item-type: string
      clearWith: []
      examples: [["http://127.0.0.1:9/first"], ["http://127.0.0.1:9/second"]]
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultMount.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultMount/needed.path}"]
    ocsp_servers:
      type: list
      item-type: string
      clearWith: []
      examples: [["http://127.0.0.1:9/first"], ["http://127.0.0.1:9/second"]]

actual-state:
  steps:
    - find: { get: { url: "/${spec.mount}/config/urls" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}"
        fields:
          crl_distribution_points: "${result.it.crl_distribution_points}"
          enable_templating: "${result.it.enable_templating}"
          issuing_certificates: "${result.it.issuing_certificates}"
          ocsp_servers: "${result.it.ocsp_servers}"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/config/urls"
          body:
            crl_distribution_points: "${spec.crl_distribution_points}"
            enable_templating: "${spec.enable_templating}"
            issuing_certificates: "${spec.issuing_certificates}"
            ocsp_servers: "${spec.ocsp_servers}"
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/config/urls"
          body:
            crl_distribution_points: "${spec.crl_distribution_points}"
            enable_templating: "${spec.enable_templating}"
            issuing_certificates: "${spec.issuing_certificates}"
            ocsp_servers: "${spec.ocsp_servers}"

list:
  steps:
    - rest-call: { url: /sys/mounts, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"pki\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }

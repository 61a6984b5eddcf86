# Generated, so change the hints. A file that is edited is left alone. e417ebd52e42
plugin:
  type: vault-totp-key
  version: "0.1.0"
  description: "A key for one-time codes, which Vault makes. The output `url` is for the authenticator."
  auth:
    api: { credentialRef: vault }
  sensitiveOutputs: [url]
  after:
    - kind: VaultMount
      id: "${spec.mount}"
  needs:
    - kind: VaultMount
      metadata: { name: needed }
      spec: { type: totp, path: needed-totp }

spec:
  fields:
    account_name: { type: string, immutable: true, examples: [first, second] }
    algorithm: { type: enum, values: [SHA1, SHA256, SHA512], immutable: true, examples: [SHA1, SHA256] }
    digits: { type: integer, immutable: true, examples: [6, 8] }
    issuer: { type: string, immutable: true, examples: [first, second] }
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultMount.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultMount/needed.path}"]
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    period: { type: string, immutable: true, normal: duration, examples: ["30s", "1m"] }

actual-state:
  steps:
    - find: { get: { url: "/${spec.mount}/keys/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}/${spec.name}"
        fields:
          account_name: "${result.it.account_name}"
          algorithm: "${result.it.algorithm}"
          digits: "${result.it.digits}"
          issuer: "${result.it.issuer}"
          period: "${result.it.period}"
        outputs: { name: "${spec.name}" }
        loss: "its key will be deleted"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/keys/${spec.name}"
          body:
            account_name: "${spec.account_name}"
            algorithm: "${spec.algorithm}"
            digits: "${spec.digits}"
            issuer: "${spec.issuer}"
            period: "${spec.period}"
            generate: true
            qr_size: 0
          must-succeed: true
          result: made
      - observe: { outputs: { url: "${result.made.body.data.url}" } }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/${spec.mount}/keys/${spec.name}" }

list:
  steps:
    - rest-call: { url: /sys/mounts, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"totp\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }
    - rest-call:
        url: "/${spec.mount}/keys/"
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }

plugin:
  type: vault-mfa-totp
  version: 0.1.0
  description: One-time codes as a second factor for logins.
  auth:
    api: { credentialRef: vault }

spec:
  fields:
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    issuer: { type: string, required: true, examples: [first, second] }
    period: { type: string, normal: duration, clearWith: 30s, examples: [1m, 2m] }
    algorithm: { type: enum, values: [SHA1, SHA256, SHA512], clearWith: SHA1, examples: [SHA256, SHA512] }
    digits: { type: integer, clearWith: 6, examples: [8, 6] }
    skew: { type: integer, min: 0, max: 1, clearWith: 1, examples: [0, 1] }
    key_size: { type: integer, clearWith: 20, examples: [32, 64] }
    qr_size: { type: integer, clearWith: 200, examples: [100, 300] }
    max_validation_attempts: { type: integer, clearWith: 5, examples: [3, 4] }

actual-state:
  steps:
    - find-mfa-method: { url: /identity/mfa/method/totp, result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: ${spec.name}
        fields:
          issuer: ${result.it.issuer}
          period: ${result.it.period}
          algorithm: ${result.it.algorithm}
          digits: ${result.it.digits}
          skew: ${result.it.skew}
          key_size: ${result.it.key_size}
          qr_size: ${result.it.qr_size}
          max_validation_attempts: ${result.it.max_validation_attempts}
        outputs: { id: "${result.it.id}" }
        loss: each user will have to enrol again

provisioner:
  provision:
    send: all
    steps:
      - rest-call:
          method: POST
          url: /identity/mfa/method/totp
          body:
            method_name: ${spec.name}
            issuer: ${spec.issuer}
            period: ${spec.period}
            algorithm: ${spec.algorithm}
            digits: ${spec.digits}
            skew: ${spec.skew}
            key_size: ${spec.key_size}
            qr_size: ${spec.qr_size}
            max_validation_attempts: ${spec.max_validation_attempts}
  deprovision:
    steps:
      - find-mfa-method: { url: /identity/mfa/method/totp, result: it }
      - rest-call: { when: "${result.it} != null", method: DELETE, url: "/identity/mfa/method/totp/${result.it.id}" }

list:
  steps:
    - list-details: { url: /identity/mfa/method/totp, result: all }
    - expand: { for-each: "${result.all}", when: "${item.value.name | default('')} != ''", spec: { name: "${item.value.name}" } }

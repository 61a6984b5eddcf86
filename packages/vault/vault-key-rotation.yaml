# Generated, so change the hints. A file that is edited is left alone. feb64d498c22
plugin:
  type: vault-key-rotation
  version: "0.1.0"
  description: "When Vault rotates the key that encrypts its storage."
  auth:
    api: { credentialRef: vault }
  setting: true

spec:
  fields:
    enabled: { type: boolean, clearWith: true, examples: [true, false] }
    interval: { type: string, normal: duration, clearWith: "0s", examples: ["720h", "2160h"] }
    max_operations: { type: integer, clearWith: 3865470566, examples: [2000000000, 3000000000] }

actual-state:
  steps:
    - find: { get: { url: /sys/rotate/config }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: setting
        fields:
          enabled: "${result.it.enabled}"
          interval: "${result.it.interval}"
          max_operations: "${result.it.max_operations}"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /sys/rotate/config
          body:
            enabled: "${spec.enabled}"
            interval: "${spec.interval}"
            max_operations: "${spec.max_operations}"
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: /sys/rotate/config
          body:
            enabled: "${spec.enabled}"
            interval: "${spec.interval}"
            max_operations: "${spec.max_operations}"

list:
  steps: []

# Generated, so change the hints. A file that is edited is left alone. 9c55f7ad15d9
plugin:
  type: vault-key-rotation
  version: "0.1.0"
  description: "When Vault rotates the key that encrypts its storage."
  auth:
    api: { credentialRef: vault }
  setting: true

spec:
  fields:
    interval: { type: string, normal: duration, clearWith: 0, examples: ["720h", "2160h"] }
    max_operations: { type: integer, clearWith: 3865470566, examples: [2000000000, 3000000000] }

actual-state:
  steps:
    - find: { get: { url: /sys/rotate/config }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: setting
        fields: { interval: "${result.it.interval}", max_operations: "${result.it.max_operations}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /sys/rotate/config
          body: { interval: "${spec.interval}", max_operations: "${spec.max_operations}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: /sys/rotate/config
          body: { interval: "${spec.interval}", max_operations: "${spec.max_operations}" }

list:
  steps: []

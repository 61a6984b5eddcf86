plugin:
  type: vault-audit-device
  version: 0.1.0
  description: Where Vault writes its audit log.
  auth:
    api: { credentialRef: vault }

spec:
  fields:
    path: { type: string, required: true, immutable: true, pattern: "^[^/](.*[^/])?$", description: With no `/` at either end., examples: [first, team/second] }
    type: { type: enum, values: [file], required: true, immutable: true, example: file }
    options:
      type: map
      value-type: string
      required: true
      immutable: true
      description: Such as `file_path`.
      examples: [{ file_path: discard }, { file_path: discard, hmac_accessor: "false" }]
    description: { type: string, immutable: true, examples: [first, second] }
    local: { type: boolean, immutable: true, examples: [false, true] }

actual-state:
  steps:
    - rest-call: { url: /sys/audit, must-succeed: true, result: all }
    - assert: { condition: "${result.all.body.data} != null", message: Vault gave no listing }
    - json-extract: { input: "${result.all.body.data}", path: "$[?@.path == ${spec.path ~ '/'}]", result: it }
    - compare-state: { absent-when: "${result.it.count} == 0", present-when: "${result.it.count} == 1" }
    - observe:
        id: ${spec.path}
        fields:
          type: ${result.it.value.type}
          options: ${result.it.value.options}
          description: ${result.it.value.description}
          local: ${result.it.value.local}
        loss: its salt will be deleted, so the hashes in its log can no longer be checked

provisioner:
  provision:
    steps:
      - rest-call:
          method: PUT
          url: /sys/audit/${spec.path}
          body: { type: "${spec.type}", options: "${spec.options}", description: "${spec.description}", local: "${spec.local}" }
  # Nothing of it can change, and a second PUT is refused.
  update:
    steps:
      - rest-call: { url: /sys/audit }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/sys/audit/${spec.path}" }

list:
  steps:
    - rest-call: { url: /sys/audit, must-succeed: true, result: all }
    - expand: { for-each: "${result.all.body.data}", when: '${item.value.type} == "file"', spec: { path: "${item.key[:-1]}" } }

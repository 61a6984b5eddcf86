plugin:
  type: vault-audit-header
  version: 0.1.0
  description: A header of requests that the audit log shows.
  auth:
    api: { credentialRef: vault }

spec:
  fields:
    name: { type: string, required: true, immutable: true, examples: [X-First, x-second] }
    hmac: { type: boolean, clearWith: false, description: Whether its value is logged as a hash., examples: [true, false] }

actual-state:
  steps:
    - rest-call: { url: /sys/config/auditing/request-headers, must-succeed: true, result: all }
    - assert: { condition: "${result.all.body.data.headers} != null", message: Vault gave no listing }
    - json-extract: { input: "${result.all.body.data.headers | dict2items}", path: "$[?@.key == ${spec.name | lower}].value", result: it }
    - compare-state: { absent-when: "${result.it.count} == 0", present-when: "${result.it.count} == 1" }
    - observe: { id: "${spec.name}", fields: { hmac: "${result.it.value.hmac}" } }

provisioner:
  provision:
    steps:
      - rest-call: { method: PUT, url: "/sys/config/auditing/request-headers/${spec.name}", body: { hmac: "${spec.hmac}" } }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/sys/config/auditing/request-headers/${spec.name}" }

list:
  steps:
    - rest-call: { url: /sys/config/auditing/request-headers, must-succeed: true, result: all }
    - expand:
        for-each: ${result.all.body.data.headers}
        when: not ${item.key} in ["correlation-id", "x-correlation-id", "user-agent"]
        spec: { name: "${item.key}" }

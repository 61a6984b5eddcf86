# Generated, so change the hints. A file that is edited is left alone. 59cb47a8b925
plugin:
  type: vault-acl-policy
  version: "0.1.0"
  description: "An ACL policy."
  auth:
    api: { credentialRef: vault }

spec:
  fields:
    name:
      type: string
      required: true
      immutable: true
      description: "In small letters."
      examples: [first, second]
      pattern: "^[^A-Z]+$"
    policy:
      type: string
      required: true
      description: "The rules, in HCL or JSON."
      examples: ["path \"first/*\" { capabilities = [\"read\"] }", "path \"second/*\" { capabilities = [\"list\"] }"]

actual-state:
  steps:
    - find:
        get: { url: "/sys/policies/acl/${spec.name}" }
        at: "$.data"
        match: { name: "${spec.name}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.name}"
        fields: { policy: "${result.it.policy}" }
        outputs: { name: "${result.it.name}" }

provisioner:
  provision:
    steps:
      - rest-call: { method: POST, url: "/sys/policies/acl/${spec.name}", body: { policy: "${spec.policy}" } }
  update:
    send: declared
    steps:
      - rest-call: { method: POST, url: "/sys/policies/acl/${spec.name}", body: { policy: "${spec.policy}" } }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/sys/policies/acl/${spec.name}" }

list:
  steps:
    - rest-call:
        url: /sys/policies/acl/
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand:
        for-each: "${result.all.body}"
        when: "not ${item} in [\"root\", \"default\", \"default-ceiling\"]"
        spec: { name: "${item}" }

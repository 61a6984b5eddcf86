# Generated, so change the hints. A file that is edited is left alone. d7f3b4bcf740
plugin:
  type: vault-password-policy
  version: "0.1.0"
  description: "The rules by which Vault makes up a password."
  auth:
    api: { credentialRef: vault }

spec:
  fields:
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    policy:
      type: string
      required: true
      description: "The rules, in HCL."
      examples: ["length = 20\U0000000arule \"charset\" { charset = \"abcdef012345\" }\U0000000a", "length = 32\U0000000arule \"charset\" { charset = \"abcdef012345\" }\U0000000a"]

actual-state:
  steps:
    - find: { get: { url: "/sys/policies/password/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.name}"
        fields: { policy: "${result.it.policy}" }
        outputs: { name: "${spec.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/sys/policies/password/${spec.name}"
          body: { policy: "${spec.policy}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/sys/policies/password/${spec.name}"
          body: { policy: "${spec.policy}" }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/sys/policies/password/${spec.name}" }

list:
  steps:
    - rest-call:
        url: /sys/policies/password/
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }

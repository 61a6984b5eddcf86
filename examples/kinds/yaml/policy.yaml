# A whole Kind in one file: an ACL policy in Vault. Try it on a disposable server, from a project that has the endpoint:
#   delonix-host kind test policy.yaml --endpoint vault
plugin:
  type: policy
  version: 1
  auth:
    api: { credentialRef: vault }
spec:
  fields:
    name: { type: string, required: true, immutable: true, normal: case, examples: [first, Second] }
    rules: { type: string, required: true, examples: ['path "a" { capabilities = ["read"] }', "# none"] }
actual-state:
  steps:
    - find: { get: { url: "/sys/policies/acl/${spec.name}" }, at: $.data, result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe: { fields: { rules: "${result.it.policy}" } }
provisioner:
  provision:
    steps:
      - rest-call: { method: PUT, url: "/sys/policies/acl/${spec.name}", body: { policy: "${spec.rules}" } }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/sys/policies/acl/${spec.name}" }

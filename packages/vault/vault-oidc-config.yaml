# Generated, so change the hints. A file that is edited is left alone. 51cf175bf03d
plugin:
  type: vault-oidc-config
  version: "0.1.0"
  description: "The issuer that identity tokens name."
  auth:
    api: { credentialRef: vault }
  setting: true

spec:
  fields:
    issuer: { type: string, clearWith: "", examples: ["https://127.0.0.1:9", "http://127.0.0.1:9"] }

actual-state:
  steps:
    - find: { get: { url: /identity/oidc/config }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe: { id: setting, fields: { issuer: "${result.it.issuer}" } }

provisioner:
  provision:
    steps:
      - rest-call: { method: POST, url: /identity/oidc/config, body: { issuer: "${spec.issuer}" } }
  update:
    send: declared
    steps:
      - rest-call: { method: POST, url: /identity/oidc/config, body: { issuer: "${spec.issuer}" } }

list:
  steps: []

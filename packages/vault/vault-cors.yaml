plugin:
  type: vault-cors
  version: 0.1.0
  description: The origins whose pages may call Vault.
  auth:
    api: { credentialRef: vault }

spec:
  fields:
    allowed_origins:
      type: list
      item-type: string
      required: true
      minItems: 1
      examples: [["http://127.0.0.1:9"], ["https://127.0.0.1:9"]]
    allowed_headers:
      type: list
      item-type: { type: string, normal: case }
      set: true
      clearWith: []
      description: Only those that Vault does not allow anyway.
      examples: [[X-First], [X-Second]]

actual-state:
  steps:
    - rest-call: { url: /sys/config/cors, must-succeed: true, result: it }
    - compare-state: { absent-when: "${result.it.body.data.enabled} == false", present-when: "${result.it.body.data.enabled} == true" }
    - observe:
        id: cors
        fields:
          allowed_origins: ${result.it.body.data.allowed_origins}
          allowed_headers: >-
            ${result.it.body.data.allowed_headers | difference(['Content-Type', 'X-Requested-With', 'X-Vault-AWS-IAM-Server-ID', 'X-Vault-MFA',
            'X-Vault-No-Request-Forwarding', 'X-Vault-Wrap-Format', 'X-Vault-Wrap-TTL', 'X-Vault-Policy-Override', 'Authorization', 'X-Vault-Token'])}

provisioner:
  provision:
    steps:
      - rest-call:
          method: PUT
          url: /sys/config/cors
          body: { allowed_origins: "${spec.allowed_origins}", allowed_headers: "${spec.allowed_headers}" }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: /sys/config/cors }

list:
  steps:
    - rest-call: { url: /sys/config/cors }

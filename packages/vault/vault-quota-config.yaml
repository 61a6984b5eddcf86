# Generated, so change the hints. A file that is edited is left alone. 73fd864ca23b
plugin:
  type: vault-quota-config
  version: "0.1.0"
  description: "What all rate limits have in common."
  auth:
    api: { credentialRef: vault }
  setting: true

spec:
  fields:
    absolute_rate_limit_exempt_paths:
      type: list
      item-type: string
      clearWith: []
      examples: [[sys/health], [sys/leader]]
    enable_rate_limit_audit_logging: { type: boolean, clearWith: false, examples: [true, false] }
    enable_rate_limit_response_headers: { type: boolean, clearWith: false, examples: [true, false] }
    rate_limit_exempt_paths:
      type: list
      item-type: string
      clearWith: [sys/generate-recovery-token/attempt, sys/generate-recovery-token/update, sys/generate-root/attempt, sys/generate-root/update, sys/health, sys/seal-status, sys/unseal]
      examples: [[sys/health], [sys/health, sys/seal-status]]

actual-state:
  steps:
    - find: { get: { url: /sys/quotas/config }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: setting
        fields:
          absolute_rate_limit_exempt_paths: "${result.it.absolute_rate_limit_exempt_paths}"
          enable_rate_limit_audit_logging: "${result.it.enable_rate_limit_audit_logging}"
          enable_rate_limit_response_headers: "${result.it.enable_rate_limit_response_headers}"
          rate_limit_exempt_paths: "${result.it.rate_limit_exempt_paths}"

provisioner:
  provision:
    send: all
    steps:
      - rest-call:
          method: POST
          url: /sys/quotas/config
          body:
            absolute_rate_limit_exempt_paths: "${spec.absolute_rate_limit_exempt_paths}"
            enable_rate_limit_audit_logging: "${spec.enable_rate_limit_audit_logging}"
            enable_rate_limit_response_headers: "${spec.enable_rate_limit_response_headers}"
            rate_limit_exempt_paths: "${spec.rate_limit_exempt_paths}"
  update:
    send: all
    steps:
      - rest-call:
          method: POST
          url: /sys/quotas/config
          body:
            absolute_rate_limit_exempt_paths: "${spec.absolute_rate_limit_exempt_paths}"
            enable_rate_limit_audit_logging: "${spec.enable_rate_limit_audit_logging}"
            enable_rate_limit_response_headers: "${spec.enable_rate_limit_response_headers}"
            rate_limit_exempt_paths: "${spec.rate_limit_exempt_paths}"

list:
  steps: []

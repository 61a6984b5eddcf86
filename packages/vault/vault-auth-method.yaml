plugin:
  type: vault-auth-method
  version: 0.1.0
  description: An auth method, with its tuning.
  auth:
    api: { credentialRef: vault }

spec:
  fields:
    path: { type: string, required: true, immutable: true, pattern: "^[^/](.*[^/])?$", description: With no `/` at either end., examples: [first, team/second] }
    type: { type: string, required: true, immutable: true, examples: [userpass, approle] }
    local: { type: boolean, immutable: true, examples: [false, true] }
    description: { type: string, clearWith: "", examples: [first, second] }
    default_lease_ttl: { type: string, normal: duration, clearWith: 0s, examples: [1h, 2h] }
    max_lease_ttl: { type: string, normal: duration, clearWith: 0s, examples: [24h, 48h] }
    listing_visibility: { type: enum, values: [hidden, unauth], clearWith: hidden, examples: [unauth] }
    audit_non_hmac_request_keys: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    audit_non_hmac_response_keys: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    passthrough_request_headers: { type: list, item-type: string, clearWith: [], examples: [[X-First], [X-Second]] }
    allowed_response_headers: { type: list, item-type: string, clearWith: [], examples: [[X-First], [X-Second]] }
    token_type: { type: enum, values: [default-service, default-batch, service, batch], clearWith: default-service, examples: [batch, service] }

actual-state:
  steps:
    # A read of one mount answers 400 if there is none, and may answer for a mount above the path.
    - rest-call: { url: /sys/auth, must-succeed: true, result: all }
    - assert: { condition: "${result.all.body.data} != null", message: Vault gave no listing }
    - json-extract: { input: "${result.all.body.data | dict2items}", path: "$[?@.key == ${spec.path ~ '/'}].value", result: it }
    - compare-state: { absent-when: "${result.it.count} == 0", present-when: "${result.it.count} == 1" }
    - observe:
        id: ${spec.path}
        fields:
          type: ${result.it.value.type}
          local: ${result.it.value.local}
          description: ${result.it.value.description}
          default_lease_ttl: ${result.it.value.config.default_lease_ttl}
          max_lease_ttl: ${result.it.value.config.max_lease_ttl}
          listing_visibility: ${result.it.value.config.listing_visibility}
          audit_non_hmac_request_keys: ${result.it.value.config.audit_non_hmac_request_keys}
          audit_non_hmac_response_keys: ${result.it.value.config.audit_non_hmac_response_keys}
          passthrough_request_headers: ${result.it.value.config.passthrough_request_headers}
          allowed_response_headers: ${result.it.value.config.allowed_response_headers}
          token_type: ${result.it.value.config.token_type}
        outputs: { path: "${spec.path}", accessor: "${result.it.value.accessor}" }
        loss: its roles and users will be deleted, and its tokens revoked

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /sys/auth/${spec.path}
          body:
            type: ${spec.type}
            local: ${spec.local}
            description: ${spec.description}
            config:
              default_lease_ttl: ${spec.default_lease_ttl}
              max_lease_ttl: ${spec.max_lease_ttl}
              listing_visibility: ${spec.listing_visibility}
              audit_non_hmac_request_keys: ${spec.audit_non_hmac_request_keys}
              audit_non_hmac_response_keys: ${spec.audit_non_hmac_response_keys}
              passthrough_request_headers: ${spec.passthrough_request_headers}
              allowed_response_headers: ${spec.allowed_response_headers}
              token_type: ${spec.token_type}
  update:
    send: changed
    steps:
      - rest-call:
          method: POST
          url: /sys/auth/${spec.path}/tune
          body:
            description: ${spec.description}
            default_lease_ttl: ${spec.default_lease_ttl}
            max_lease_ttl: ${spec.max_lease_ttl}
            listing_visibility: ${spec.listing_visibility}
            audit_non_hmac_request_keys: ${spec.audit_non_hmac_request_keys}
            audit_non_hmac_response_keys: ${spec.audit_non_hmac_response_keys}
            passthrough_request_headers: ${spec.passthrough_request_headers}
            allowed_response_headers: ${spec.allowed_response_headers}
            token_type: ${spec.token_type}
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/sys/auth/${spec.path}" }

list:
  steps:
    - rest-call: { url: /sys/auth, must-succeed: true, result: all }
    - expand:
        for-each: ${result.all.body.data}
        when: not ${item.value.type} in ["token", "ns_token"]
        spec: { path: "${item.key[:-1]}" }

plugin:
  type: vault-mount
  version: 0.1.0
  description: A secrets engine, with its tuning.
  auth:
    api: { credentialRef: vault }

spec:
  fields:
    path: { type: string, required: true, immutable: true, pattern: "^[^/](.*[^/])?$", description: With no `/` at either end., examples: [first, team/second] }
    type: { type: string, required: true, immutable: true, examples: [kv] }
    options:
      type: map
      value-type: string
      immutable: true
      description: 'Such as `{ version: "2" }` for `kv`.'
      examples: [{ version: "2" }, { version: "1" }]
    local: { type: boolean, immutable: true, examples: [false, true] }
    description: { type: string, clearWith: "", examples: [first, second] }
    default_lease_ttl: { type: string, normal: duration, clearWith: 0s, examples: [1h, 2h] }
    max_lease_ttl: { type: string, normal: duration, clearWith: 0s, examples: [24h, 48h] }
    listing_visibility: { type: enum, values: [hidden, unauth], clearWith: hidden, examples: [unauth] }
    audit_non_hmac_request_keys: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    audit_non_hmac_response_keys: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    passthrough_request_headers: { type: list, item-type: string, clearWith: [], examples: [[X-First], [X-Second]] }
    allowed_response_headers: { type: list, item-type: string, clearWith: [], examples: [[X-First], [X-Second]] }

actual-state:
  steps:
    # A read of one mount answers 400 if there is none, and may answer for a mount above the path.
    - rest-call: { url: /sys/mounts, must-succeed: true, result: all }
    - assert: { condition: "${result.all.body.data} != null", message: Vault gave no listing }
    - json-extract: { input: "${result.all.body.data | dict2items}", path: "$[?@.key == ${spec.path ~ '/'}].value", result: it }
    - compare-state: { absent-when: "${result.it.count} == 0", present-when: "${result.it.count} == 1" }
    - observe:
        id: ${spec.path}
        fields:
          type: ${result.it.value.type}
          options: ${result.it.value.options}
          local: ${result.it.value.local}
          description: ${result.it.value.description}
          default_lease_ttl: ${result.it.value.config.default_lease_ttl}
          max_lease_ttl: ${result.it.value.config.max_lease_ttl}
          listing_visibility: ${result.it.value.config.listing_visibility}
          audit_non_hmac_request_keys: ${result.it.value.config.audit_non_hmac_request_keys}
          audit_non_hmac_response_keys: ${result.it.value.config.audit_non_hmac_response_keys}
          passthrough_request_headers: ${result.it.value.config.passthrough_request_headers}
          allowed_response_headers: ${result.it.value.config.allowed_response_headers}
        outputs: { path: "${spec.path}", accessor: "${result.it.value.accessor}" }
        loss: all its secrets and keys will be deleted, and its leases revoked

provisioner:
  provision:
    steps:
      - assert:
          condition: not ${spec.type} in ["kv-v1", "kv-v2"]
          message: 'write `type: kv`, and its version as in `options: { version: "2" }`'
      - rest-call:
          method: POST
          url: /sys/mounts/${spec.path}
          body:
            type: ${spec.type}
            options: ${spec.options}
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
      # Version 2 refuses all requests for a moment.
      - rest-call:
          when: ${spec.type} == "kv" and ${spec.options.version} == "2"
          url: /${spec.path}/config
          until: { condition: "${result.ready.status} != 400", interval: 50ms, timeout: 30s }
          result: ready
  update:
    send: changed
    steps:
      - rest-call:
          method: POST
          url: /sys/mounts/${spec.path}/tune
          body:
            description: ${spec.description}
            default_lease_ttl: ${spec.default_lease_ttl}
            max_lease_ttl: ${spec.max_lease_ttl}
            listing_visibility: ${spec.listing_visibility}
            audit_non_hmac_request_keys: ${spec.audit_non_hmac_request_keys}
            audit_non_hmac_response_keys: ${spec.audit_non_hmac_response_keys}
            passthrough_request_headers: ${spec.passthrough_request_headers}
            allowed_response_headers: ${spec.allowed_response_headers}
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/sys/mounts/${spec.path}" }

list:
  steps:
    - rest-call: { url: /sys/mounts, must-succeed: true, result: all }
    - expand:
        for-each: ${result.all.body.data}
        when: not ${item.value.type} in ["system", "identity", "cubbyhole", "agent_registry", "ns_system", "ns_identity", "ns_cubbyhole", "ns_agent_registry"]
        spec: { path: "${item.key[:-1]}" }

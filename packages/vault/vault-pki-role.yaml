# Generated, so change the hints. A file that is edited is left alone. f6f11338527c
plugin:
  type: vault-pki-role
  version: "0.1.0"
  description: "What a certificate that is issued under this name may hold."
  auth:
    api: { credentialRef: vault }
  after:
    - kind: VaultMount
      id: "${spec.mount}"
  needs:
    - kind: VaultMount
      metadata: { name: needed }
      spec: { type: pki, path: needed-pki }

spec:
  fields:
    allow_any_name: { type: boolean, clearWith: false, examples: [true, false] }
    allow_bare_domains: { type: boolean, clearWith: false, examples: [true, false] }
    allow_glob_domains: { type: boolean, clearWith: false, examples: [true, false] }
    allow_ip_sans: { type: boolean, clearWith: true, examples: [true, false] }
    allow_localhost: { type: boolean, clearWith: true, examples: [true, false] }
    allow_subdomains: { type: boolean, clearWith: false, examples: [true, false] }
    allow_wildcard_certificates: { type: boolean, clearWith: true, examples: [true, false] }
    allowed_domains: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    allowed_uri_sans: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    client_flag: { type: boolean, clearWith: true, examples: [true, false] }
    enforce_hostnames: { type: boolean, clearWith: true, examples: [true, false] }
    issuer_ref: { type: string, clearWith: default, examples: [first, second] }
    key_bits: { type: integer, immutable: true, examples: [256, 384] }
    key_type: { type: enum, values: [rsa, ec, ed25519, any], immutable: true, examples: [ec] }
    max_ttl: { type: string, normal: duration, clearWith: "0s", examples: ["24h", "48h"] }
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultMount.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultMount/needed.path}"]
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    no_store: { type: boolean, clearWith: false, examples: [true, false] }
    organization: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    require_cn: { type: boolean, clearWith: true, examples: [true, false] }
    server_flag: { type: boolean, clearWith: true, examples: [true, false] }
    ttl: { type: string, normal: duration, clearWith: "0s", examples: ["1h", "2h"] }

actual-state:
  steps:
    - find: { get: { url: "/${spec.mount}/roles/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}/${spec.name}"
        fields:
          allow_any_name: "${result.it.allow_any_name}"
          allow_bare_domains: "${result.it.allow_bare_domains}"
          allow_glob_domains: "${result.it.allow_glob_domains}"
          allow_ip_sans: "${result.it.allow_ip_sans}"
          allow_localhost: "${result.it.allow_localhost}"
          allow_subdomains: "${result.it.allow_subdomains}"
          allow_wildcard_certificates: "${result.it.allow_wildcard_certificates}"
          allowed_domains: "${result.it.allowed_domains}"
          allowed_uri_sans: "${result.it.allowed_uri_sans}"
          client_flag: "${result.it.client_flag}"
          enforce_hostnames: "${result.it.enforce_hostnames}"
          issuer_ref: "${result.it.issuer_ref}"
          key_bits: "${result.it.key_bits}"
          key_type: "${result.it.key_type}"
          max_ttl: "${result.it.max_ttl}"
          no_store: "${result.it.no_store}"
          organization: "${result.it.organization}"
          require_cn: "${result.it.require_cn}"
          server_flag: "${result.it.server_flag}"
          ttl: "${result.it.ttl}"
        outputs: { name: "${spec.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/roles/${spec.name}"
          body:
            allow_any_name: "${spec.allow_any_name}"
            allow_bare_domains: "${spec.allow_bare_domains}"
            allow_glob_domains: "${spec.allow_glob_domains}"
            allow_ip_sans: "${spec.allow_ip_sans}"
            allow_localhost: "${spec.allow_localhost}"
            allow_subdomains: "${spec.allow_subdomains}"
            allow_wildcard_certificates: "${spec.allow_wildcard_certificates}"
            allowed_domains: "${spec.allowed_domains}"
            allowed_uri_sans: "${spec.allowed_uri_sans}"
            client_flag: "${spec.client_flag}"
            enforce_hostnames: "${spec.enforce_hostnames}"
            issuer_ref: "${spec.issuer_ref}"
            key_bits: "${spec.key_bits}"
            key_type: "${spec.key_type}"
            max_ttl: "${spec.max_ttl}"
            no_store: "${spec.no_store}"
            organization: "${spec.organization}"
            require_cn: "${spec.require_cn}"
            server_flag: "${spec.server_flag}"
            ttl: "${spec.ttl}"
  update:
    send: all
    steps:
      - rest-call: { url: "/${spec.mount}/roles/${spec.name}", must-succeed: true, result: now }
      - rest-call:
          method: POST
          url: "/${spec.mount}/roles/${spec.name}"
          body:
            allow_any_name: "${spec.allow_any_name}"
            allow_bare_domains: "${spec.allow_bare_domains}"
            allow_glob_domains: "${spec.allow_glob_domains}"
            allow_ip_sans: "${spec.allow_ip_sans}"
            allow_localhost: "${spec.allow_localhost}"
            allow_subdomains: "${spec.allow_subdomains}"
            allow_wildcard_certificates: "${spec.allow_wildcard_certificates}"
            allowed_domains: "${spec.allowed_domains}"
            allowed_uri_sans: "${spec.allowed_uri_sans}"
            client_flag: "${spec.client_flag}"
            enforce_hostnames: "${spec.enforce_hostnames}"
            issuer_ref: "${spec.issuer_ref}"
            key_bits: "${spec.key_bits}"
            key_type: "${spec.key_type}"
            max_ttl: "${spec.max_ttl}"
            no_store: "${spec.no_store}"
            organization: "${spec.organization}"
            require_cn: "${spec.require_cn}"
            server_flag: "${spec.server_flag}"
            ttl: "${spec.ttl}"
          base: "${result.now.body.data}"
          without: [allow_token_displayname]
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/${spec.mount}/roles/${spec.name}" }

list:
  steps:
    - rest-call: { url: /sys/mounts, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"pki\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }
    - rest-call:
        url: "/${spec.mount}/roles/"
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }

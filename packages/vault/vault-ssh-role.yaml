# Generated, so change the hints. A file that is edited is left alone. 8d70d05f34de
plugin:
  type: vault-ssh-role
  version: "0.1.0"
  description: "What an SSH certificate that is signed under this name may hold."
  auth:
    api: { credentialRef: vault }
  after:
    - kind: VaultMount
      id: "${spec.mount}"
  needs:
    - kind: VaultMount
      metadata: { name: needed }
      spec: { type: ssh, path: needed-ssh }

spec:
  fields:
    allow_host_certificates: { type: boolean, clearWith: false, examples: [true] }
    allow_subdomains: { type: boolean, clearWith: false, examples: [true, false] }
    allow_user_certificates: { type: boolean, clearWith: false, examples: [true] }
    allowed_domains: { type: string, clearWith: "", examples: [first, second] }
    allowed_extensions:
      type: string
      clearWith: ""
      examples: [permit-pty, "permit-pty,permit-port-forwarding"]
    allowed_users: { type: string, clearWith: "", examples: [first, second] }
    allowed_users_template: { type: boolean, clearWith: false, examples: [true, false] }
    default_extensions:
      type: map
      value-type: string
      clearWith: {}
      examples:
        - permit-pty: ""
        - permit-port-forwarding: ""
    default_user: { type: string, clearWith: "", examples: [first, second] }
    key_type: { type: enum, values: [ca], required: true, immutable: true, examples: [ca] }
    max_ttl: { type: string, normal: duration, clearWith: "0s", examples: ["24h", "48h"] }
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultMount.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultMount/needed.path}"]
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    ttl: { type: string, normal: duration, clearWith: "0s", examples: ["1h", "2h"] }

actual-state:
  steps:
    - find: { get: { url: "/${spec.mount}/roles/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}/${spec.name}"
        fields:
          allow_host_certificates: "${result.it.allow_host_certificates}"
          allow_subdomains: "${result.it.allow_subdomains}"
          allow_user_certificates: "${result.it.allow_user_certificates}"
          allowed_domains: "${result.it.allowed_domains}"
          allowed_extensions: "${result.it.allowed_extensions}"
          allowed_users: "${result.it.allowed_users}"
          allowed_users_template: "${result.it.allowed_users_template}"
          default_extensions: "${result.it.default_extensions}"
          default_user: "${result.it.default_user}"
          key_type: "${result.it.key_type}"
          max_ttl: "${result.it.max_ttl}"
          ttl: "${result.it.ttl}"
        outputs: { name: "${spec.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/roles/${spec.name}"
          body:
            allow_host_certificates: "${spec.allow_host_certificates}"
            allow_subdomains: "${spec.allow_subdomains}"
            allow_user_certificates: "${spec.allow_user_certificates}"
            allowed_domains: "${spec.allowed_domains}"
            allowed_extensions: "${spec.allowed_extensions}"
            allowed_users: "${spec.allowed_users}"
            allowed_users_template: "${spec.allowed_users_template}"
            default_extensions: "${spec.default_extensions}"
            default_user: "${spec.default_user}"
            key_type: "${spec.key_type}"
            max_ttl: "${spec.max_ttl}"
            ttl: "${spec.ttl}"
  update:
    send: all
    steps:
      - rest-call: { url: "/${spec.mount}/roles/${spec.name}", must-succeed: true, result: now }
      - rest-call:
          method: POST
          url: "/${spec.mount}/roles/${spec.name}"
          body:
            allow_host_certificates: "${spec.allow_host_certificates}"
            allow_subdomains: "${spec.allow_subdomains}"
            allow_user_certificates: "${spec.allow_user_certificates}"
            allowed_domains: "${spec.allowed_domains}"
            allowed_extensions: "${spec.allowed_extensions}"
            allowed_users: "${spec.allowed_users}"
            allowed_users_template: "${spec.allowed_users_template}"
            default_extensions: "${spec.default_extensions}"
            default_user: "${spec.default_user}"
            key_type: "${spec.key_type}"
            max_ttl: "${spec.max_ttl}"
            ttl: "${spec.ttl}"
          base: "${result.now.body.data}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/${spec.mount}/roles/${spec.name}" }

list:
  steps:
    - rest-call: { url: /sys/mounts, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"ssh\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }
    - rest-call: { url: "/${spec.mount}/roles", query: { list: true }, result: roles }
    - rest-call:
        url: "/${spec.mount}/roles/"
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand:
        for-each: "${result.all.body}"
        when: "${result.roles.body.data.key_info[item].key_type} == \"ca\""
        spec: { name: "${item}" }

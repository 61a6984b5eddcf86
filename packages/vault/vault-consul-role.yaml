# Generated, so change the hints. A file that is edited is left alone. d744627bae43
plugin:
  type: vault-consul-role
  version: "0.1.0"
  description: "What the Consul tokens that are issued under this name may do."
  auth:
    api: { credentialRef: vault }
  after:
    - kind: VaultMount
      id: "${spec.mount}"
  needs:
    - kind: VaultMount
      metadata: { name: needed }
      spec: { type: consul, path: needed-consul }

spec:
  fields:
    consul_policies: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    consul_roles: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    local: { type: boolean, clearWith: false, examples: [true, false] }
    max_ttl: { type: string, normal: duration, clearWith: "0s", examples: ["24h", "48h"] }
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultMount.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultMount/needed.path}"]
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    service_identities: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    ttl: { type: string, normal: duration, clearWith: "0s", examples: ["1h", "2h"] }

actual-state:
  steps:
    - find: { get: { url: "/${spec.mount}/roles/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}/${spec.name}"
        fields:
          consul_policies: "${result.it.consul_policies}"
          consul_roles: "${result.it.consul_roles}"
          local: "${result.it.local}"
          max_ttl: "${result.it.max_ttl}"
          service_identities: "${result.it.service_identities}"
          ttl: "${result.it.ttl}"
        outputs: { name: "${spec.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/roles/${spec.name}"
          body:
            consul_policies: "${spec.consul_policies}"
            consul_roles: "${spec.consul_roles}"
            local: "${spec.local}"
            max_ttl: "${spec.max_ttl}"
            service_identities: "${spec.service_identities}"
            ttl: "${spec.ttl}"
  update:
    send: all
    steps:
      - rest-call: { url: "/${spec.mount}/roles/${spec.name}", must-succeed: true, result: now }
      - rest-call:
          method: POST
          url: "/${spec.mount}/roles/${spec.name}"
          body:
            consul_policies: "${spec.consul_policies}"
            consul_roles: "${spec.consul_roles}"
            local: "${spec.local}"
            max_ttl: "${spec.max_ttl}"
            service_identities: "${spec.service_identities}"
            ttl: "${spec.ttl}"
          base: "${result.now.body.data}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/${spec.mount}/roles/${spec.name}" }

list:
  steps:
    - rest-call: { url: /sys/mounts, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"consul\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }
    - rest-call:
        url: "/${spec.mount}/roles/"
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }

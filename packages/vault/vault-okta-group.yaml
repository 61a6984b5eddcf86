# Generated, so change the hints. A file that is edited is left alone. 197a111fbc08
plugin:
  type: vault-okta-group
  version: "0.1.0"
  description: "The policies of an Okta group."
  auth:
    api: { credentialRef: vault }
  after:
    - kind: VaultAuthMethod
      id: "${spec.mount}"
  needs:
    - kind: VaultAuthMethod
      metadata: { name: needed }
      spec: { type: okta, path: needed-okta }

spec:
  fields:
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultAuthMethod.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultAuthMethod/needed.path}"]
    name: { type: string, required: true, immutable: true, normal: case, examples: [first, second] }
    policies:
      type: list
      item-type: { type: string, normal: case }
      set: true
      clearWith: []
      examples: [[first], [second, third]]

actual-state:
  steps:
    - find: { get: { url: "/auth/${spec.mount}/groups/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}/${spec.name}"
        fields: { policies: "${result.it.policies}" }
        outputs: { name: "${spec.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/auth/${spec.mount}/groups/${spec.name}"
          body: { policies: "${spec.policies}" }
  update:
    send: all
    steps:
      - rest-call:
          method: POST
          url: "/auth/${spec.mount}/groups/${spec.name}"
          body: { policies: "${spec.policies}" }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/auth/${spec.mount}/groups/${spec.name}" }

list:
  steps:
    - rest-call: { url: /sys/auth, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"okta\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }
    - rest-call:
        url: "/auth/${spec.mount}/groups/"
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }

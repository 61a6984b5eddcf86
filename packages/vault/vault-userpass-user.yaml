# Generated, so change the hints. A file that is edited is left alone. a16318df7a46
plugin:
  type: vault-userpass-user
  version: "0.1.0"
  description: "A user who logs in with a password."
  auth:
    api: { credentialRef: vault }
  after:
    - kind: VaultAuthMethod
      id: "${spec.mount}"
  needs:
    - kind: VaultAuthMethod
      metadata: { name: needed }
      spec: { type: userpass, path: needed-userpass }

spec:
  fields:
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultAuthMethod.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultAuthMethod/needed.path}"]
    password:
      type: string
      sensitive: true
      description: "Needed to create the user."
      examples: [first-Secret-1-of-tests, second-Secret-2-of-tests]
    token_bound_cidrs:
      type: list
      item-type: { type: string, normal: { suffix: /32 } }
      clearWith: []
      examples: [["10.1.0.0/16"], ["10.2.0.1/32"]]
    token_max_ttl: { type: string, normal: duration, clearWith: "0s", examples: ["24h", "48h"] }
    token_period: { type: string, normal: duration, clearWith: "0s", examples: ["1h", "2h"] }
    token_policies:
      type: list
      item-type: { type: string, normal: case }
      set: true
      clearWith: []
      examples: [[first], [second, third]]
    token_ttl: { type: string, normal: duration, clearWith: "0s", examples: ["1h", "2h"] }
    username: { type: string, required: true, immutable: true, normal: case, examples: [first, second] }

actual-state:
  steps:
    - find: { get: { url: "/auth/${spec.mount}/users/${spec.username}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}/${spec.username}"
        fields:
          token_bound_cidrs: "${result.it.token_bound_cidrs}"
          token_max_ttl: "${result.it.token_max_ttl}"
          token_period: "${result.it.token_period}"
          token_policies: "${result.it.token_policies}"
          token_ttl: "${result.it.token_ttl}"
        outputs: { username: "${spec.username}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/auth/${spec.mount}/users/${spec.username}"
          body:
            password: "${spec.password}"
            token_bound_cidrs: "${spec.token_bound_cidrs}"
            token_max_ttl: "${spec.token_max_ttl}"
            token_period: "${spec.token_period}"
            token_policies: "${spec.token_policies}"
            token_ttl: "${spec.token_ttl}"
  update:
    send: changed
    steps:
      - rest-call:
          method: POST
          url: "/auth/${spec.mount}/users/${spec.username}"
          body:
            password: "${spec.password}"
            token_bound_cidrs: "${spec.token_bound_cidrs}"
            token_max_ttl: "${spec.token_max_ttl}"
            token_period: "${spec.token_period}"
            token_policies: "${spec.token_policies}"
            token_ttl: "${spec.token_ttl}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/auth/${spec.mount}/users/${spec.username}" }

list:
  steps:
    - rest-call: { url: /sys/auth, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"userpass\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }
    - rest-call:
        url: "/auth/${spec.mount}/users/"
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { username: "${item}" } }

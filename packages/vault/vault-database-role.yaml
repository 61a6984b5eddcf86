# Generated, so change the hints. A file that is edited is left alone. 28976fdc433e
plugin:
  type: vault-database-role
  version: "0.1.0"
  description: "How Vault makes and removes a database user."
  auth:
    api: { credentialRef: vault }
  after:
    - kind: VaultMount
      id: "${spec.mount}"
    - kind: VaultDatabaseConnection
      id: "${spec.mount}/${spec.db_name}"
  needs:
    - kind: VaultMount
      metadata: { name: needed }
      spec: { type: database, path: needed-database }

spec:
  fields:
    creation_statements: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    db_name: { type: string, required: true, examples: [first, second] }
    default_ttl: { type: string, normal: duration, clearWith: "0s", examples: ["1h", "2h"] }
    max_ttl: { type: string, normal: duration, clearWith: "0s", examples: ["24h", "48h"] }
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultMount.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultMount/needed.path}"]
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    renew_statements: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    revocation_statements: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }

actual-state:
  steps:
    - find: { get: { url: "/${spec.mount}/roles/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}/${spec.name}"
        fields:
          creation_statements: "${result.it.creation_statements}"
          db_name: "${result.it.db_name}"
          default_ttl: "${result.it.default_ttl}"
          max_ttl: "${result.it.max_ttl}"
          renew_statements: "${result.it.renew_statements}"
          revocation_statements: "${result.it.revocation_statements}"
        outputs: { name: "${spec.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/roles/${spec.name}"
          body:
            creation_statements: "${spec.creation_statements}"
            db_name: "${spec.db_name}"
            default_ttl: "${spec.default_ttl}"
            max_ttl: "${spec.max_ttl}"
            renew_statements: "${spec.renew_statements}"
            revocation_statements: "${spec.revocation_statements}"
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/roles/${spec.name}"
          body:
            creation_statements: "${spec.creation_statements}"
            db_name: "${spec.db_name}"
            default_ttl: "${spec.default_ttl}"
            max_ttl: "${spec.max_ttl}"
            renew_statements: "${spec.renew_statements}"
            revocation_statements: "${spec.revocation_statements}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/${spec.mount}/roles/${spec.name}" }

list:
  steps:
    - rest-call: { url: /sys/mounts, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"database\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }
    - rest-call:
        url: "/${spec.mount}/roles/"
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }

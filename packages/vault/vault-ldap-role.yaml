# Generated, so change the hints. A file that is edited is left alone. 396286a2c322
plugin:
  type: vault-ldap-role
  version: "0.1.0"
  description: "How Vault makes and removes an account in a directory."
  auth:
    api: { credentialRef: vault }
  after:
    - kind: VaultMount
      id: "${spec.mount}"
  needs:
    - kind: VaultMount
      metadata: { name: needed }
      spec: { type: ldap, path: needed-ldap }

spec:
  fields:
    creation_ldif:
      type: string
      required: true
      examples: ["dn: cn={{.Username}},dc=first\U0000000aobjectClass: person\U0000000a", "dn: cn={{.Username}},dc=second\U0000000aobjectClass: person\U0000000a"]
    default_ttl: { type: string, normal: duration, clearWith: "0s", examples: ["1h", "2h"] }
    deletion_ldif:
      type: string
      required: true
      examples: ["dn: cn={{.Username}},dc=first\U0000000achangetype: delete\U0000000a", "dn: cn={{.Username}},dc=second\U0000000achangetype: delete\U0000000a"]
    max_ttl: { type: string, normal: duration, clearWith: "0s", examples: ["24h", "48h"] }
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultMount.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultMount/needed.path}"]
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    rollback_ldif:
      type: string
      clearWith: ""
      examples: ["dn: cn={{.Username}},dc=first\U0000000achangetype: delete\U0000000a", "dn: cn={{.Username}},dc=second\U0000000achangetype: delete\U0000000a"]
    username_template: { type: string, clearWith: "", examples: ["first-{{random 8}}", "second-{{random 8}}"] }

actual-state:
  steps:
    - find: { get: { url: "/${spec.mount}/role/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}/${spec.name}"
        fields:
          creation_ldif: "${result.it.creation_ldif}"
          default_ttl: "${result.it.default_ttl}"
          deletion_ldif: "${result.it.deletion_ldif}"
          max_ttl: "${result.it.max_ttl}"
          rollback_ldif: "${result.it.rollback_ldif}"
          username_template: "${result.it.username_template}"
        outputs: { name: "${spec.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/role/${spec.name}"
          body:
            creation_ldif: "${spec.creation_ldif}"
            default_ttl: "${spec.default_ttl}"
            deletion_ldif: "${spec.deletion_ldif}"
            max_ttl: "${spec.max_ttl}"
            rollback_ldif: "${spec.rollback_ldif}"
            username_template: "${spec.username_template}"
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/role/${spec.name}"
          body:
            creation_ldif: "${spec.creation_ldif}"
            default_ttl: "${spec.default_ttl}"
            deletion_ldif: "${spec.deletion_ldif}"
            max_ttl: "${spec.max_ttl}"
            rollback_ldif: "${spec.rollback_ldif}"
            username_template: "${spec.username_template}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/${spec.mount}/role/${spec.name}" }

list:
  steps:
    - rest-call: { url: /sys/mounts, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"ldap\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }
    - rest-call:
        url: "/${spec.mount}/role/"
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }

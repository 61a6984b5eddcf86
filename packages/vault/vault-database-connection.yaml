# Generated, so change the hints. A file that is edited is left alone. daa55226d622
plugin:
  type: vault-database-connection
  version: "0.1.0"
  description: "A database in which Vault makes users. It is not contacted until one is asked for."
  auth:
    api: { credentialRef: vault }
  after:
    - kind: VaultMount
      id: "${spec.mount}"
  needs:
    - kind: VaultMount
      metadata: { name: needed }
      spec: { type: database, path: needed-database }

spec:
  fields:
    allowed_roles: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    connection_url:
      type: string
      required: true
      description: "Write `{{username}}` and `{{password}}` in it, and not their values."
      examples: ["postgresql://{{username}}:{{password}}@127.0.0.1:9/first", "postgresql://{{username}}:{{password}}@127.0.0.1:9/second"]
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultMount.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultMount/needed.path}"]
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    password: { type: string, sensitive: true, examples: [first-Secret-1-of-tests, second-Secret-2-of-tests] }
    password_policy: { type: string, clearWith: "", examples: [first, second] }
    plugin_name: { type: string, required: true, immutable: true, examples: [postgresql-database-plugin] }
    root_rotation_statements: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    username: { type: string, clearWith: "", examples: [first, second] }

actual-state:
  steps:
    - find: { get: { url: "/${spec.mount}/config/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}/${spec.name}"
        fields:
          allowed_roles: "${result.it.allowed_roles}"
          connection_url: "${result.it.connection_details.connection_url}"
          password_policy: "${result.it.password_policy}"
          plugin_name: "${result.it.plugin_name}"
          root_rotation_statements: "${result.it.root_credentials_rotate_statements}"
          username: "${result.it.connection_details.username}"
        outputs: { name: "${spec.name}" }
        loss: "the password that Vault has for it will be deleted"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/config/${spec.name}"
          body:
            allowed_roles: "${spec.allowed_roles}"
            connection_url: "${spec.connection_url}"
            password: "${spec.password}"
            password_policy: "${spec.password_policy}"
            plugin_name: "${spec.plugin_name}"
            root_rotation_statements: "${spec.root_rotation_statements}"
            username: "${spec.username}"
            verify_connection: false
  update:
    send: changed
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/config/${spec.name}"
          body:
            allowed_roles: "${spec.allowed_roles}"
            connection_url: "${spec.connection_url}"
            password: "${spec.password}"
            password_policy: "${spec.password_policy}"
            plugin_name: "${spec.plugin_name}"
            root_rotation_statements: "${spec.root_rotation_statements}"
            username: "${spec.username}"
            verify_connection: false
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/${spec.mount}/config/${spec.name}" }

list:
  steps:
    - rest-call: { url: /sys/mounts, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"database\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }
    - rest-call:
        url: "/${spec.mount}/config"
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }

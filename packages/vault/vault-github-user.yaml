plugin:
  type: vault-github-user
  version: 0.1.0
  description: The policies of a GitHub user.
  auth:
    api: { credentialRef: vault }
  after:
    - { kind: VaultAuthMethod, id: "${spec.mount}" }
  needs:
    - { kind: VaultAuthMethod, metadata: { name: needed }, spec: { path: needed-github, type: github } }

spec:
  fields:
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultAuthMethod.path
      description: The path at which its auth method is mounted.
      example: ${ref.VaultAuthMethod/needed.path}
    name: { type: string, required: true, immutable: true, normal: case, examples: [first, Second] }
    policies: { type: list, item-type: string, required: true, set: true, examples: [[first], [second, third]] }

actual-state:
  steps:
    # Where there is none, Vault answers 200 with no data.
    - rest-call: { url: "/auth/${spec.mount}/map/users/${spec.name}", result: it }
    - compare-state:
        absent-when: ${result.it.status} == 404 or ${result.it.body.request_id} != null and ${result.it.body.data} == null
        present-when: ${result.it.body.data} != null
    - observe:
        id: ${spec.mount}/${spec.name}
        fields: { policies: "${result.it.body.data.value | default('') | split(',') | map('trim') | select | list}" }

provisioner:
  provision:
    steps:
      - rest-call: { method: POST, url: "/auth/${spec.mount}/map/users/${spec.name}", body: { value: "${spec.policies | join(',')}" } }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/auth/${spec.mount}/map/users/${spec.name}" }

list:
  steps:
    - list-mounts: { url: /sys/auth, type: github, result: mounts }
    - expand: { for-each: "${result.mounts}", spec: { mount: "${item}" } }
    - list-keys: { url: "/auth/${spec.mount}/map/users", result: names }
    - expand: { for-each: "${result.names}", spec: { name: "${item}" } }

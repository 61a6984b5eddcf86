# Generated, so change the hints. A file that is edited is left alone. eae10db84db5
plugin:
  type: vault-pki-cluster
  version: "0.1.0"
  description: "The address at which clients reach a PKI engine."
  auth:
    api: { credentialRef: vault }
  setting: true
  after:
    - kind: VaultMount
      id: "${spec.mount}"
  needs:
    - kind: VaultMount
      metadata: { name: needed }
      spec: { type: pki, path: needed-pki }

spec:
  fields:
    aia_path:
      type: string
      clearWith: ""
      examples: ["http://127.0.0.1:9/first", "http://127.0.0.1:9/second"]
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultMount.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultMount/needed.path}"]
    path: { type: string, clearWith: "", examples: ["http://127.0.0.1:9/first", "http://127.0.0.1:9/second"] }

actual-state:
  steps:
    - find: { get: { url: "/${spec.mount}/config/cluster" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}"
        fields: { aia_path: "${result.it.aia_path}", path: "${result.it.path}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/config/cluster"
          body: { aia_path: "${spec.aia_path}", path: "${spec.path}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/config/cluster"
          body: { aia_path: "${spec.aia_path}", path: "${spec.path}" }

list:
  steps:
    - rest-call: { url: /sys/mounts, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"pki\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }

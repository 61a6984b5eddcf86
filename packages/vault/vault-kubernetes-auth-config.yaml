plugin:
  type: vault-kubernetes-auth-config
  version: 0.1.0
  description: The cluster that a Kubernetes auth method asks.
  auth:
    api: { credentialRef: vault }
  after:
    - { kind: VaultAuthMethod, id: "${spec.mount}" }
  needs:
    - { kind: VaultAuthMethod, metadata: { name: needed }, spec: { path: needed-kubernetes, type: kubernetes } }

spec:
  fields:
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultAuthMethod.path
      description: The path at which its auth method is mounted.
      example: ${ref.VaultAuthMethod/needed.path}
    kubernetes_host:
      type: string
      required: true
      examples: ["https://127.0.0.1:9/first", "https://127.0.0.1:9/second"]
    kubernetes_ca_cert:
      type: string
      clearWith: ""
      examples:
        - |
          -----BEGIN CERTIFICATE-----
          MIHjMIGWoAMCAQICAQEwBQYDK2VwMBAxDjAMBgNVBAMMBWZpcnN0MCAXDTI2MTIz
          MTExMDUxMVoYDzIxMjYxMjA3MTEwNTExWjAQMQ4wDAYDVQQDDAVmaXJzdDAqMAUG
          AytlcAMhAHit3fA++bHDpqpeOruX0WqxAt78LjIpAVjVJJCa0PT+oxMwETAPBgNV
          HRMBAf8EBTADAQH/MAUGAytlcANBAHLBBJWxkYIhihvEik7NIGzE6ixuhWiIbmTi
          B3+0iuZSEfNK8C3peBZFhwJUdsr2EowA3EBefqd1vq6ocjvXGAY=
          -----END CERTIFICATE-----
        - |
          -----BEGIN CERTIFICATE-----
          MIHlMIGYoAMCAQICAQEwBQYDK2VwMBExDzANBgNVBAMMBnNlY29uZDAgFw0yNjEy
          MzExMTA1MTFaGA8yMTI2MTIwNzExMDUxMVowETEPMA0GA1UEAwwGc2Vjb25kMCow
          BQYDK2VwAyEAeGgfFOxHYZV7PVWT5353OtC4b5n9tA+TB2yUSEjY1bujEzARMA8G
          A1UdEwEB/wQFMAMBAf8wBQYDK2VwA0EAk0krBAcqI1m46rXKqDB1Ad7OJPmY4kPp
          XZUy3cHvP2vSdvYaoM+Cj6iUtJwZOjLkg9OUKKpNE5eKtr2FkkIUCw==
          -----END CERTIFICATE-----
    token_reviewer_jwt: { type: string, sensitive: true, clearWith: "", examples: [first-Secret-of-tests, second-Secret-of-tests] }
    disable_local_ca_jwt: { type: boolean, clearWith: false, examples: [true, false] }
    use_annotations_as_alias_metadata: { type: boolean, clearWith: false, examples: [true, false] }

actual-state:
  steps:
    - find: { get: { url: "/auth/${spec.mount}/config" }, at: "$.data", result: it }
    - compare-state:
        absent-when: ${result.it} == null or ${result.it.kubernetes_host} == "https://127.0.0.1:9"
        present-when: ${result.it} != null
    - observe:
        id: ${spec.mount}
        fields:
          kubernetes_host: ${result.it.kubernetes_host}
          kubernetes_ca_cert: ${result.it.kubernetes_ca_cert}
          disable_local_ca_jwt: ${result.it.disable_local_ca_jwt}
          use_annotations_as_alias_metadata: ${result.it.use_annotations_as_alias_metadata}

provisioner:
  provision:
    send: all
    steps:
      # A write erases what it leaves out, and the token cannot be read.
      - find: { get: { url: "/auth/${spec.mount}/config" }, at: "$.data", result: now }
      - assert:
          condition: ${spec.token_reviewer_jwt} != null or not ${result.now.token_reviewer_jwt_set} == true
          message: 'a change would erase the `token_reviewer_jwt` that Vault has: give it, or write `""`'
      - rest-call:
          method: POST
          url: /auth/${spec.mount}/config
          base: ${result.now if result.now and result.now.kubernetes_host != 'https://127.0.0.1:9' else {}}
          without: [token_reviewer_jwt_set]
          body:
            kubernetes_host: ${spec.kubernetes_host}
            kubernetes_ca_cert: ${spec.kubernetes_ca_cert}
            token_reviewer_jwt: ${spec.token_reviewer_jwt}
            disable_local_ca_jwt: ${spec.disable_local_ca_jwt}
            use_annotations_as_alias_metadata: ${spec.use_annotations_as_alias_metadata}
  # Vault cannot delete it. This erases the rest, and names a port where nothing answers.
  deprovision:
    steps:
      - rest-call: { method: POST, url: "/auth/${spec.mount}/config", body: { kubernetes_host: "https://127.0.0.1:9", disable_local_ca_jwt: true } }

list:
  steps:
    - list-mounts: { url: /sys/auth, type: kubernetes, result: mounts }
    - expand: { for-each: "${result.mounts}", spec: { mount: "${item}" } }

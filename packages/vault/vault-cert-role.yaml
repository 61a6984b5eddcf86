# Generated, so change the hints. A file that is edited is left alone. edeef7f86ea9
plugin:
  type: vault-cert-role
  version: "0.1.0"
  description: "A certificate, or an authority, whose holders may log in."
  auth:
    api: { credentialRef: vault }
  after:
    - kind: VaultAuthMethod
      id: "${spec.mount}"
  needs:
    - kind: VaultAuthMethod
      metadata: { name: needed }
      spec: { type: cert, path: needed-cert }

spec:
  fields:
    allowed_common_names: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    allowed_dns_sans: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    allowed_organizational_units:
      type: list
      item-type: string
      clearWith: []
      examples: [[first], [second]]
    certificate:
      type: string
      required: true
      normal: trimmed
      examples: ["-----BEGIN CERTIFICATE-----\U0000000aMIHjMIGWoAMCAQICAQEwBQYDK2VwMBAxDjAMBgNVBAMMBWZpcnN0MCAXDTI2MTIz\U0000000aMTExMDUxMVoYDzIxMjYxMjA3MTEwNTExWjAQMQ4wDAYDVQQDDAVmaXJzdDAqMAUG\U0000000aAytlcAMhAHit3fA++bHDpqpeOruX0WqxAt78LjIpAVjVJJCa0PT+oxMwETAPBgNV\U0000000aHRMBAf8EBTADAQH/MAUGAytlcANBAHLBBJWxkYIhihvEik7NIGzE6ixuhWiIbmTi\U0000000aB3+0iuZSEfNK8C3peBZFhwJUdsr2EowA3EBefqd1vq6ocjvXGAY=\U0000000a-----END CERTIFICATE-----\U0000000a", "-----BEGIN CERTIFICATE-----\U0000000aMIHlMIGYoAMCAQICAQEwBQYDK2VwMBExDzANBgNVBAMMBnNlY29uZDAgFw0yNjEy\U0000000aMzExMTA1MTFaGA8yMTI2MTIwNzExMDUxMVowETEPMA0GA1UEAwwGc2Vjb25kMCow\U0000000aBQYDK2VwAyEAeGgfFOxHYZV7PVWT5353OtC4b5n9tA+TB2yUSEjY1bujEzARMA8G\U0000000aA1UdEwEB/wQFMAMBAf8wBQYDK2VwA0EAk0krBAcqI1m46rXKqDB1Ad7OJPmY4kPp\U0000000aXZUy3cHvP2vSdvYaoM+Cj6iUtJwZOjLkg9OUKKpNE5eKtr2FkkIUCw==\U0000000a-----END CERTIFICATE-----\U0000000a"]
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultAuthMethod.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultAuthMethod/needed.path}"]
    name: { type: string, required: true, immutable: true, normal: case, examples: [first, second] }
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

actual-state:
  steps:
    - find: { get: { url: "/auth/${spec.mount}/certs/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}/${spec.name}"
        fields:
          allowed_common_names: "${result.it.allowed_common_names}"
          allowed_dns_sans: "${result.it.allowed_dns_sans}"
          allowed_organizational_units: "${result.it.allowed_organizational_units}"
          certificate: "${result.it.certificate}"
          token_bound_cidrs: "${result.it.token_bound_cidrs}"
          token_max_ttl: "${result.it.token_max_ttl}"
          token_period: "${result.it.token_period}"
          token_policies: "${result.it.token_policies}"
          token_ttl: "${result.it.token_ttl}"
        outputs: { name: "${spec.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/auth/${spec.mount}/certs/${spec.name}"
          body:
            allowed_common_names: "${spec.allowed_common_names}"
            allowed_dns_sans: "${spec.allowed_dns_sans}"
            allowed_organizational_units: "${spec.allowed_organizational_units}"
            certificate: "${spec.certificate}"
            token_bound_cidrs: "${spec.token_bound_cidrs}"
            token_max_ttl: "${spec.token_max_ttl}"
            token_period: "${spec.token_period}"
            token_policies: "${spec.token_policies}"
            token_ttl: "${spec.token_ttl}"
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/auth/${spec.mount}/certs/${spec.name}"
          body:
            allowed_common_names: "${spec.allowed_common_names}"
            allowed_dns_sans: "${spec.allowed_dns_sans}"
            allowed_organizational_units: "${spec.allowed_organizational_units}"
            certificate: "${spec.certificate}"
            token_bound_cidrs: "${spec.token_bound_cidrs}"
            token_max_ttl: "${spec.token_max_ttl}"
            token_period: "${spec.token_period}"
            token_policies: "${spec.token_policies}"
            token_ttl: "${spec.token_ttl}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/auth/${spec.mount}/certs/${spec.name}" }

list:
  steps:
    - rest-call: { url: /sys/auth, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"cert\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }
    - rest-call:
        url: "/auth/${spec.mount}/certs/"
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }

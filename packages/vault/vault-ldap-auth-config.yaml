# Generated, so change the hints. A file that is edited is left alone. 3ec580120f85
plugin:
  type: vault-ldap-auth-config
  version: "0.1.0"
  description: "The directory that an LDAP auth method asks."
  auth:
    api: { credentialRef: vault }
  setting: true
  after:
    - kind: VaultAuthMethod
      id: "${spec.mount}"
  needs:
    - kind: VaultAuthMethod
      metadata: { name: needed }
      spec: { type: ldap, path: needed-ldap }

spec:
  fields:
    binddn: { type: string, clearWith: "", examples: [first, second] }
    bindpass: { type: string, sensitive: true, examples: [first-Secret-1-of-tests, second-Secret-2-of-tests] }
    certificate:
      type: string
      clearWith: ""
      examples: ["-----BEGIN CERTIFICATE-----\U0000000aMIHjMIGWoAMCAQICAQEwBQYDK2VwMBAxDjAMBgNVBAMMBWZpcnN0MCAXDTI2MTIz\U0000000aMTExMDUxMVoYDzIxMjYxMjA3MTEwNTExWjAQMQ4wDAYDVQQDDAVmaXJzdDAqMAUG\U0000000aAytlcAMhAHit3fA++bHDpqpeOruX0WqxAt78LjIpAVjVJJCa0PT+oxMwETAPBgNV\U0000000aHRMBAf8EBTADAQH/MAUGAytlcANBAHLBBJWxkYIhihvEik7NIGzE6ixuhWiIbmTi\U0000000aB3+0iuZSEfNK8C3peBZFhwJUdsr2EowA3EBefqd1vq6ocjvXGAY=\U0000000a-----END CERTIFICATE-----\U0000000a", "-----BEGIN CERTIFICATE-----\U0000000aMIHlMIGYoAMCAQICAQEwBQYDK2VwMBExDzANBgNVBAMMBnNlY29uZDAgFw0yNjEy\U0000000aMzExMTA1MTFaGA8yMTI2MTIwNzExMDUxMVowETEPMA0GA1UEAwwGc2Vjb25kMCow\U0000000aBQYDK2VwAyEAeGgfFOxHYZV7PVWT5353OtC4b5n9tA+TB2yUSEjY1bujEzARMA8G\U0000000aA1UdEwEB/wQFMAMBAf8wBQYDK2VwA0EAk0krBAcqI1m46rXKqDB1Ad7OJPmY4kPp\U0000000aXZUy3cHvP2vSdvYaoM+Cj6iUtJwZOjLkg9OUKKpNE5eKtr2FkkIUCw==\U0000000a-----END CERTIFICATE-----\U0000000a"]
    groupattr: { type: string, clearWith: cn, examples: [first, second] }
    groupdn: { type: string, clearWith: "", examples: [first, second] }
    groupfilter:
      type: string
      clearWith: "(|(memberUid={{.Username}})(member={{.UserDN}})(uniqueMember={{.UserDN}}))"
      examples: ["(member={{.UserDN}})", "(memberUid={{.Username}})"]
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultAuthMethod.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultAuthMethod/needed.path}"]
    starttls: { type: boolean, clearWith: false, examples: [true, false] }
    token_max_ttl: { type: string, normal: duration, clearWith: 0, examples: ["24h", "48h"] }
    token_policies:
      type: list
      item-type: { type: string, normal: case }
      set: true
      clearWith: []
      examples: [[first], [second, third]]
    token_ttl: { type: string, normal: duration, clearWith: 0, examples: ["1h", "2h"] }
    upndomain: { type: string, clearWith: "", examples: [first, second] }
    url:
      type: string
      normal: case
      clearWith: "ldap://127.0.0.1"
      examples: ["ldap://127.0.0.1:9", "ldaps://127.0.0.1:9"]
    userattr: { type: string, normal: case, clearWith: cn, examples: [uid, mail] }
    userdn: { type: string, clearWith: "", examples: [first, second] }
    userfilter:
      type: string
      clearWith: "({{.UserAttr}}={{.Username}})"
      examples: ["(uid={{.Username}})", "(mail={{.Username}})"]

actual-state:
  steps:
    - find: { get: { url: "/auth/${spec.mount}/config" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}"
        fields:
          binddn: "${result.it.binddn}"
          certificate: "${result.it.certificate}"
          groupattr: "${result.it.groupattr}"
          groupdn: "${result.it.groupdn}"
          groupfilter: "${result.it.groupfilter}"
          starttls: "${result.it.starttls}"
          token_max_ttl: "${result.it.token_max_ttl}"
          token_policies: "${result.it.token_policies}"
          token_ttl: "${result.it.token_ttl}"
          upndomain: "${result.it.upndomain}"
          url: "${result.it.url}"
          userattr: "${result.it.userattr}"
          userdn: "${result.it.userdn}"
          userfilter: "${result.it.userfilter}"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/auth/${spec.mount}/config"
          body:
            binddn: "${spec.binddn}"
            bindpass: "${spec.bindpass}"
            certificate: "${spec.certificate}"
            groupattr: "${spec.groupattr}"
            groupdn: "${spec.groupdn}"
            groupfilter: "${spec.groupfilter}"
            starttls: "${spec.starttls}"
            token_max_ttl: "${spec.token_max_ttl}"
            token_policies: "${spec.token_policies}"
            token_ttl: "${spec.token_ttl}"
            upndomain: "${spec.upndomain}"
            url: "${spec.url}"
            userattr: "${spec.userattr}"
            userdn: "${spec.userdn}"
            userfilter: "${spec.userfilter}"
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/auth/${spec.mount}/config"
          body:
            binddn: "${spec.binddn}"
            bindpass: "${spec.bindpass}"
            certificate: "${spec.certificate}"
            groupattr: "${spec.groupattr}"
            groupdn: "${spec.groupdn}"
            groupfilter: "${spec.groupfilter}"
            starttls: "${spec.starttls}"
            token_max_ttl: "${spec.token_max_ttl}"
            token_policies: "${spec.token_policies}"
            token_ttl: "${spec.token_ttl}"
            upndomain: "${spec.upndomain}"
            url: "${spec.url}"
            userattr: "${spec.userattr}"
            userdn: "${spec.userdn}"
            userfilter: "${spec.userfilter}"

list:
  steps:
    - rest-call: { url: /sys/auth, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"ldap\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }

plugin:
  type: powerdns-tsig-key
  version: "0.1.0"
  description: A shared secret that signs zone transfers and updates in PowerDNS.
  auth:
    api: { credentialRef: powerdns }
  sensitiveOutputs: [key]

spec:
  fields:
    name: { type: string, required: true, immutable: true, pattern: "^[a-z0-9_-]+(\\.[a-z0-9_-]+)*$", examples: [first, second.example] }
    # An edit of it would leave two keys of one name.
    algorithm:
      type: enum
      values: [hmac-md5, hmac-sha1, hmac-sha224, hmac-sha256, hmac-sha384, hmac-sha512]
      default: hmac-sha256
      immutable: true
      example: hmac-sha512
    key:
      description: In Base64. Without it the server makes one, or keeps the one that it has.
      type: string
      sensitive: true
      pattern: "^[A-Za-z0-9+/]+={0,2}$"
      examples: [Zmlyc3Qtc2VjcmV0, c2Vjb25kLXNlY3JldA==]

actual-state:
  steps:
    - find: { get: { url: "/tsigkeys/${spec.name}." }, match: { id: "${spec.name}." }, result: it }
    # A wrong URL gets the same 404 as a missing key.
    - rest-call: { when: "${result.it} == null", url: /tsigkeys, must-succeed: true }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.name}"
        fields:
          algorithm: "${result.it.algorithm}"
        outputs:
          name: "${result.it.name}"
          key: "${result.it.key}"
        loss: its secret will be deleted, and transfers that are signed with it will fail
    - observe: { when: "${spec.key} != null", fields: { key: "${result.it.key}" } }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/tsigkeys"
          body:
            name: "${spec.name}"
            algorithm: "${spec.algorithm}"
            key: "${spec.key}"
  update:
    send: declared
    steps:
      - rest-call:
          when: "${spec.key} != null"
          method: PUT
          url: "/tsigkeys/${spec.name}."
          body:
            key: "${spec.key}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/tsigkeys/${spec.name}." }

list:
  steps:
    - rest-call: { url: /tsigkeys, must-succeed: true, result: all }
    - expand: { for-each: "${result.all.body}", spec: { name: "${item.name}" } }

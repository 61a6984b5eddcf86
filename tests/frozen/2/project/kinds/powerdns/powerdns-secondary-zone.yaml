plugin:
  type: powerdns-secondary-zone
  version: "0.1.0"
  description: A zone that this PowerDNS server transfers from another.
  auth:
    api: { credentialRef: powerdns }
  after:
    - PowerdnsTsigKey
  needs:
    - { kind: PowerdnsTsigKey, metadata: { name: needed }, spec: { name: needed } }

spec:
  fields:
    name: { type: string, required: true, immutable: true, pattern: "^([a-z0-9_/-]+\\.)+$", examples: [first.test., second.test.] }
    masters:
      description: The addresses of its primaries, with a port unless that is 53.
      type: list
      item-type: string
      required: true
      set: true
      minItems: 1
      examples: [["127.0.0.1:9"], ["127.0.0.1:9", "127.0.0.2:9"]]
    account: { type: string, clearWith: "", maxLength: 40, examples: [one, two] }
    slave_tsig_key_ids:
      description: The name of the key that signs its transfers.
      type: list
      item-type: { type: string, pattern: "[^.]$" }
      set: true
      clearWith: []
      refersTo: PowerdnsTsigKey.name
      example: [needed]

actual-state:
  steps:
    - powerdns-get-zone: { name: "${spec.name}", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - assert:
        condition: "${result.it.kind} == 'Slave'"
        message: "${spec.name} is a ${result.it.kind} zone on the server"
    - observe:
        id: "${spec.name}"
        fields:
          masters: "${result.it.masters}"
          account: "${result.it.account}"
          slave_tsig_key_ids: "${result.it.slave_tsig_key_ids | map('trim', '.') | list}"
        outputs:
          name: "${result.it.name}"
        loss: its copy of the records will be deleted

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/zones"
          body:
            name: "${spec.name}"
            masters: "${spec.masters}"
            account: "${spec.account}"
            slave_tsig_key_ids: "${spec.slave_tsig_key_ids}"
            kind: Slave
  update:
    send: declared
    steps:
      - rest-call:
          method: PUT
          url: "/zones/${spec.name | replace('/', '=2F')}"
          body:
            masters: "${spec.masters}"
            account: "${spec.account}"
            slave_tsig_key_ids: "${spec.slave_tsig_key_ids}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/zones/${spec.name | replace('/', '=2F')}" }

list:
  steps:
    - rest-call: { url: /zones, must-succeed: true, result: all }
    - expand: { for-each: "${result.all.body}", when: "${item.kind} == 'Slave'", spec: { name: "${item.name}" } }

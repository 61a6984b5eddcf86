plugin:
  type: powerdns-zone
  version: "0.1.0"
  description: A zone whose records are kept on this PowerDNS server, with its SOA and NS records.
  auth:
    api: { credentialRef: powerdns }
  after:
    - PowerdnsTsigKey
  needs:
    - { kind: PowerdnsTsigKey, metadata: { name: needed }, spec: { name: needed } }

spec:
  fields:
    name: { type: string, required: true, immutable: true, pattern: "^([a-z0-9_/-]+\\.)+$", examples: [first.test., 0/26.2.0.192.in-addr.arpa.] }
    kind:
      description: The database replicates a Native zone. A Master notifies its secondaries, which transfer it.
      type: enum
      values: [Native, Master]
      clearWith: Native
      examples: [Native, Master]
    nameservers:
      type: list
      item-type: { type: string, pattern: "^([^ .]+\\.)+$" }
      required: true
      set: true
      minItems: 1
      examples: [[ns1.example.org.], [ns2.example.org., NS3.example.org.]]
    primary:
      description: The server that the SOA record names.
      type: string
      required: true
      pattern: "^([^ .]+\\.)+$"
      normal: case
      examples: [ns1.example.org., NS2.example.org.]
    hostmaster:
      description: The SOA record's mailbox, with a dot for the `@`.
      type: string
      required: true
      pattern: "^([^ .]+\\.)+$"
      normal: case
      examples: [hostmaster.example.org., dns.example.org.]
    soa_edit_api:
      description: How a change raises the serial.
      type: enum
      values: [DEFAULT, INCREASE, EPOCH, SOA-EDIT, SOA-EDIT-INCREASE]
      clearWith: DEFAULT
      examples: [INCREASE, EPOCH]
    account: { type: string, clearWith: "", maxLength: 40, examples: [one, two] }
    master_tsig_key_ids:
      description: The names of the keys with which others may transfer it.
      type: list
      item-type: { type: string, pattern: "[^.]$" }
      set: true
      clearWith: []
      refersTo: PowerdnsTsigKey.name
      example: [needed]

actual-state:
  steps:
    - powerdns-get-zone: { name: "${spec.name}", rrsets: "true", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - assert:
        condition: "${result.it.kind} in ['Native', 'Master']"
        message: "${spec.name} is a ${result.it.kind} zone on the server"
    - json-extract:
        input: "${result.it.rrsets}"
        path: "$[?@.name == ${spec.name} && @.type == 'SOA']"
        result: soa
    - json-extract:
        input: "${result.it.rrsets}"
        path: "$[?@.name == ${spec.name} && @.type == 'NS']"
        result: ns
    - observe:
        id: "${spec.name}"
        fields:
          kind: "${result.it.kind}"
          account: "${result.it.account}"
          master_tsig_key_ids: "${result.it.master_tsig_key_ids | map('trim', '.') | list}"
          soa_edit_api: "${result.it.soa_edit_api or none}"
          nameservers: "${result.ns.value.records | default([]) | rejectattr('disabled') | map(attribute='content') | list}"
          primary: "${result.soa.value.records[0].content.split()[0]}"
          hostmaster: "${result.soa.value.records[0].content.split()[1]}"
        outputs:
          name: "${result.it.name}"
    - observe:
        when: "${result.it.rrsets | selectattr('records') | list | length} > 2 or ${result.it.dnssec} == true"
        loss: all its records and DNSSEC keys will be deleted, whoever made them

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/zones"
          body:
            name: "${spec.name}"
            account: "${spec.account}"
            soa_edit_api: "${spec.soa_edit_api}"
            master_tsig_key_ids: "${spec.master_tsig_key_ids}"
            nameservers: "${spec.nameservers}"
            kind: "${spec.kind | default('Native')}"
            rrsets:
              - name: "${spec.name}"
                type: SOA
                ttl: 3600
                records: [{ content: "${spec.primary} ${spec.hostmaster} 0 10800 3600 604800 3600", disabled: false }]
  update:
    send: declared
    steps:
      - rest-call:
          method: PUT
          url: "/zones/${spec.name | replace('/', '=2F')}"
          body:
            kind: "${spec.kind}"
            account: "${spec.account}"
            soa_edit_api: "${spec.soa_edit_api}"
            master_tsig_key_ids: "${spec.master_tsig_key_ids}"
      - powerdns-get-zone: { name: "${spec.name}", rrsets: "true", result: it }
      - json-extract:
          input: "${result.it.rrsets}"
          path: "$[?@.name == ${spec.name} && @.type == 'SOA']"
          result: soa
      - json-extract:
          input: "${result.it.rrsets}"
          path: "$[?@.name == ${spec.name} && @.type == 'NS']"
          result: ns
      # The TTLs and the SOA's numbers stay, and the server raises the serial.
      - powerdns-replace:
          when: "${diff.primary.changed} == true or ${diff.hostmaster.changed} == true"
          zone: "${spec.name}"
          name: "${spec.name}"
          type: SOA
          ttl: "${result.soa.value.ttl}"
          records: ["${spec.primary} ${spec.hostmaster} ${result.soa.value.records[0].content.split()[2:] | join(' ')}"]
      - powerdns-replace:
          when: "${diff.nameservers.changed} == true"
          zone: "${spec.name}"
          name: "${spec.name}"
          type: NS
          ttl: "${result.ns.value.ttl | default(3600)}"
          records: "${spec.nameservers}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/zones/${spec.name | replace('/', '=2F')}" }

list:
  steps:
    - rest-call: { url: /zones, must-succeed: true, result: all }
    - expand:
        for-each: "${result.all.body}"
        when: "${item.kind} in ['Native', 'Master']"
        spec: { name: "${item.name}" }

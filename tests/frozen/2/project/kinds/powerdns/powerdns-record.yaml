plugin:
  type: powerdns-record
  version: "0.1.0"
  description: All the records of one name and type in a PowerDNS zone, which is an RRset.
  auth:
    api: { credentialRef: powerdns }
  after:
    - { kind: PowerdnsZone, id: "${spec.zone}" }
  needs:
    - kind: PowerdnsZone
      metadata: { name: needed }
      spec: { name: needed.test., nameservers: [ns1.example.org.], primary: ns1.example.org., hostmaster: dns.example.org. }
    - kind: PowerdnsZone
      metadata: { name: spare }
      spec: { name: spare.test., nameservers: [ns1.example.org.], primary: ns1.example.org., hostmaster: dns.example.org. }

spec:
  fields:
    zone:
      type: string
      required: true
      immutable: true
      pattern: "^([a-z0-9_/-]+\\.)+$"
      refersTo: PowerdnsZone.name
      examples: [needed.test., spare.test.]
    name:
      description: Less the zone, such as `www`; or `@` for the zone itself.
      type: string
      required: true
      immutable: true
      pattern: "^(@|[a-z0-9_*/-]+(\\.[a-z0-9_/-]+)*)$"
      examples: ["*.www", "@"]
    type: { type: string, required: true, immutable: true, pattern: "^[A-Z][A-Z0-9]*$", examples: [TXT, SPF] }
    ttl: { type: integer, default: 3600, min: 0, max: 2147483647, example: 60 }
    records:
      description: The contents, as PowerDNS prints them. A text has its quotes, and a host its final dot.
      type: list
      item-type: string
      required: true
      set: true
      minItems: 1
      examples: [['"two words"'], ['"v=spf1 -all"', '"b"']]

actual-state:
  steps:
    - assert:
        condition: "${spec.name} != '@' or not ${spec.type} in ['SOA', 'NS']"
        message: the zone's own SOA and NS records are set in its PowerdnsZone
    - find:
        list: { url: "/zones/${spec.zone | replace('/', '=2F')}", paginate: { items: "$.rrsets" } }
        filter: { rrset_name: "${spec.zone if spec.name == '@' else spec.name ~ '.' ~ spec.zone}", rrset_type: "${spec.type}" }
        match: { name: "${spec.zone if spec.name == '@' else spec.name ~ '.' ~ spec.zone}", type: "${spec.type}" }
        result: it
    # PowerDNS 4.7 leaves disabled records out of a narrowed answer.
    - find:
        when: "${result.it.records[0]} == null"
        list: { url: "/zones/${spec.zone | replace('/', '=2F')}", paginate: { items: "$.rrsets" } }
        match: { name: "${spec.zone if spec.name == '@' else spec.name ~ '.' ~ spec.zone}", type: "${spec.type}" }
        result: it
    - assert:
        when: "${result.it} == null"
        condition: "${spec.name | regex_replace('^(.*)$', '.\\1.') is endingwith('.' ~ spec.zone)} == false"
        message: "${spec.name} would repeat the zone; leave the zone out of `name`"
    # This fails if the endpoint's URL is wrong.
    - powerdns-get-zone: { when: "${result.it} == null", name: "${spec.zone}" }
    # A name that has only comments is listed too.
    - compare-state: { absent-when: "${result.it.records[0]} == null", present-when: "${result.it.records[0]} != null" }
    - observe:
        id: "${spec.zone}/${spec.name}/${spec.type}"
        fields:
          ttl: "${result.it.ttl}"
          records: "${result.it.records | rejectattr('disabled') | map(attribute='content') | list}"
        outputs:
          name: "${result.it.name}"

provisioner:
  provision:
    steps:
      - powerdns-replace:
          zone: "${spec.zone}"
          name: "${spec.zone if spec.name == '@' else spec.name ~ '.' ~ spec.zone}"
          type: "${spec.type}"
          ttl: "${spec.ttl}"
          records: "${spec.records}"
  update:
    steps:
      - powerdns-replace:
          zone: "${spec.zone}"
          name: "${spec.zone if spec.name == '@' else spec.name ~ '.' ~ spec.zone}"
          type: "${spec.type}"
          ttl: "${spec.ttl}"
          records: "${spec.records}"
  deprovision:
    steps:
      - powerdns-get-zone: { name: "${spec.zone}", result: zone }
      - powerdns-replace:
          when: "${result.zone} != null"
          zone: "${spec.zone}"
          name: "${spec.zone if spec.name == '@' else spec.name ~ '.' ~ spec.zone}"
          type: "${spec.type}"
          ttl: "${spec.ttl}"
          records: []

list:
  steps:
    - rest-call: { url: /zones, must-succeed: true, result: all }
    - expand:
        for-each: "${result.all.body}"
        when: "${item.kind} in ['Native', 'Master']"
        spec: { zone: "${item.name}" }
    - rest-call: { url: "/zones/${spec.zone | replace('/', '=2F')}", paginate: { items: "$.rrsets" }, result: all }
    - expand:
        for-each: "${result.all.body}"
        when: >-
          ${item.records | rejectattr('disabled') | list | length} > 0
          and (${item.name} != ${spec.zone} or not ${item.type} in ['SOA', 'NS'])
        spec:
          name: "${item.name[:-(spec.zone | length) - 1] if item.name != spec.zone else '@'}"
          type: "${item.type}"

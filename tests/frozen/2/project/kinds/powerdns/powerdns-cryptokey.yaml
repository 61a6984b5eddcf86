plugin:
  type: powerdns-cryptokey
  version: "0.1.0"
  description: A DNSSEC key of a PowerDNS zone. The server makes it, and keeps its private half.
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
    keytype:
      description: A ksk signs the whole zone unless there is an active zsk of its algorithm.
      type: enum
      values: [ksk, zsk]
      default: ksk
      immutable: true
      examples: [ksk, zsk]
    algorithm:
      type: enum
      values: [ECDSAP256SHA256, ECDSAP384SHA384, ED25519, ED448, RSASHA256, RSASHA512]
      default: ECDSAP256SHA256
      immutable: true
      example: ED25519
    active: { type: boolean, default: true, description: Whether it signs., examples: [true, false] }
    published: { type: boolean, default: true, description: Whether it is in the DNSKEY records., examples: [true, false] }

actual-state:
  steps:
    # The listing, unlike the key's own URL, has no private key. It calls a key a csk while that is alone, so the flags tell.
    - powerdns-get-zone: { name: "${spec.zone}", result: zone }
    - find:
        when: "${result.zone} != null"
        list: { url: "/zones/${spec.zone | replace('/', '=2F')}/cryptokeys", paginate: { items: "$" } }
        id: id
        match: { flags: "${spec.keytype | replace('ksk', '257') | replace('zsk', '256')}", algorithm: "${spec.algorithm}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.zone}/${result.it.id}"
        fields:
          algorithm: "${result.it.algorithm}"
          active: "${result.it.active}"
          published: "${result.it.published}"
          keytype: "${result.it.flags | string | replace('257', 'ksk') | replace('256', 'zsk')}"
        outputs:
          dnskey: "${result.it.dnskey}"
          ds: "${result.it.ds | default([])}"
        loss: its private key will be deleted, and a DS record that names it will make the zone fail to validate

primitives:
  # Records from before the first key lack the order that a proof of absence needs.
  rectify:
    steps:
      - rest-call: { method: PUT, url: "/zones/${spec.zone | replace('/', '=2F')}/rectify" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/zones/${spec.zone | replace('/', '=2F')}/cryptokeys"
          body:
            keytype: "${spec.keytype}"
            algorithm: "${spec.algorithm}"
            active: "${spec.active}"
            published: "${spec.published}"
            bits: "${spec.algorithm.startswith('RSA') | ternary(2048, none)}"
          must-succeed: true
          result: made
      - observe: { id: "${spec.zone}/${result.made.body.id}" }
      - rectify: {}
  update:
    steps:
      - rest-call:
          method: PUT
          url: "/zones/${spec.zone | replace('/', '=2F')}/cryptokeys/${self.localId}"
          body:
            active: "${spec.active}"
            published: "${spec.published}"
      - rectify: {}
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/zones/${spec.zone | replace('/', '=2F')}/cryptokeys/${self.localId}" }

list:
  steps:
    - rest-call: { url: /zones, must-succeed: true, result: all }
    - expand:
        for-each: "${result.all.body}"
        when: "${item.kind} in ['Native', 'Master']"
        spec: { zone: "${item.name}" }
    - rest-call: { url: "/zones/${spec.zone | replace('/', '=2F')}/cryptokeys", paginate: { items: "$" }, result: all }
    - expand:
        for-each: "${result.all.body}"
        id: "${spec.zone}/${item.id}"
        spec: { keytype: "${item.flags | string | replace('257', 'ksk') | replace('256', 'zsk')}", algorithm: "${item.algorithm}" }

plugin:
  type: powerdns-zone-metadata
  version: "0.1.0"
  description: One setting of a PowerDNS zone, such as who may transfer it.
  auth:
    api: { credentialRef: powerdns }
  after:
    - { kind: PowerdnsZone, id: "${spec.zone}" }
    - { kind: PowerdnsSecondaryZone, id: "${spec.zone}" }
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
    kind:
      description: One that the API may change, or one of your own that starts with `X-`.
      type: string
      required: true
      immutable: true
      pattern: "^(X-[A-Z0-9-]+|ALLOW-(AXFR|DNSUPDATE)-FROM|ALSO-NOTIFY|AXFR-SOURCE|(FORWARD|NOTIFY|SOA-EDIT|TSIG-ALLOW)-DNSUPDATE|IXFR|PUBLISH-(CDNSKEY|CDS)|SLAVE-RENOTIFY)$"
      examples: [ALLOW-AXFR-FROM, X-NOTE]
    metadata: { type: list, item-type: string, required: true, set: true, minItems: 1, examples: [[192.0.2.0/24], [AUTO-NS, 192.0.2.1]] }

actual-state:
  steps:
    - powerdns-get-zone: { name: "${spec.zone}", result: zone }
    - find:
        when: "${result.zone} != null"
        list: { url: "/zones/${spec.zone | replace('/', '=2F')}/metadata", paginate: { items: "$" } }
        match: { kind: "${spec.kind}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.zone}/${spec.kind}"
        fields:
          metadata: "${result.it.metadata}"

provisioner:
  provision:
    steps:
      - rest-call:
          method: PUT
          url: "/zones/${spec.zone | replace('/', '=2F')}/metadata/${spec.kind}"
          body:
            metadata: "${spec.metadata}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/zones/${spec.zone | replace('/', '=2F')}/metadata/${spec.kind}" }

list:
  steps:
    - rest-call: { url: /zones, must-succeed: true, result: all }
    - expand: { for-each: "${result.all.body}", spec: { zone: "${item.name}" } }
    - rest-call: { url: "/zones/${spec.zone | replace('/', '=2F')}/metadata", paginate: { items: "$" }, result: all }
    - expand:
        for-each: "${result.all.body}"
        when: "${item.kind is match('^(X-[A-Z0-9-]+|ALLOW-(AXFR|DNSUPDATE)-FROM|ALSO-NOTIFY|AXFR-SOURCE|(FORWARD|NOTIFY|SOA-EDIT|TSIG-ALLOW)-DNSUPDATE|IXFR|PUBLISH-(CDNSKEY|CDS)|SLAVE-RENOTIFY)$')} == true"
        spec: { kind: "${item.kind}" }

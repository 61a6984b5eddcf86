# The other Kinds are written by hand: records are a PATCH of their zone, and keys need more care than a hint can ask for.
version: 0.1.0
description: Zones, records and keys of a PowerDNS Authoritative server.
base: /servers/{server_id}
only: true
prose: false
resources:
  Autoprimary:
    path: /autoprimaries/{ip}/{nameserver}
    description: A primary whose NOTIFY makes this PowerDNS server a secondary for a new zone.
    create: POST /autoprimaries
    list: GET /autoprimaries
    read: none
    update: GET /autoprimaries # nothing can change, and a create that was cut short must not be sent again
    whole: true
    key: [ip, nameserver]
    fields:
      ip: { readAs: ip, examples: [127.0.0.8, 127.0.0.9] }
      nameserver: { readAs: nameserver, description: Without a final dot., examples: [ns1.example.org, ns2.example.org] }
      account: { readAs: account, immutable: true, sentIn: create }

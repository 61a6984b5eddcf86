# Generated, so change the hints. A file that is edited is left alone. 5c685cba832b
plugin:
  type: powerdns-autoprimary
  version: "0.1.0"
  description: "A primary whose NOTIFY makes this PowerDNS server a secondary for a new zone."
  auth:
    api: { credentialRef: powerdns }

spec:
  fields:
    account: { type: string, immutable: true, examples: [first, second] }
    ip: { type: string, required: true, immutable: true, examples: ["127.0.0.8", "127.0.0.9"] }
    nameserver:
      type: string
      required: true
      immutable: true
      description: "Without a final dot."
      examples: [ns1.example.org, ns2.example.org]

actual-state:
  steps:
    - find:
        list: { url: /autoprimaries, paginate: { by: link } }
        match: { ip: "${spec.ip}", nameserver: "${spec.nameserver}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.ip}/${spec.nameserver}"
        fields: { account: "${result.it.account}" }
        outputs: { ip: "${result.it.ip}", nameserver: "${result.it.nameserver}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /autoprimaries
          body: { account: "${spec.account}", ip: "${spec.ip}", nameserver: "${spec.nameserver}" }
  update: { send: declared, steps: [{ rest-call: { method: GET, url: /autoprimaries } }] }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/autoprimaries/${spec.ip}/${spec.nameserver}" }

list:
  steps:
    - rest-call: { url: /autoprimaries, paginate: { by: link }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { ip: "${item.ip}", nameserver: "${item.nameserver}" } }

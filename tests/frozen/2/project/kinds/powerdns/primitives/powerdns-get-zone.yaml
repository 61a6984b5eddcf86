# The zone, or null. In a URL, PowerDNS spells the `/` of a classless reverse zone as `=2F`.
primitive:
  name: powerdns-get-zone
  parameters:
    name: { type: string, required: true }
    rrsets: { type: string, default: "false" }
  steps:
    - rest-call: { url: "/zones/${param.name | replace('/', '=2F')}", query: { rrsets: "${param.rrsets}" }, result: got }
    # A wrong URL gets the same 404 as a missing zone. Only the listing tells them apart.
    - rest-call: { when: "${result.got.status} == 404", url: /zones, query: { zone: "${param.name}" }, result: listed }
    - assert:
        condition: "${result.got.body.kind} != null or ${result.listed.status} == 200"
        message: this is no answer of PowerDNS's API, whose URL ends in /api/v1/servers/localhost
    - json-extract: { input: ["${result.got.body}"], path: "$[?@.kind]", result: kept }
  result: "${result.kept.value}"

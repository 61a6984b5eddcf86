stack: dns
manifests: [zone.yaml]
endpoints:
  powerdns:
    url: { env: PDNS_URL }
    auth: { header: { name: X-API-Key, value: { env: PDNS_KEY } } }
    # On SQLite, PowerDNS answers 500 to a write that meets another.
    concurrency: 1
grants:
  PowerDnsZone: { http: [powerdns] }
  PowerDnsRecord: { http: [powerdns] }

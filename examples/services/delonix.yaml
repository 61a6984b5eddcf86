stack: services
manifests: [services.yaml]
vars:
  zone: ${var.env}.example.org
  hookSecret: { env: HOOK_SECRET, sensitive: true }
  services:
    accounts: { host: 10, owners: [alice] }
    billing: { host: 11, owners: [alice, bob], topics: [payments] }
    catalogue: { host: 12, owners: [bob] }
    checkout: { host: 13, owners: [alice, bob], topics: [payments] }
    delivery: { host: 14, owners: [bob] }
    mail: { host: 15, owners: [alice] }
    reviews: { host: 16, owners: [bob] }
    search: { host: 17, owners: [alice] }
    stock: { host: 18, owners: [bob] }
    web: { host: 19, owners: [alice], topics: [frontend] }
endpoints:
  gitea:
    url: { env: GITEA_URL }
    auth: { bearer: { env: GITEA_TOKEN } }
  powerdns:
    url: { env: PDNS_URL }
    auth: { header: { name: X-API-Key, value: { env: PDNS_KEY } } }
    concurrency: 1
grants:
  gitea: { http: [gitea] }
  PowerDnsZone: { http: [powerdns] }
  PowerDnsRecord: { http: [powerdns] }
environments:
  staging:
    vars: { env: staging, network: 198.51.100.0/24 }
  production:
    vars: { env: production, network: 192.0.2.0/24 }

apiVersion: powerdns.example.org/v1
kind: PowerDnsZone
metadata: { name: example.org }
spec:
  name: example.org
  nameservers: [ns1.example.org, ns2.example.org]
---
apiVersion: powerdns.example.org/v1
kind: PowerDnsRecord
metadata:
  name: host-${each.key}
  forEach: { ns1: 192.0.2.53, ns2: 198.51.100.53, mail: 192.0.2.25 }
spec: { zone: example.org, name: "${each.key}", type: A, records: ["${each.value}"] }
---
apiVersion: powerdns.example.org/v1
kind: PowerDnsRecord
metadata: { name: web }
spec: { zone: example.org, name: "@", type: A, ttl: 300, records: [192.0.2.10, 192.0.2.11] }
---
apiVersion: powerdns.example.org/v1
kind: PowerDnsRecord
metadata: { name: www }
spec: { zone: example.org, name: www, type: CNAME, records: ["@"] }
---
apiVersion: powerdns.example.org/v1
kind: PowerDnsRecord
metadata: { name: mx }
spec: { zone: example.org, name: "@", type: MX, records: [10 mail] }
---
apiVersion: powerdns.example.org/v1
kind: PowerDnsRecord
metadata: { name: spf }
spec: { zone: example.org, name: "@", type: TXT, records: [v=spf1 mx -all] }

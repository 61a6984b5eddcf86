apiVersion: plugins.delonix.io/v1alpha1
kind: PowerdnsTsigKey
metadata: { name: transfer }
spec:
  name: transfer
---
apiVersion: plugins.delonix.io/v1alpha1
kind: PowerdnsZone
metadata: { name: example }
spec:
  name: example.org.
  nameservers: [ns1.example.org.]
  primary: ns1.example.org.
  hostmaster: hostmaster.example.org.
  master_tsig_key_ids: [transfer]
---
apiVersion: plugins.delonix.io/v1alpha1
kind: PowerdnsRecord
metadata: { name: ns1 }
spec:
  zone: example.org.
  name: ns1
  type: A
  records: [192.0.2.53]
---
apiVersion: plugins.delonix.io/v1alpha1
kind: PowerdnsRecord
metadata: { name: web }
spec:
  zone: example.org.
  name: "@"
  type: A
  ttl: 300
  records: [192.0.2.10, 192.0.2.11]
---
apiVersion: plugins.delonix.io/v1alpha1
kind: PowerdnsRecord
metadata: { name: www }
spec:
  zone: example.org.
  name: www
  type: CNAME
  records: [example.org.]
---
apiVersion: plugins.delonix.io/v1alpha1
kind: PowerdnsRecord
metadata: { name: mail }
spec:
  zone: example.org.
  name: "@"
  type: MX
  records: [10 mail.example.net.]
---
apiVersion: plugins.delonix.io/v1alpha1
kind: PowerdnsRecord
metadata: { name: spf }
spec:
  zone: example.org.
  name: "@"
  type: TXT
  records: ['"v=spf1 mx -all"']
---
apiVersion: plugins.delonix.io/v1alpha1
kind: PowerdnsZoneMetadata
metadata: { name: transfers }
spec:
  zone: example.org.
  kind: ALLOW-AXFR-FROM
  metadata: [192.0.2.0/24]
---
apiVersion: plugins.delonix.io/v1alpha1
kind: PowerdnsCryptokey
metadata: { name: signing }
spec:
  zone: example.org.

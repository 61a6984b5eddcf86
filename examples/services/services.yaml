apiVersion: plugins.delonix.io/v1alpha1
kind: GiteaOrg
metadata: { name: org, lifecycle: { observe: true } }
spec: { name: "${var.env}" }
---
apiVersion: powerdns.example.org/v1
kind: PowerDnsZone
metadata: { name: zone }
spec: { name: "${var.zone}", nameservers: [ns1.example.org] }
---
apiVersion: plugins.delonix.io/v1alpha1
kind: ForgeService
metadata:
  name: ${each.key}
  forEach: ${var.services}
  dependsOn: [GiteaOrg/org]
spec:
  org: ${var.env}
  zone: ${var.zone}
  address: ${var.network | nthhost(each.value.host)}
  owners: ${each.value.owners}
  topics: ${each.value.topics | default([]) + [var.env]}
  hookSecret: ${var.hookSecret}
---
apiVersion: storage.delonix.io/v1alpha1
kind: File
metadata: { name: index }
spec:
  path: out/${var.env}.md
  content: ${jinja["templates/index.md.j2"]}

apiVersion: plugins.delonix.io/v1alpha1
kind: GiteaOrg
metadata: { name: acme }
spec:
  name: ${var.org}
  full_name: Acme
  website: https://example.org
---
apiVersion: plugins.delonix.io/v1alpha1
kind: GiteaRepo
metadata:
  name: ${each.key}
  forEach:
    api: { about: The public API, topics: [backend, rust] }
    website: { about: The web site, topics: [frontend] }
    handbook: { about: How we work, topics: [docs] }
spec:
  org: ${var.org}
  name: ${each.key}
  description: ${each.value.about}
  topics: ${each.value.topics}
  has_wiki: false
---
apiVersion: plugins.delonix.io/v1alpha1
kind: GiteaTeam
metadata: { name: developers }
spec:
  org: ${var.org}
  name: developers
  permission: write
  members: ${var.developers}
  repositories: [api, website, handbook]
---
apiVersion: plugins.delonix.io/v1alpha1
kind: GiteaHook
metadata:
  name: ci-${each.value}
  forEach: [api, website]
spec:
  org: ${var.org}
  repo: ${each.value}
  url: ${var.ci}
  events: [push, pull_request, pull_request_sync]
  secret: ${var.hookSecret}

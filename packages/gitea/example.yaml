apiVersion: plugins.delonix.io/v1alpha1
kind: GiteaOrg
metadata: { name: acme }
spec:
  name: acme
  full_name: Acme
---
apiVersion: plugins.delonix.io/v1alpha1
kind: GiteaUser
metadata: { name: release-bot }
spec:
  name: release-bot
  email: release-bot@example.org
  password: change-this-Password-1
  must_change_password: false
  restricted: true
---
apiVersion: plugins.delonix.io/v1alpha1
kind: GiteaRepo
metadata: { name: api }
spec:
  org: acme
  name: api
  description: The public API
  topics: [backend]
  auto_init: true
  default_merge_style: squash
  default_delete_branch_after_merge: true
---
apiVersion: plugins.delonix.io/v1alpha1
kind: GiteaTeam
metadata: { name: releasers }
spec:
  org: acme
  name: releasers
  permission: write
  units: [repo.code, repo.pulls, repo.releases]
  read_units: [repo.issues]
  members: [release-bot]
  repositories: [api]
---
apiVersion: plugins.delonix.io/v1alpha1
kind: GiteaFile
metadata: { name: codeowners }
spec:
  org: acme
  repo: api
  path: .gitea/CODEOWNERS
  content: |
    .* @acme/releasers
---
apiVersion: plugins.delonix.io/v1alpha1
kind: GiteaBranch
metadata: { name: stable }
spec:
  org: acme
  repo: api
  name: stable
---
apiVersion: plugins.delonix.io/v1alpha1
kind: GiteaBranchProtection
metadata: { name: main }
spec:
  org: acme
  repo: api
  rule_name: main
  push: whitelist
  push_whitelist_teams: [releasers]
  required_approvals: 1
  enable_status_check: true
  status_check_contexts: [build]
---
apiVersion: plugins.delonix.io/v1alpha1
kind: GiteaTagProtection
metadata: { name: versions }
spec:
  org: acme
  repo: api
  name_pattern: v*
  whitelist_teams: [releasers]
---
apiVersion: plugins.delonix.io/v1alpha1
kind: GiteaHook
metadata: { name: ci }
spec:
  org: acme
  repo: api
  url: http://127.0.0.1:9/ci
  events: [pull_request, pull_request_sync]
  secret: change-this-too
---
apiVersion: plugins.delonix.io/v1alpha1
kind: GiteaOrgLabel
metadata: { name: bug }
spec:
  org: acme
  name: kind/bug
  color: "#ee0701"
  exclusive: true
---
apiVersion: plugins.delonix.io/v1alpha1
kind: GiteaMilestone
metadata: { name: first }
spec:
  org: acme
  repo: api
  title: "1.0"
---
apiVersion: plugins.delonix.io/v1alpha1
kind: GiteaOrgVariable
metadata: { name: registry }
spec:
  org: acme
  name: REGISTRY
  value: registry.example.org
---
apiVersion: plugins.delonix.io/v1alpha1
kind: GiteaSecret
metadata: { name: registry-password }
spec:
  org: acme
  repo: api
  name: REGISTRY_PASSWORD
  value: change-this-as-well

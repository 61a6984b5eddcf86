plugin:
  type: forge-service
  version: 1
  description: A service's repository, with its team, its webhook and its name in DNS.

spec:
  fields:
    org: { type: string, required: true }
    zone: { type: string, required: true }
    address: { type: string, required: true }
    owners: { type: list, item-type: string, default: [] }
    topics: { type: list, item-type: string, default: [] }
    hookSecret: { type: string, required: true, sensitive: true }

requires:
  - condition: ${spec.owners | length} > 0
    message: the service ${self.name} needs an owner

resources:
  - apiVersion: plugins.delonix.io/v1alpha1
    kind: GiteaRepo
    metadata: { name: repo }
    spec: { org: "${spec.org}", name: "${self.name}", topics: "${spec.topics}" }

  - apiVersion: plugins.delonix.io/v1alpha1
    kind: GiteaTeam
    metadata: { name: owners }
    spec:
      org: ${spec.org}
      name: ${self.name}-owners
      permission: write
      members: ${spec.owners}
      repositories: ["${self.name}"]

  - apiVersion: powerdns.example.org/v1
    kind: PowerDnsRecord
    metadata: { name: host }
    spec: { zone: "${spec.zone}", name: "${self.name}", type: A, records: ["${spec.address}"] }

  - apiVersion: plugins.delonix.io/v1alpha1
    kind: GiteaHook
    metadata: { name: deploy }
    spec:
      org: ${spec.org}
      repo: ${self.name}
      url: https://${ref.PowerDnsRecord/host.name | trim(".")}/deploy
      secret: ${spec.hookSecret}

outputs:
  cloneUrl: ${ref.GiteaRepo/repo.clone_url}
  host: ${ref.PowerDnsRecord/host.name | trim(".")}

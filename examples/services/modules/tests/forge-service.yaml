plugin: forge-service
setup:
  variables:
    spec: { org: acme, zone: example.org, address: 192.0.2.1, hookSecret: not-a-real-one }
tests:
  - name: the owners get the repository
    spec: { owners: [alice] }
    action: expand
    assert:
      documents:
        - { kind: GiteaRepo, metadata: { name: repo }, spec: { org: acme, name: example } }
        - { kind: GiteaTeam, metadata: { name: owners }, spec: { members: [alice], repositories: [example] } }
        - { kind: PowerDnsRecord, metadata: { name: host }, spec: { records: [192.0.2.1] } }
        - { kind: GiteaHook, metadata: { name: deploy } }
      outputs:
        cloneUrl: ${ref.GiteaRepo/repo.clone_url}

  - name: a service needs an owner
    action: expand
    assert: { error-matches: the service example needs an owner }

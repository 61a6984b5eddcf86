plugin:
  type: gitea-team
  version: 1
  description: A team of an organisation in Gitea, with its members and repositories.
  auth:
    gitea: { credentialRef: gitea }
  after:
    - { kind: GiteaOrg, id: "${spec.org}" }
    - GiteaRepo

spec:
  fields:
    org: { type: string, required: true, immutable: true, examples: [sandbox, spare] }
    name: { type: string, required: true, maxLength: 255, examples: [first, second] }
    description: { type: string, clearWith: "", maxLength: 255, examples: [One, Two] }
    permission: { type: enum, values: [read, write, admin], default: read, examples: [write, admin] }
    units:
      description: What the permission is for. Admins have every unit.
      type: list
      item-type:
        type: enum
        values: [repo.actions, repo.code, repo.issues, repo.packages, repo.projects, repo.pulls,
                 repo.releases, repo.wiki]
      set: true
      minItems: 1
      default: [repo.code, repo.issues, repo.pulls, repo.releases, repo.wiki]
      examples: [[repo.code], [repo.issues, repo.wiki]]
    members:
      description: User names, in the letter case that Gitea shows.
      type: list
      item-type: string
      set: true
      clearWith: []
      examples: [[alice, bob], [bob]]
    repositories: { type: list, item-type: string, set: true, clearWith: [], examples: [[one, two], [two]] }

actual-state:
  steps:
    - gitea-list:
        when: "${self.id} == null"
        path: "/orgs/${spec.org}/teams"
        select: "$[?@.name == ${spec.name}].id"
        result: named
    - observe: { when: "${result.named.count} == 1", id: "${result.named.value}" }
    - gitea-get:
        when: "${self.id} != null"
        path: "/teams/${self.id}"
        filter: "@.organization.name == ${spec.org}"
        result: team
    - compare-state: { absent-when: "${result.team} == null", present-when: "${result.team} != null" }
    - gitea-list: { path: "/teams/${self.id}/members", select: "$[*].login", result: members }
    - gitea-list: { path: "/teams/${self.id}/repos", select: "$[*].name", result: repositories }
    # Gitea keeps a permission for each unit, and they may differ.
    - json-extract: { input: "${result.team.units_map}", path: "$[*]", result: first }
    - json-extract:
        when: "${result.first.count} > 0"
        input: "${result.team.units_map}"
        path: "$[?@ != ${result.first.value}]"
        result: other
    - observe:
        fields:
          name: "${result.team.name}"
          description: "${result.team.description}"
          permission: "${spec.permission}"
          units: "${result.team.units}"
          members: "${result.members.values}"
          repositories: "${result.repositories.values}"
    - observe: { when: "${result.other.count} == 0", fields: { permission: "${result.first.value}" } }
    - observe: { when: "${result.other.count} > 0", fields: { permission: mixed } }
    - observe: { when: "${spec.permission} == 'admin'", fields: { units: "${spec.units}" } }

primitives:
  save:
    parameters:
      method: { type: string, required: true }
      path: { type: string, required: true }
    steps:
      - rest-call:
          method: "${param.method}"
          url: "${auth.gitea.endpoint}${param.path}"
          body:
            name: "${spec.name}"
            description: "${spec.description}"
            permission: "${spec.permission}"
            units: "${spec.units}"
          result: saved
      - assert: { condition: "${result.saved.status} in [200, 201]", message: the team was not saved }
      - observe: { id: "${result.saved.body.id}" }
      - link: { path: "/teams/${self.id}/members", add: "${diff.members.added}", remove: "${diff.members.removed}" }
      - link:
          path: "/teams/${self.id}/repos/${spec.org}"
          add: "${diff.repositories.added}"
          remove: "${diff.repositories.removed}"
  link:
    parameters:
      path: { type: string, required: true }
      add: { type: list, required: true }
      remove: { type: list, required: true }
    steps:
      # Adding comes first: if a name is misspelt, nobody has been taken out yet.
      - rest-call: { for-each: "${param.add}", method: PUT, url: "${auth.gitea.endpoint}${param.path}/${item}" }
      - rest-call: { for-each: "${param.remove}", method: DELETE, url: "${auth.gitea.endpoint}${param.path}/${item}" }

provisioner:
  provision:
    steps:
      - gitea-need-org: { org: "${spec.org}" }
      - save: { method: POST, path: "/orgs/${spec.org}/teams" }
  update:
    steps:
      - save: { method: PATCH, path: "/teams/${self.id}" }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/teams/${self.id}" }

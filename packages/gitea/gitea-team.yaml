plugin:
  type: gitea-team
  version: "0.1.0"
  description: A team of an organisation in Gitea, with its members and repositories.
  auth:
    api: { credentialRef: gitea }
  after:
    - { kind: GiteaOrg, id: "${spec.org}" }
    - GiteaRepo
    - GiteaUser
  needs:
    - { kind: GiteaOrg, metadata: { name: needed }, spec: { name: needed } }
    - { kind: GiteaOrg, metadata: { name: spare }, spec: { name: spare } }
    - { kind: GiteaRepo, metadata: { name: needed-one }, spec: { org: needed, name: one } }
    - { kind: GiteaRepo, metadata: { name: needed-two }, spec: { org: needed, name: two } }
    - { kind: GiteaRepo, metadata: { name: spare-one }, spec: { org: spare, name: one } }
    - { kind: GiteaRepo, metadata: { name: spare-two }, spec: { org: spare, name: two } }
    - { kind: GiteaUser, metadata: { name: needed-one }, spec: { name: needed-one, email: needed-one@example.org, password: never-used-1 } }
    - { kind: GiteaUser, metadata: { name: needed-two }, spec: { name: needed-two, email: needed-two@example.org, password: never-used-1 } }

spec:
  fields:
    org: { type: string, required: true, immutable: true, refersTo: GiteaOrg.name, examples: [needed, spare] }
    name: { type: string, required: true, maxLength: 255, examples: [first, second] }
    description: { type: string, clearWith: "", maxLength: 255, examples: [One, Two] }
    permission: { type: enum, values: [read, write, admin], default: read, examples: [write, admin] }
    units:
      description: What the permission is for. Admins have every unit.
      type: list
      item-type:
        type: enum
        values: [repo.actions, repo.code, repo.ext_issues, repo.ext_wiki, repo.issues, repo.packages,
                 repo.projects, repo.pulls, repo.releases, repo.wiki]
      set: true
      minItems: 1
      default: [repo.code, repo.issues, repo.pulls, repo.releases, repo.wiki]
      examples: [[repo.code], [repo.issues, repo.wiki]]
    read_units:
      description: Further units, which the team may only read.
      type: list
      item-type:
        type: enum
        values: [repo.actions, repo.code, repo.ext_issues, repo.ext_wiki, repo.issues, repo.packages,
                 repo.projects, repo.pulls, repo.releases, repo.wiki]
      set: true
      default: []
      examples: [[repo.actions], [repo.packages, repo.projects]]
    can_create_org_repo: { type: boolean, clearWith: false, examples: [true, false] }
    includes_all_repositories:
      description: While it is true, `repositories` is neither compared nor sent.
      type: boolean
      clearWith: false
      examples: [false, true]
    members:
      description: All its members, in the letter case that Gitea shows.
      type: list
      item-type: string
      set: true
      clearWith: []
      examples: [[needed-one, needed-two], [needed-two]]
    repositories: { type: list, item-type: string, set: true, clearWith: [], examples: [[one, two], [two]] }

actual-state:
  steps:
    - gitea-get-org: { name: "${spec.org}", result: org }
    - find:
        when: "${result.org} != null"
        list: { url: "/orgs/${spec.org}/teams", query: { limit: 50 }, paginate: { by: page, param: page, start: 1, total-header: X-Total-Count } }
        get: { url: "/teams/${self.id}" }
        id: id
        match: { name: "${spec.name}" }
        result: it
    # Its id also finds it in an organisation that was renamed away.
    - compare-state:
        absent-when: "${result.it} == null or ${result.it.organization.name | default(spec.org)} != ${spec.org}"
        present-when: "${result.it} != null"
    - assert:
        condition: "${result.it.permission} != 'owner'"
        message: the team of owners is Gitea's own; give it members with GiteaTeamMember
    - observe:
        id: "${result.it.id}"
        fields:
          name: "${result.it.name}"
          description: "${result.it.description}"
          can_create_org_repo: "${result.it.can_create_org_repo}"
          includes_all_repositories: "${result.it.includes_all_repositories}"
        outputs:
          id: "${result.it.id}"
          name: "${result.it.name}"
    - rest-call: { url: "/teams/${self.id}/members", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: members }
    - repositories: { when: "${result.it.includes_all_repositories} == false", result: repositories }
    - observe:
        fields:
          members: "${result.members.body | map(attribute='login') | list}"
          repositories: "${spec.repositories if result.it.includes_all_repositories else result.repositories}"
    # Gitea keeps a permission for each unit.
    - units: { map: "${result.it.units_map}", permission: read, result: read }
    - units: { map: "${result.it.units_map}", permission: write, result: write }
    - observe:
        when: "${result.it.permission} == 'admin'"
        fields: { permission: admin, units: "${spec.units}", read_units: "${spec.read_units}" }
    - observe:
        when: "${result.it.permission} != 'admin' and ${result.write | length} > 0"
        fields: { permission: write, units: "${result.write}", read_units: "${result.read}" }
    - observe:
        when: "${result.it.permission} != 'admin' and ${result.write | length} == 0"
        fields:
          permission: read
          units: "${result.read | difference(spec.read_units)}"
          read_units: "${result.read | intersect(spec.read_units)}"

primitives:
  units:
    parameters:
      map: { type: any, required: true }
      permission: { type: string, required: true }
    steps:
      - json-extract:
          input: "${param.map | default({}, true) | dict2items}"
          path: "$[?@.value == '${param.permission}'].key"
          result: found
    result: "${result.found.values}"
  repositories:
    steps:
      - rest-call: { url: "/teams/${self.id}/repos", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    result: "${result.all.body | map(attribute='name') | list}"
  save:
    parameters:
      method: { type: string, required: true }
      path: { type: string, required: true }
    steps:
      - assert:
          condition: "${spec.units | intersect(spec.read_units) | length} == 0"
          message: no unit can be in both `units` and `read_units`
      - rest-call:
          method: "${param.method}"
          url: "${auth.api.endpoint}${param.path}"
          body:
            name: "${spec.name}"
            description: "${spec.description}"
            permission: "${spec.permission}"
            can_create_org_repo: "${spec.can_create_org_repo}"
            includes_all_repositories: "${spec.includes_all_repositories}"
            units_map: >-
              ${spec.units | map('regex_replace', '(.+)', '\\1: ' ~ spec.permission)
              | union(spec.read_units | map('regex_replace', '(.+)', '\\1: read')) | join('\n') | from_yaml}
          result: saved
      - assert: { condition: "${result.saved.status} in [200, 201]", message: the team was not saved }
      - observe: { id: "${result.saved.body.id}" }
      - link: { path: "/teams/${self.id}/members", add: "${diff.members.added}", remove: "${diff.members.removed}" }
      # A team that included all repositories keeps them, so the plan's difference would not do.
      - repositories:
          when: "${spec.repositories} != null and ${result.saved.body.includes_all_repositories} == false"
          result: now
      - link:
          when: "${result.now} != null"
          path: "/teams/${self.id}/repos/${spec.org}"
          add: "${spec.repositories | difference(result.now)}"
          remove: "${result.now | difference(spec.repositories)}"
  link:
    parameters:
      path: { type: string, required: true }
      add: { type: list, required: true }
      remove: { type: list, required: true }
    steps:
      # Adding comes first: if a name is misspelt, nobody has been taken out yet.
      - rest-call: { for-each: "${param.add}", method: PUT, url: "${auth.api.endpoint}${param.path}/${item}" }
      - rest-call: { for-each: "${param.remove}", method: DELETE, url: "${auth.api.endpoint}${param.path}/${item}" }

provisioner:
  provision:
    steps:
      - gitea-need-org: { name: "${spec.org}" }
      - save: { method: POST, path: "/orgs/${spec.org}/teams" }
  update:
    steps:
      - save: { method: PATCH, path: "/teams/${self.id}" }
  deprovision:
    steps:
      - gitea-get-org: { name: "${spec.org}", result: org }
      - gitea-get: { when: "${result.org} != null", path: "/teams/${self.id}", filter: "@.organization.name == ${spec.org}", result: it }
      - rest-call: { when: "${result.it} != null", method: DELETE, url: "/teams/${self.id}" }

list:
  steps:
    - rest-call: { url: "/orgs", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { org: "${item.name}" } }
    - rest-call: { url: "/orgs/${spec.org}/teams", query: { limit: 50 }, paginate: { by: page, param: page, start: 1, total-header: X-Total-Count }, result: all }
    - expand:
        for-each: "${result.all.body}"
        when: "${item.permission} != 'owner'"
        id: "${item.id}"
        spec: { name: "${item.name}" }

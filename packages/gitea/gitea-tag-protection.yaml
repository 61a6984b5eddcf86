plugin:
  type: gitea-tag-protection
  version: "0.1.0"
  description: A rule that says who may change tags of a repository in Gitea. It needs a user or a team.
  auth:
    api: { credentialRef: gitea }
  after:
    - { kind: GiteaRepo, id: "${spec.org}/${spec.repo}" }
    # It would keep these from being made or removed.
    - GiteaTag
    - GiteaRelease
    # Gitea shows in a whitelist only those who have access.
    - GiteaTeam
    - GiteaTeamMember
    - GiteaTeamRepo
    - GiteaCollaborator
  needs:
    - { kind: GiteaOrg, metadata: { name: needed }, spec: { name: needed } }
    - { kind: GiteaRepo, metadata: { name: needed }, spec: { org: needed, name: needed } }
    - { kind: GiteaUser, metadata: { name: needed-one }, spec: { name: needed-one, email: needed-one@example.org, password: never-used-1 } }
    - { kind: GiteaUser, metadata: { name: needed-two }, spec: { name: needed-two, email: needed-two@example.org, password: never-used-1 } }
    - kind: GiteaTeam
      metadata: { name: needed }
      spec: { org: needed, name: needed, permission: write, members: [needed-one, needed-two], repositories: [needed] }

spec:
  fields:
    org: { type: string, required: true, immutable: true, refersTo: GiteaOrg.name, example: needed }
    repo: { type: string, required: true, immutable: true, refersTo: GiteaRepo.name, example: needed }
    name_pattern: { type: string, required: true, description: "A tag, a glob, or a /regular expression/.", examples: ["v*", stable] }
    whitelist_usernames: { type: list, item-type: string, set: true, clearWith: [], examples: [[needed-one], [needed-two]] }
    whitelist_teams: { type: list, item-type: string, set: true, clearWith: [], examples: [[needed], [Owners]] }

actual-state:
  steps:
    - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
    - find:
        when: "${result.repo} != null"
        list: { url: "/repos/${spec.org}/${spec.repo}/tag_protections", paginate: { items: "$" } }
        get: { url: "/repos/${spec.org}/${spec.repo}/tag_protections/${self.id}" }
        id: id
        match: { name_pattern: "${spec.name_pattern}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          name_pattern: "${result.it.name_pattern}"
          whitelist_usernames: "${result.it.whitelist_usernames}"
          whitelist_teams: "${result.it.whitelist_teams}"

provisioner:
  provision:
    steps:
      - gitea-need-repo: { org: "${spec.org}", name: "${spec.repo}" }
      - rest-call:
          method: POST
          url: "/repos/${spec.org}/${spec.repo}/tag_protections"
          body:
            name_pattern: "${spec.name_pattern}"
            whitelist_usernames: "${spec.whitelist_usernames}"
            whitelist_teams: "${spec.whitelist_teams}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
  update:
    steps:
      - rest-call:
          method: PATCH
          url: "/repos/${spec.org}/${spec.repo}/tag_protections/${self.id}"
          body:
            name_pattern: "${spec.name_pattern}"
            whitelist_usernames: "${spec.whitelist_usernames}"
            whitelist_teams: "${spec.whitelist_teams}"
  deprovision:
    steps:
      - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
      - rest-call: { when: "${result.repo} != null", method: DELETE, url: "/repos/${spec.org}/${spec.repo}/tag_protections/${self.id}" }

list:
  steps:
    - rest-call: { url: "/orgs", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { org: "${item.name}" } }
    - rest-call: { url: "/orgs/${spec.org}/repos", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { repo: "${item.name}" } }
    - rest-call: { url: "/repos/${spec.org}/${spec.repo}/tag_protections", paginate: { items: "$" }, result: all }
    - expand: { for-each: "${result.all.body}", id: "${item.id}", spec: { name_pattern: "${item.name_pattern}" } }

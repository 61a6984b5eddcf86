plugin:
  type: gitea-collaborator
  version: "0.1.0"
  description: A user with access of their own to a repository in Gitea.
  auth:
    api: { credentialRef: gitea }
  after:
    - { kind: GiteaRepo, id: "${spec.org}/${spec.repo}" }
    - { kind: GiteaUser, id: "${spec.user}" }
  needs:
    - { kind: GiteaOrg, metadata: { name: needed }, spec: { name: needed } }
    - { kind: GiteaRepo, metadata: { name: needed }, spec: { org: needed, name: needed } }
    - { kind: GiteaUser, metadata: { name: needed-one }, spec: { name: needed-one, email: needed-one@example.org, password: never-used-1 } }
    - { kind: GiteaUser, metadata: { name: needed-two }, spec: { name: needed-two, email: needed-two@example.org, password: never-used-1 } }

spec:
  fields:
    org: { type: string, required: true, immutable: true, refersTo: GiteaOrg.name, example: needed }
    repo: { type: string, required: true, immutable: true, refersTo: GiteaRepo.name, example: needed }
    user: { type: string, required: true, immutable: true, refersTo: GiteaUser.name, examples: [needed-one, needed-two] }
    permission: { type: enum, values: [read, write, admin], default: read, examples: [write, admin] }

actual-state:
  steps:
    - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
    - find:
        when: "${result.repo} != null"
        list: { url: "/repos/${spec.org}/${spec.repo}/collaborators", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 } }
        match: { login: "${spec.user}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - rest-call: { url: "/repos/${spec.org}/${spec.repo}/collaborators/${spec.user}/permission", must-succeed: true, result: access }
    # Gitea shows only the highest permission that the user has by any means.
    - observe:
        id: "${spec.org}/${spec.repo}/${spec.user}"
        fields:
          permission: "${spec.permission if result.access.body.permission == 'owner' else result.access.body.permission}"

provisioner:
  provision:
    steps:
      - gitea-need-repo: { org: "${spec.org}", name: "${spec.repo}" }
      - gitea-need-user: { name: "${spec.user}" }
      - rest-call:
          method: PUT
          url: "/repos/${spec.org}/${spec.repo}/collaborators/${spec.user}"
          body:
            permission: "${spec.permission}"
  update:
    steps:
      - rest-call:
          method: PUT
          url: "/repos/${spec.org}/${spec.repo}/collaborators/${spec.user}"
          body:
            permission: "${spec.permission}"
  deprovision:
    steps:
      - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
      - find:
          when: "${result.repo} != null"
          list: { url: "/repos/${spec.org}/${spec.repo}/collaborators", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 } }
          match: { login: "${spec.user}" }
          result: it
      - rest-call: { when: "${result.it} != null", method: DELETE, url: "/repos/${spec.org}/${spec.repo}/collaborators/${spec.user}" }

list:
  steps:
    - rest-call: { url: "/orgs", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { org: "${item.name}" } }
    - rest-call: { url: "/orgs/${spec.org}/repos", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { repo: "${item.name}" } }
    - rest-call: { url: "/repos/${spec.org}/${spec.repo}/collaborators", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { user: "${item.login}" } }

plugin:
  type: gitea-branch
  version: "0.1.0"
  description: A branch of a repository in Gitea. Its commits are not managed.
  auth:
    api: { credentialRef: gitea }
  after:
    - { kind: GiteaRepo, id: "${spec.org}/${spec.repo}" }
  needs:
    - { kind: GiteaOrg, metadata: { name: needed }, spec: { name: needed } }
    - { kind: GiteaRepo, metadata: { name: needed }, spec: { org: needed, name: needed, auto_init: true } }

spec:
  fields:
    org: { type: string, required: true, immutable: true, refersTo: GiteaOrg.name, example: needed }
    repo: { type: string, required: true, immutable: true, refersTo: GiteaRepo.name, example: needed }
    name: { type: string, required: true, immutable: true, examples: [first, release/second] }
    from:
      description: The branch, tag or commit at which a new branch starts; else the default branch. It never moves one.
      type: string
      clearWith: ""
      example: main

actual-state:
  steps:
    - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
    - find:
        when: "${result.repo} != null"
        get: { url: "/repos/${spec.org}/${spec.repo}/branches/${spec.name}" }
        match: { name: "${spec.name}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.org}/${spec.repo}/${spec.name}"
        outputs:
          name: "${result.it.name}"
        loss: the commits that only it has will be lost

provisioner:
  provision:
    steps:
      - gitea-need-repo: { org: "${spec.org}", name: "${spec.repo}" }
      - rest-call:
          method: POST
          url: "/repos/${spec.org}/${spec.repo}/branches"
          body:
            new_branch_name: "${spec.name}"
            old_ref_name: "${spec.from}"
  update:
    steps:
      # Only `from` can differ, and that is not sent again.
      - gitea-need-repo: { org: "${spec.org}", name: "${spec.repo}" }
  deprovision:
    steps:
      - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
      - rest-call: { when: "${result.repo} != null", method: DELETE, url: "/repos/${spec.org}/${spec.repo}/branches/${spec.name}" }

list:
  steps:
    - rest-call: { url: "/orgs", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { org: "${item.name}" } }
    - rest-call: { url: "/orgs/${spec.org}/repos", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { repo: "${item.name}" } }
    # The default branch cannot be removed.
    - rest-call: { url: "/repos/${spec.org}/${spec.repo}", must-succeed: true, result: repo }
    - rest-call: { url: "/repos/${spec.org}/${spec.repo}/branches", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand:
        for-each: "${result.all.body}"
        when: "${item.name} != ${result.repo.body.default_branch}"
        spec: { name: "${item.name}" }

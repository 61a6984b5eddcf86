plugin:
  type: gitea-milestone
  version: "0.1.0"
  description: A milestone of a repository in Gitea.
  auth:
    api: { credentialRef: gitea }
  after:
    - { kind: GiteaRepo, id: "${spec.org}/${spec.repo}" }
  needs:
    - { kind: GiteaOrg, metadata: { name: needed }, spec: { name: needed } }
    - { kind: GiteaRepo, metadata: { name: needed }, spec: { org: needed, name: needed } }

spec:
  fields:
    org: { type: string, required: true, immutable: true, refersTo: GiteaOrg.name, example: needed }
    repo: { type: string, required: true, immutable: true, refersTo: GiteaRepo.name, example: needed }
    title: { type: string, required: true, examples: [first, second] }
    description: { type: string, clearWith: "", examples: [One, Two] }
    state: { type: enum, values: [open, closed], clearWith: open, examples: [open, closed] }

actual-state:
  steps:
    - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
    - find:
        when: "${result.repo} != null"
        list: { url: "/repos/${spec.org}/${spec.repo}/milestones", query: { limit: 50, state: all }, paginate: { by: page, param: page, start: 1 } }
        get: { url: "/repos/${spec.org}/${spec.repo}/milestones/${self.id}" }
        id: id
        match: { title: "${spec.title}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          title: "${result.it.title}"
          description: "${result.it.description}"
          state: "${result.it.state}"
        outputs:
          id: "${result.it.id}"
    - observe:
        when: "${result.it.open_issues} > 0 or ${result.it.closed_issues} > 0"
        loss: its issues will be left with no milestone

provisioner:
  provision:
    steps:
      - gitea-need-repo: { org: "${spec.org}", name: "${spec.repo}" }
      - rest-call:
          method: POST
          url: "/repos/${spec.org}/${spec.repo}/milestones"
          body:
            title: "${spec.title}"
            description: "${spec.description}"
            state: "${spec.state}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
  update:
    steps:
      - rest-call:
          method: PATCH
          url: "/repos/${spec.org}/${spec.repo}/milestones/${self.id}"
          body:
            title: "${spec.title}"
            description: "${spec.description}"
            state: "${spec.state}"
  deprovision:
    steps:
      - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
      - rest-call: { when: "${result.repo} != null", method: DELETE, url: "/repos/${spec.org}/${spec.repo}/milestones/${self.id}" }

list:
  steps:
    - rest-call: { url: "/orgs", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { org: "${item.name}" } }
    - rest-call: { url: "/orgs/${spec.org}/repos", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { repo: "${item.name}" } }
    - rest-call: { url: "/repos/${spec.org}/${spec.repo}/milestones", query: { limit: 50, state: all }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", id: "${item.id}", spec: { title: "${item.title}" } }

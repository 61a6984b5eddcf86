plugin:
  type: gitea-tag
  version: "0.1.0"
  description: A tag of a repository in Gitea.
  auth:
    api: { credentialRef: gitea }
  after:
    - { kind: GiteaRepo, id: "${spec.org}/${spec.repo}" }
    - GiteaBranch
    - GiteaFile
  needs:
    - { kind: GiteaOrg, metadata: { name: needed }, spec: { name: needed } }
    - { kind: GiteaRepo, metadata: { name: needed }, spec: { org: needed, name: needed, auto_init: true } }
    - { kind: GiteaBranch, metadata: { name: spare }, spec: { org: needed, repo: needed, name: spare } }

spec:
  fields:
    org: { type: string, required: true, immutable: true, refersTo: GiteaOrg.name, example: needed }
    repo: { type: string, required: true, immutable: true, refersTo: GiteaRepo.name, example: needed }
    name: { type: string, required: true, immutable: true, examples: [v1.0.0, stable/second] }
    target:
      description: The branch or commit to tag; else the default branch. The tag does not follow it.
      type: string
      immutable: true
      examples: [main, spare]
    message: { type: string, immutable: true, description: Makes it an annotated tag., examples: [One, Two] }

actual-state:
  steps:
    - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
    - find:
        when: "${result.repo} != null"
        get: { url: "/repos/${spec.org}/${spec.repo}/tags/${spec.name}" }
        match: { name: "${spec.name}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.org}/${spec.repo}/${spec.name}"
        outputs:
          name: "${result.it.name}"
          commit: "${result.it.commit.sha}"
        loss: the record of which commit it named will be lost

provisioner:
  provision:
    steps:
      - gitea-need-repo: { org: "${spec.org}", name: "${spec.repo}" }
      - rest-call:
          method: POST
          url: "/repos/${spec.org}/${spec.repo}/tags"
          body:
            tag_name: "${spec.name}"
            target: "${spec.target}"
            message: "${spec.message}"
  update:
    steps:
      # Nothing can differ. Without this, a create that was cut short would be sent again, and refused.
      - gitea-need-repo: { org: "${spec.org}", name: "${spec.repo}" }
  deprovision:
    steps:
      - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
      - rest-call: { when: "${result.repo} != null", method: DELETE, url: "/repos/${spec.org}/${spec.repo}/tags/${spec.name}" }

list:
  steps:
    - rest-call: { url: "/orgs", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { org: "${item.name}" } }
    - rest-call: { url: "/orgs/${spec.org}/repos", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { repo: "${item.name}" } }
    - rest-call: { url: "/repos/${spec.org}/${spec.repo}/tags", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { name: "${item.name}" } }

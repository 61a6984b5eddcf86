plugin:
  type: gitea-release
  version: "0.1.0"
  description: A release of a repository in Gitea.
  auth:
    api: { credentialRef: gitea }
  after:
    - { kind: GiteaRepo, id: "${spec.org}/${spec.repo}" }
    - { kind: GiteaTag, id: "${spec.org}/${spec.repo}/${spec.tag_name}" }
  needs:
    - { kind: GiteaOrg, metadata: { name: needed }, spec: { name: needed } }
    - { kind: GiteaRepo, metadata: { name: needed }, spec: { org: needed, name: needed, auto_init: true } }

spec:
  fields:
    org: { type: string, required: true, immutable: true, refersTo: GiteaOrg.name, example: needed }
    repo: { type: string, required: true, immutable: true, refersTo: GiteaRepo.name, example: needed }
    tag_name:
      description: A tag that does not exist is made on the default branch. It stays when the release goes.
      type: string
      required: true
      immutable: true
      examples: [v1.0.0, v2.0.0]
    name: { type: string, required: true, minLength: 1, examples: [The first, The second] }
    # Gitea takes an empty text for "as it is".
    body: { type: string, normal: trimmed, clearWith: " ", examples: [One, Two] }
    draft: { type: boolean, clearWith: false, examples: [false, true] }
    prerelease: { type: boolean, clearWith: false, examples: [true, false] }

actual-state:
  steps:
    - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
    - find:
        when: "${result.repo} != null"
        list: { url: "/repos/${spec.org}/${spec.repo}/releases", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 } }
        get: { url: "/repos/${spec.org}/${spec.repo}/releases/${self.id}" }
        id: id
        match: { tag_name: "${spec.tag_name}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          tag_name: "${result.it.tag_name}"
          body: "${result.it.body}"
          draft: "${result.it.draft}"
          prerelease: "${result.it.prerelease}"
          name: "${result.it.name | default(result.it.tag_name, true)}"
        outputs:
          id: "${result.it.id}"
          html_url: "${result.it.html_url}"
    - observe: { when: "${result.it.assets[0]} != null", loss: its attachments will be deleted }

provisioner:
  provision:
    steps:
      - gitea-need-repo: { org: "${spec.org}", name: "${spec.repo}" }
      - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
      - rest-call:
          method: POST
          url: "/repos/${spec.org}/${spec.repo}/releases"
          body:
            tag_name: "${spec.tag_name}"
            name: "${spec.name}"
            body: "${spec.body}"
            draft: "${spec.draft}"
            prerelease: "${spec.prerelease}"
            target_commitish: "${result.repo.default_branch}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
  update:
    steps:
      - rest-call:
          method: PATCH
          url: "/repos/${spec.org}/${spec.repo}/releases/${self.id}"
          body:
            name: "${spec.name}"
            body: "${spec.body}"
            draft: "${spec.draft}"
            prerelease: "${spec.prerelease}"
  deprovision:
    steps:
      - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
      - rest-call: { when: "${result.repo} != null", method: DELETE, url: "/repos/${spec.org}/${spec.repo}/releases/${self.id}" }

list:
  steps:
    - rest-call: { url: "/orgs", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { org: "${item.name}" } }
    - rest-call: { url: "/orgs/${spec.org}/repos", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { repo: "${item.name}" } }
    - rest-call: { url: "/repos/${spec.org}/${spec.repo}/releases", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", id: "${item.id}", spec: { tag_name: "${item.tag_name}" } }

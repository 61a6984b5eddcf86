plugin:
  type: gitea-wiki-page
  version: "0.1.0"
  description: A page in the wiki of a repository in Gitea. Each change is a commit.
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
    title: { type: string, required: true, immutable: true, pattern: "^[A-Za-z0-9_]([A-Za-z0-9 _-]*[A-Za-z0-9_])?$", examples: [First page, On-call rota] }
    content: { type: string, required: true, examples: ["one\n", "twö\n"] }

actual-state:
  steps:
    - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
    # In a URL, Gitea writes a space as `-`, and marks a title that has a `-` of its own.
    - find:
        when: "${result.repo} != null"
        get: { url: "/repos/${spec.org}/${spec.repo}/wiki/page/${spec.title ~ '.-' if '-' in spec.title else spec.title | replace(' ', '-')}" }
        match: { title: "${spec.title}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.org}/${spec.repo}/${spec.title}"
        fields:
          content: "${result.it.content_base64 | b64decode}"
        outputs:
          html_url: "${result.it.html_url}"

provisioner:
  provision:
    steps:
      - gitea-need-repo: { org: "${spec.org}", name: "${spec.repo}" }
      - rest-call:
          method: POST
          url: "/repos/${spec.org}/${spec.repo}/wiki/new"
          body:
            title: "${spec.title}"
            content_base64: "${spec.content | b64encode}"
  update:
    steps:
      - rest-call:
          method: PATCH
          url: "/repos/${spec.org}/${spec.repo}/wiki/page/${spec.title ~ '.-' if '-' in spec.title else spec.title | replace(' ', '-')}"
          body:
            title: "${spec.title}"
            content_base64: "${spec.content | b64encode}"
  deprovision:
    steps:
      - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
      - rest-call: { when: "${result.repo} != null", method: DELETE, url: "/repos/${spec.org}/${spec.repo}/wiki/page/${spec.title ~ '.-' if '-' in spec.title else spec.title | replace(' ', '-')}" }

list:
  steps:
    - rest-call: { url: "/orgs", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { org: "${item.name}" } }
    - rest-call: { url: "/orgs/${spec.org}/repos", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { repo: "${item.name}" } }
    - rest-call: { url: "/repos/${spec.org}/${spec.repo}/wiki/pages", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand:
        for-each: "${result.all.body}"
        when: "${item.title is match('^[A-Za-z0-9_]([A-Za-z0-9 _-]*[A-Za-z0-9_])?$')} == true"
        spec: { title: "${item.title}" }

plugin:
  type: gitea-file
  version: "0.1.0"
  description: A text file on a branch of a repository in Gitea. Each change is a commit.
  auth:
    api: { credentialRef: gitea }
  after:
    - { kind: GiteaRepo, id: "${spec.org}/${spec.repo}" }
    - { kind: GiteaBranch, id: "${spec.org}/${spec.repo}/${spec.branch}" }
  needs:
    - { kind: GiteaOrg, metadata: { name: needed }, spec: { name: needed } }
    - { kind: GiteaRepo, metadata: { name: needed }, spec: { org: needed, name: needed, auto_init: true } }
    - { kind: GiteaBranch, metadata: { name: spare }, spec: { org: needed, repo: needed, name: spare } }

spec:
  fields:
    org: { type: string, required: true, immutable: true, refersTo: GiteaOrg.name, example: needed }
    repo: { type: string, required: true, immutable: true, refersTo: GiteaRepo.name, example: needed }
    branch: { type: string, default: main, immutable: true, examples: [main, spare] }
    path: { type: string, required: true, immutable: true, pattern: "^[^/]", examples: [CODEOWNERS, docs/second file.md] }
    content: { type: string, required: true, examples: ["one\n", "twö\n"] }

actual-state:
  steps:
    - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
    - find:
        when: "${result.repo} != null"
        get: { url: "/repos/${spec.org}/${spec.repo}/contents/${spec.path}", query: { ref: "${spec.branch}" } }
        match: { path: "${spec.path}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - assert:
        condition: "${result.it.type} == 'file' and ${result.it.content} != null"
        message: "${spec.path} is no plain file, or is too large"
    - observe:
        id: "${spec.org}/${spec.repo}/${spec.branch}/${spec.path}"
        fields:
          content: "${result.it.content | b64decode}"
        outputs:
          sha: "${result.it.sha}"

primitives:
  add:
    steps:
      - find:
          get: { url: "/repos/${spec.org}/${spec.repo}/contents/${spec.path}", query: { ref: "${spec.branch}" } }
          match: { path: "${spec.path}" }
          result: it
      - rest-call:
          when: "${result.it} == null"
          method: POST
          url: "/repos/${spec.org}/${spec.repo}/contents/${spec.path}"
          body:
            branch: "${spec.branch}"
            content: "${spec.content | b64encode}"
    result: "${spec.path}"

provisioner:
  provision:
    steps:
      - gitea-need-repo: { org: "${spec.org}", name: "${spec.repo}" }
      # Of commits that race for one branch, Gitea takes one and answers 500 to the rest.
      # `retry` would not repeat a POST, so each try looks first.
      - add: { on-error: skip, result: done }
      - add: { when: "${result.done} == null", on-error: skip, result: done }
      - add: { when: "${result.done} == null", on-error: skip, result: done }
      - add: { when: "${result.done} == null", on-error: skip, result: done }
      - add: { when: "${result.done} == null", on-error: skip, result: done }
      - add: { when: "${result.done} == null", on-error: skip, result: done }
      - add: { when: "${result.done} == null", on-error: skip, result: done }
      - add: { when: "${result.done} == null" }
  update:
    steps:
      - find:
          get: { url: "/repos/${spec.org}/${spec.repo}/contents/${spec.path}", query: { ref: "${spec.branch}" } }
          match: { path: "${spec.path}" }
          result: it
      - rest-call:
          method: PUT
          url: "/repos/${spec.org}/${spec.repo}/contents/${spec.path}"
          body:
            branch: "${spec.branch}"
            content: "${spec.content | b64encode}"
            sha: "${result.it.sha}"
          on-error: retry
          max-retries: 7
          backoff: fixed:200ms
  deprovision:
    steps:
      - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
      - find:
          when: "${result.repo} != null"
          get: { url: "/repos/${spec.org}/${spec.repo}/contents/${spec.path}", query: { ref: "${spec.branch}" } }
          match: { path: "${spec.path}" }
          result: it
      - rest-call:
          when: "${result.it} != null"
          method: DELETE
          url: "/repos/${spec.org}/${spec.repo}/contents/${spec.path}"
          body:
            branch: "${spec.branch}"
            sha: "${result.it.sha}"
          on-error: retry
          max-retries: 7
          backoff: fixed:200ms

plugin:
  type: gitea-hook
  version: 1
  description: A webhook of a repository in Gitea.
  auth:
    gitea: { credentialRef: gitea }
  after:
    - { kind: GiteaRepo, id: "${spec.org}/${spec.repo}" }

spec:
  fields:
    org: { type: string, required: true, immutable: true, examples: [sandbox, spare] }
    repo: { type: string, required: true, immutable: true, examples: [one, two] }
    url: { type: string, required: true, examples: ["http://127.0.0.1:9/first", "http://127.0.0.1:9/second"] }
    secret:
      description: Signs each delivery. Gitea neither shows it nor lets its API change it.
      type: string
      sensitive: true
      immutable: true
      examples: [first-secret, second-secret]
    contentType: { type: enum, values: [json, form], default: json, examples: [json, form] }
    active: { type: boolean, default: true, example: false }
    branchFilter: { type: string, default: "", examples: [main, "release/*"] }
    events:
      type: list
      item-type:
        type: enum
        values: [create, delete, fork, issue_assign, issue_comment, issue_label, issue_milestone,
                 issues, package, pull_request, pull_request_assign, pull_request_comment,
                 pull_request_label, pull_request_milestone, pull_request_review,
                 pull_request_review_request, pull_request_sync, push, release, repository, status,
                 wiki, workflow_job, workflow_run]
      set: true
      minItems: 1
      default: [push]
      examples: [[push], [issues, pull_request, release]]

actual-state:
  steps:
    - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
    # Gitea assigns the id. Until it is known, the URL finds the hook, so that one can be adopted
    # and a create that was cut short is not made twice.
    - gitea-list:
        when: "${result.repo} != null and ${self.id} == null"
        path: "/repos/${spec.org}/${spec.repo}/hooks"
        select: "$[?@.config.url == ${spec.url}].id"
        result: same
    - assert:
        condition: "not ${result.same.count} > 1"
        message: "${result.same.count} hooks have this URL; choose one with `import`"
    - observe: { when: "${result.same.count} == 1", id: "${result.same.value}" }
    - gitea-get:
        when: "${result.repo} != null and ${self.id} != null"
        path: "/repos/${spec.org}/${spec.repo}/hooks/${self.id}"
        result: hook
    - compare-state: { absent-when: "${result.hook} == null", present-when: "${result.hook} != null" }
    - observe:
        fields:
          url: "${result.hook.config.url}"
          contentType: "${result.hook.config.content_type}"
          active: "${result.hook.active}"
          branchFilter: "${result.hook.branch_filter}"
          events: "${result.hook.events}"

primitives:
  save:
    parameters:
      method: { type: string, required: true }
      path: { type: string, required: true }
      authorization: { type: string, default: "" }
    steps:
      # In a request, two names stand for whole families of events. Each is sent by its narrow
      # name, which is the first match here; any other name matches only itself.
      - json-extract:
          for-each: "${spec.events}"
          input: [{ issues: issues_only, pull_request: pull_request_only }, ["${item}"]]
          path: "$[*][${item}, 0]"
          result: spelt
      - json-extract: { input: "${result.spelt}", path: "$[*].value", result: events }
      - rest-call:
          method: "${param.method}"
          url: "${auth.gitea.endpoint}${param.path}"
          body:
            type: gitea
            config: { url: "${spec.url}", content_type: "${spec.contentType}", secret: "${spec.secret}" }
            active: "${spec.active}"
            branch_filter: "${spec.branchFilter}"
            events: "${result.events.values}"
            authorization_header: "${param.authorization}"
          result: saved
      - assert: { condition: "${result.saved.status} in [200, 201]", message: the hook was not saved }
      - observe: { id: "${result.saved.body.id}" }

provisioner:
  provision:
    steps:
      - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
      - assert:
          condition: "${result.repo} != null"
          message: "there is no repository ${spec.org}/${spec.repo}; letter case counts"
      - save: { method: POST, path: "/repos/${spec.org}/${spec.repo}/hooks" }
  update:
    steps:
      # An edit that left out the Authorization header would erase it.
      - gitea-get: { path: "/repos/${spec.org}/${spec.repo}/hooks/${self.id}", result: hook }
      - save:
          method: PATCH
          path: "/repos/${spec.org}/${spec.repo}/hooks/${self.id}"
          authorization: "${result.hook.authorization_header}"
  deprovision:
    steps:
      - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
      - rest-call:
          when: "${result.repo} != null"
          method: DELETE
          url: "/repos/${spec.org}/${spec.repo}/hooks/${self.id}"

plugin:
  type: gitea-org-hook
  version: "0.1.0"
  description: A webhook for all repositories of an organisation in Gitea.
  auth:
    api: { credentialRef: gitea }
  after:
    - { kind: GiteaOrg, id: "${spec.org}" }
  needs:
    - { kind: GiteaOrg, metadata: { name: needed }, spec: { name: needed } }

spec:
  fields:
    org: { type: string, required: true, immutable: true, refersTo: GiteaOrg.name, example: needed }
    url: { type: string, required: true, examples: ["http://127.0.0.1:9/first", "http://127.0.0.1:9/second"] }
    secret:
      description: Signs each delivery. Gitea neither shows it nor lets its API change it.
      type: string
      sensitive: true
      immutable: true
      examples: [first-secret, second-secret]
    authorization_header: { type: string, sensitive: true, clearWith: "", examples: [Bearer first, Bearer second] }
    content_type: { type: enum, values: [json, form], default: json, examples: [json, form] }
    active: { type: boolean, default: true, example: false }
    branch_filter: { type: string, default: "", examples: [main, "release/*"] }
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
    - gitea-get-org: { name: "${spec.org}", result: org }
    - find:
        when: "${result.org} != null"
        list: { url: "/orgs/${spec.org}/hooks", query: { limit: 50 }, paginate: { by: page, param: page, start: 1, total-header: X-Total-Count } }
        get: { url: "/orgs/${spec.org}/hooks/${self.id}" }
        id: id
        match: { config.url: "${spec.url}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          url: "${result.it.config.url}"
          authorization_header: "${result.it.authorization_header}"
          content_type: "${result.it.config.content_type}"
          active: "${result.it.active}"
          branch_filter: "${result.it.branch_filter}"
          events: "${result.it.events}"
        outputs:
          id: "${result.it.id}"

provisioner:
  provision:
    steps:
      - gitea-need-org: { name: "${spec.org}" }
      - gitea-save-hook: { method: POST, path: "/orgs/${spec.org}/hooks" }
  update:
    steps:
      - gitea-save-hook: { method: PATCH, path: "/orgs/${spec.org}/hooks/${self.id}" }
  deprovision:
    steps:
      - gitea-get-org: { name: "${spec.org}", result: org }
      - rest-call: { when: "${result.org} != null", method: DELETE, url: "/orgs/${spec.org}/hooks/${self.id}" }

list:
  steps:
    - rest-call: { url: "/orgs", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { org: "${item.name}" } }
    - rest-call: { url: "/orgs/${spec.org}/hooks", query: { limit: 50 }, paginate: { by: page, param: page, start: 1, total-header: X-Total-Count }, result: all }
    # The URL of a chat service's hook is a secret.
    - expand:
        for-each: "${result.all.body}"
        when: "${item.type} == 'gitea'"
        id: "${item.id}"
        spec: { url: "${item.config.url}" }

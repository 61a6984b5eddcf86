plugin:
  type: gitea-system-hook
  version: "0.1.0"
  description: A webhook for all repositories of a Gitea server.
  auth:
    api: { credentialRef: gitea }

spec:
  fields:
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
    - find:
        list: { url: "/admin/hooks", paginate: { items: "$" } }
        get: { url: "/admin/hooks/${self.id}" }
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
      - gitea-save-hook: { method: POST, path: "/admin/hooks", system: "true" }
  update:
    steps:
      - gitea-save-hook: { method: PATCH, path: "/admin/hooks/${self.id}", system: "true" }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/admin/hooks/${self.id}" }

list:
  steps:
    - rest-call: { url: "/admin/hooks", paginate: { items: "$" }, result: all }
    # The URL of a chat service's hook is a secret.
    - expand:
        for-each: "${result.all.body}"
        when: "${item.type} == 'gitea'"
        id: "${item.id}"
        spec: { url: "${item.config.url}" }

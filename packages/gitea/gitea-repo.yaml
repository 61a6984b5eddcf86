plugin:
  type: gitea-repo
  version: "0.1.0"
  description: A repository of an organisation in Gitea.
  auth:
    api: { credentialRef: gitea }
  after:
    - { kind: GiteaOrg, id: "${spec.org}" }
  needs:
    - { kind: GiteaOrg, metadata: { name: needed }, spec: { name: needed } }
    - { kind: GiteaOrg, metadata: { name: spare }, spec: { name: spare } }

spec:
  fields:
    org: { type: string, required: true, immutable: true, refersTo: GiteaOrg.name, examples: [needed, spare] }
    name: { type: string, required: true, immutable: true, maxLength: 100, examples: [first, second] }
    private: { type: boolean, default: true, examples: [true, false] }
    description: { type: string, clearWith: "", maxLength: 2048, examples: [One, Two] }
    website: { type: string, clearWith: "", examples: ["https://example.org", "https://example.net"] }
    topics:
      type: list
      item-type: { type: string, pattern: "^[a-z0-9][a-z0-9.-]{0,34}$" }
      set: true
      maxItems: 25
      clearWith: []
      examples: [[web], [docs, rust]]
    auto_init:
      description: Starts a new repository with a commit. It does nothing to one that exists.
      type: boolean
      clearWith: false
      example: false
    default_branch:
      description: It must exist, unless the repository is empty.
      type: string
      clearWith: main
      examples: [trunk, develop]
    template: { type: boolean, clearWith: false, examples: [false, true] }
    archived: { type: boolean, clearWith: false, examples: [false, true] }
    has_issues: { type: boolean, clearWith: true, examples: [true, false] }
    has_wiki: { type: boolean, clearWith: true, examples: [false, true] }
    has_actions: { type: boolean, clearWith: true, examples: [true, false] }
    has_pull_requests:
      description: While it is false, the settings for merging are neither compared nor sent.
      type: boolean
      clearWith: true
      examples: [true, false]
    allow_merge_commits: { type: boolean, clearWith: true, examples: [false, true] }
    allow_rebase: { type: boolean, clearWith: true, examples: [false, true] }
    allow_squash_merge: { type: boolean, clearWith: true, examples: [true, false] }
    default_merge_style:
      type: enum
      values: [merge, rebase, rebase-merge, squash, fast-forward-only]
      clearWith: merge
      examples: [squash, rebase]
    default_delete_branch_after_merge: { type: boolean, clearWith: false, examples: [true, false] }

actual-state:
  steps:
    - gitea-get-repo: { org: "${spec.org}", name: "${spec.name}", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.org}/${spec.name}"
        fields:
          private: "${result.it.private}"
          description: "${result.it.description}"
          website: "${result.it.website}"
          topics: "${result.it.topics}"
          default_branch: "${result.it.default_branch}"
          template: "${result.it.template}"
          archived: "${result.it.archived}"
          has_issues: "${result.it.has_issues}"
          has_wiki: "${result.it.has_wiki}"
          has_pull_requests: "${result.it.has_pull_requests}"
          has_actions: "${result.it.has_actions}"
        outputs:
          name: "${result.it.name}"
          clone_url: "${result.it.clone_url}"
          ssh_url: "${result.it.ssh_url}"
          html_url: "${result.it.html_url}"
    - observe:
        when: "${result.it.has_pull_requests} == true"
        fields:
          allow_merge_commits: "${result.it.allow_merge_commits}"
          allow_rebase: "${result.it.allow_rebase}"
          allow_squash_merge: "${result.it.allow_squash_merge}"
          default_merge_style: "${result.it.default_merge_style}"
          default_delete_branch_after_merge: "${result.it.default_delete_branch_after_merge}"
    - observe:
        when: "${result.it.has_pull_requests} == false"
        fields:
          allow_merge_commits: "${spec.allow_merge_commits}"
          allow_rebase: "${spec.allow_rebase}"
          allow_squash_merge: "${spec.allow_squash_merge}"
          default_merge_style: "${spec.default_merge_style}"
          default_delete_branch_after_merge: "${spec.default_delete_branch_after_merge}"
    # One with no commit may still have issues or a wiki.
    - rest-call:
        when: "${result.it.empty} == true and ${result.it.has_issues} == true"
        url: "/repos/${spec.org}/${spec.name}/issues"
        query: { state: all, limit: 1 }
        result: issues
    - rest-call:
        when: "${result.it.empty} == true and ${result.it.has_wiki} == true"
        url: "/repos/${spec.org}/${spec.name}/wiki/pages"
        query: { limit: 1 }
        result: pages
    - observe:
        when: >-
          ${result.it.empty} != true or ${result.it.open_issues_count} > 0
          or ${result.issues.body[0]} != null or ${result.pages.body[0]} != null
        loss: its commits, issues, releases and wiki will be deleted

primitives:
  # What an edit leaves out stays as it is.
  edit:
    steps:
      - gitea-get-repo: { org: "${spec.org}", name: "${spec.name}", result: now }
      - assert: { condition: "${result.now} != null", message: the repository is gone }
      - rest-call:
          method: PATCH
          url: "/repos/${spec.org}/${spec.name}"
          body:
            private: "${spec.private}"
            description: "${spec.description}"
            website: "${spec.website}"
            default_branch: "${spec.default_branch}"
            template: "${spec.template}"
            archived: "${spec.archived}"
            # Naming one of these resets its settings, such as an external tracker.
            has_issues: "${spec.has_issues if spec.has_issues != result.now.has_issues}"
            has_wiki: "${spec.has_wiki if spec.has_wiki != result.now.has_wiki}"
            has_pull_requests: "${spec.has_pull_requests if spec.has_pull_requests != result.now.has_pull_requests}"
            has_actions: "${spec.has_actions if spec.has_actions != result.now.has_actions}"
          must-succeed: true
          result: saved
      # Gitea heeds these only beside `has_pull_requests`.
      - rest-call:
          when: >-
            ${result.saved.body.has_pull_requests} == true and (
            ${spec.allow_merge_commits} != null
            or ${spec.allow_rebase} != null
            or ${spec.allow_squash_merge} != null
            or ${spec.default_merge_style} != null
            or ${spec.default_delete_branch_after_merge} != null)
          method: PATCH
          url: "/repos/${spec.org}/${spec.name}"
          body:
            allow_merge_commits: "${spec.allow_merge_commits}"
            allow_rebase: "${spec.allow_rebase}"
            allow_squash_merge: "${spec.allow_squash_merge}"
            default_merge_style: "${spec.default_merge_style}"
            default_delete_branch_after_merge: "${spec.default_delete_branch_after_merge}"
            has_pull_requests: true
      - rest-call:
          when: "${spec.topics} != null"
          method: PUT
          url: "/repos/${spec.org}/${spec.name}/topics"
          body:
            topics: "${spec.topics}"

provisioner:
  provision:
    steps:
      - gitea-need-org: { name: "${spec.org}" }
      - rest-call:
          method: POST
          url: "/orgs/${spec.org}/repos"
          body:
            name: "${spec.name}"
            private: "${spec.private}"
            description: "${spec.description}"
            auto_init: "${spec.auto_init}"
            default_branch: "${spec.default_branch}"
      - edit: {}
  update:
    steps:
      - edit: {}
  deprovision:
    steps:
      - gitea-get-repo: { org: "${spec.org}", name: "${spec.name}", result: it }
      - rest-call: { when: "${result.it} != null", method: DELETE, url: "/repos/${spec.org}/${spec.name}" }

list:
  steps:
    - rest-call: { url: "/orgs", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { org: "${item.name}" } }
    - rest-call: { url: "/orgs/${spec.org}/repos", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { name: "${item.name}" } }

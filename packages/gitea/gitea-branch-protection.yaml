plugin:
  type: gitea-branch-protection
  version: "0.1.0"
  description: A rule that protects branches of a repository in Gitea.
  auth:
    api: { credentialRef: gitea }
  after:
    - { kind: GiteaRepo, id: "${spec.org}/${spec.repo}" }
    # It would keep these from being made or removed.
    - GiteaBranch
    - GiteaFile
    # Gitea drops from a whitelist whoever has no access.
    - GiteaTeam
    - GiteaTeamMember
    - GiteaTeamRepo
    - GiteaCollaborator
  needs:
    - { kind: GiteaOrg, metadata: { name: needed }, spec: { name: needed } }
    - { kind: GiteaRepo, metadata: { name: needed }, spec: { org: needed, name: needed } }
    - { kind: GiteaUser, metadata: { name: needed-one }, spec: { name: needed-one, email: needed-one@example.org, password: never-used-1 } }
    - { kind: GiteaUser, metadata: { name: needed-two }, spec: { name: needed-two, email: needed-two@example.org, password: never-used-1 } }
    - kind: GiteaTeam
      metadata: { name: needed }
      spec: { org: needed, name: needed, permission: write, members: [needed-one, needed-two], repositories: [needed] }

spec:
  fields:
    org: { type: string, required: true, immutable: true, refersTo: GiteaOrg.name, example: needed }
    repo: { type: string, required: true, immutable: true, refersTo: GiteaRepo.name, example: needed }
    rule_name: { type: string, required: true, immutable: true, description: A branch or a glob., examples: [main, "release/*"] }
    push: { type: enum, values: [nobody, whitelist, writers], clearWith: nobody, description: Who may push., examples: [whitelist, writers] }
    push_whitelist_usernames: { type: list, item-type: string, set: true, clearWith: [], examples: [[needed-one], [needed-two]] }
    push_whitelist_teams: { type: list, item-type: string, set: true, clearWith: [], examples: [[needed], [Owners]] }
    enable_merge_whitelist: { type: boolean, clearWith: false, examples: [true, false] }
    merge_whitelist_usernames: { type: list, item-type: string, set: true, clearWith: [], examples: [[needed-one], [needed-two]] }
    merge_whitelist_teams: { type: list, item-type: string, set: true, clearWith: [], examples: [[needed], [Owners]] }
    required_approvals: { type: integer, min: 0, clearWith: 0, examples: [1, 2] }
    enable_status_check: { type: boolean, clearWith: false, examples: [true, false] }
    status_check_contexts: { type: list, item-type: string, set: true, clearWith: [], examples: [[build], [lint, test]] }
    block_on_rejected_reviews: { type: boolean, clearWith: false, examples: [true, false] }
    block_on_outdated_branch: { type: boolean, clearWith: false, examples: [true, false] }
    dismiss_stale_approvals: { type: boolean, clearWith: false, examples: [true, false] }
    require_signed_commits: { type: boolean, clearWith: false, examples: [true, false] }
    protected_file_patterns: { type: string, clearWith: "", examples: ["*.lock", "LICENSE;docs/**"] }

actual-state:
  steps:
    - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
    - find:
        when: "${result.repo} != null"
        get: { url: "/repos/${spec.org}/${spec.repo}/branch_protections/${spec.rule_name}" }
        match: { rule_name: "${spec.rule_name}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.org}/${spec.repo}/${spec.rule_name}"
        fields:
          push_whitelist_usernames: "${result.it.push_whitelist_usernames}"
          push_whitelist_teams: "${result.it.push_whitelist_teams}"
          enable_merge_whitelist: "${result.it.enable_merge_whitelist}"
          merge_whitelist_usernames: "${result.it.merge_whitelist_usernames}"
          merge_whitelist_teams: "${result.it.merge_whitelist_teams}"
          required_approvals: "${result.it.required_approvals}"
          enable_status_check: "${result.it.enable_status_check}"
          block_on_rejected_reviews: "${result.it.block_on_rejected_reviews}"
          block_on_outdated_branch: "${result.it.block_on_outdated_branch}"
          dismiss_stale_approvals: "${result.it.dismiss_stale_approvals}"
          require_signed_commits: "${result.it.require_signed_commits}"
          protected_file_patterns: "${result.it.protected_file_patterns}"
          status_check_contexts: "${result.it.status_check_contexts | default([], true)}"
          push: "${result.it.enable_push | ternary(result.it.enable_push_whitelist | ternary('whitelist', 'writers'), 'nobody')}"

provisioner:
  provision:
    steps:
      - gitea-need-repo: { org: "${spec.org}", name: "${spec.repo}" }
      - rest-call:
          method: POST
          url: "/repos/${spec.org}/${spec.repo}/branch_protections"
          body:
            rule_name: "${spec.rule_name}"
            push_whitelist_usernames: "${spec.push_whitelist_usernames}"
            push_whitelist_teams: "${spec.push_whitelist_teams}"
            enable_merge_whitelist: "${spec.enable_merge_whitelist}"
            merge_whitelist_usernames: "${spec.merge_whitelist_usernames}"
            merge_whitelist_teams: "${spec.merge_whitelist_teams}"
            required_approvals: "${spec.required_approvals}"
            enable_status_check: "${spec.enable_status_check}"
            status_check_contexts: "${spec.status_check_contexts}"
            block_on_rejected_reviews: "${spec.block_on_rejected_reviews}"
            block_on_outdated_branch: "${spec.block_on_outdated_branch}"
            dismiss_stale_approvals: "${spec.dismiss_stale_approvals}"
            require_signed_commits: "${spec.require_signed_commits}"
            protected_file_patterns: "${spec.protected_file_patterns}"
            enable_push: "${spec.push != 'nobody' if spec.push is defined}"
            enable_push_whitelist: "${spec.push == 'whitelist' if spec.push is defined}"
  update:
    steps:
      - rest-call:
          method: PATCH
          url: "/repos/${spec.org}/${spec.repo}/branch_protections/${spec.rule_name}"
          body:
            push_whitelist_usernames: "${spec.push_whitelist_usernames}"
            push_whitelist_teams: "${spec.push_whitelist_teams}"
            enable_merge_whitelist: "${spec.enable_merge_whitelist}"
            merge_whitelist_usernames: "${spec.merge_whitelist_usernames}"
            merge_whitelist_teams: "${spec.merge_whitelist_teams}"
            required_approvals: "${spec.required_approvals}"
            enable_status_check: "${spec.enable_status_check}"
            status_check_contexts: "${spec.status_check_contexts}"
            block_on_rejected_reviews: "${spec.block_on_rejected_reviews}"
            block_on_outdated_branch: "${spec.block_on_outdated_branch}"
            dismiss_stale_approvals: "${spec.dismiss_stale_approvals}"
            require_signed_commits: "${spec.require_signed_commits}"
            protected_file_patterns: "${spec.protected_file_patterns}"
            enable_push: "${spec.push != 'nobody' if spec.push is defined}"
            enable_push_whitelist: "${spec.push == 'whitelist' if spec.push is defined}"
  deprovision:
    steps:
      - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
      - rest-call: { when: "${result.repo} != null", method: DELETE, url: "/repos/${spec.org}/${spec.repo}/branch_protections/${spec.rule_name}" }

list:
  steps:
    - rest-call: { url: "/orgs", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { org: "${item.name}" } }
    - rest-call: { url: "/orgs/${spec.org}/repos", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { repo: "${item.name}" } }
    - rest-call: { url: "/repos/${spec.org}/${spec.repo}/branch_protections", paginate: { items: "$" }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { rule_name: "${item.rule_name}" } }

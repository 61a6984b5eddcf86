# Makes or edits a webhook, from the fields that all Kinds of hook have.
primitive:
  name: gitea-save-hook
  parameters:
    method: { type: string, required: true }
    path: { type: string, required: true }
    system: { type: string, default: "false" }
  steps:
    # An edit that left out the Authorization header would erase it.
    - gitea-get: { when: "${param.method} == 'PATCH'", path: "${param.path}", result: now }
    - rest-call:
        method: "${param.method}"
        url: "${auth.api.endpoint}${param.path}"
        body:
          type: gitea
          config:
            url: "${spec.url}"
            content_type: "${spec.content_type}"
            secret: "${spec.secret}"
            is_system_webhook: "${param.system}"
          active: "${spec.active}"
          branch_filter: "${spec.branch_filter}"
          # In a request, these two names stand for whole families of events.
          events: "${spec.events | map('regex_replace', '^(issues|pull_request)$', '\\\\1_only') | list}"
          authorization_header: "${spec.authorization_header | default(result.now.authorization_header)}"
        result: saved
    - assert: { condition: "${result.saved.status} in [200, 201]", message: the hook was not saved }
    - observe: { id: "${result.saved.body.id}" }

# Reads one object. The result is null if there is none, or if it does not pass the filter.
#
# After a rename, Gitea redirects the old name to the new one, although the old name is free again.
# So callers that read by name filter by that name.
primitive:
  name: gitea-get
  parameters:
    path: { type: string, required: true }
    filter: { type: string, default: "@.id" }
  steps:
    - rest-call: { url: "${auth.api.endpoint}${param.path}", result: got }
    # A 404 that the API itself gives has a message.
    - assert:
        condition: "${result.got.body.id} != null or (${result.got.status} == 404 and ${result.got.body.message} != null)"
        message: this is no answer of Gitea's API, whose URL ends in /api/v1
    - json-extract: { input: ["${result.got.body}"], path: "$[?${param.filter}]", result: kept }
  result: "${result.kept.value}"

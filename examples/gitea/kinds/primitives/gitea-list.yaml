# Reads a whole listing, and selects from it. The result is that of json-extract.
#
# Gitea gives at most 50 items a page, and these listings have no Link header.
primitive:
  name: gitea-list
  parameters:
    path: { type: string, required: true }
    select: { type: string, required: true }
  steps:
    - rest-call:
        url: "${auth.gitea.endpoint}${param.path}"
        query: { limit: 50 }
        paginate: { by: page, param: page, start: 1, total-header: X-Total-Count }
        result: all
    - json-extract: { input: "${result.all.body}", path: "${param.select}", result: selected }
  result: selected

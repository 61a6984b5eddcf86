# Vault tells aliases apart by their auth method and their name, in any case.
primitive:
  name: find-alias
  parameters:
    url: { type: string, required: true }
  steps:
    - list-details: { url: "${param.url}", result: all }
    - json-extract:
        input: ${result.all | selectattr('value.name', 'match', '(?i)' ~ (spec.name | regex_escape) ~ '$') | list}
        path: $[?@.value.mount_accessor == ${spec.mount_accessor}]
        result: found
  result: ${result.found.value}

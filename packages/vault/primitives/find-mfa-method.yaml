primitive:
  name: find-mfa-method
  parameters:
    url: { type: string, required: true }
  steps:
    - list-details: { url: "${param.url}", result: all }
    - json-extract: { input: "${result.all}", path: "$[?@.value.name == ${spec.name}].value", result: found }
  result: ${result.found.value}

# Gives the paths of the mounts of one type, less their last `/`.
primitive:
  name: list-mounts
  parameters:
    url: { type: string, required: true }
    type: { type: string, required: true }
  steps:
    - rest-call: { url: "${param.url}", must-succeed: true, result: all }
  result: ${result.all.body.data | dict2items | selectattr('value.type', 'eq', param.type) | map(attribute='key') | map('trim', '/') | list}

# Gives {key, value} for each object of a listing that has `key_info`. An empty listing is a 404.
primitive:
  name: list-details
  parameters:
    url: { type: string, required: true }
  steps:
    - rest-call: { url: "${param.url}", query: { list: true }, result: all }
    - assert: { condition: "${result.all.status} == 404 or ${result.all.body.data} != null", message: Vault gave no listing }
  result: ${result.all.body.data.key_info | default({}, true) | dict2items}

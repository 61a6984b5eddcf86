primitive:
  name: list-keys
  parameters:
    url: { type: string, required: true }
  steps:
    - rest-call: { url: "${param.url}", query: { list: true }, paginate: { items: "$.data.keys" }, result: all }
  result: ${result.all.body}

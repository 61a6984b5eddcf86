primitive:
  name: read-data
  parameters:
    url: { type: string, required: true }
  steps:
    - find: { get: { url: "${param.url}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
  result: it

# Generated, so change the hints. A file that is edited is left alone. 34ac95ad3ae0
plugin:
  type: gitea-user-variable
  version: "0.1.0"
  description: "An Actions variable of the token's user in Gitea."
  auth:
    api: { credentialRef: gitea }

spec:
  fields:
    description: { type: string, clearWith: "", examples: [first, second] }
    name:
      type: string
      required: true
      immutable: true
      examples: [FIRST, SECOND]
      pattern: "^[A-Z_][A-Z0-9_]*$"
    value: { type: string, required: true, examples: [first, second] }

actual-state:
  steps:
    - find:
        list:
          url: /user/actions/variables
          query: { limit: 100 }
          paginate: { by: page, param: page, start: 1 }
        get: { url: "/user/actions/variables/${spec.name}" }
        match: { name: "${spec.name}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.name}"
        fields: { description: "${result.it.description}", value: "${result.it.data}" }
        outputs: { name: "${result.it.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/user/actions/variables/${spec.name}"
          body: { description: "${spec.description}", value: "${spec.value}" }
      - rest-call:
          when: "${spec.name} != null"
          method: PUT
          url: "/user/actions/variables/${spec.name}"
          body: { description: "${spec.description}", name: "${spec.name}", value: "${spec.value}" }
  update:
    send: all
    steps:
      - rest-call:
          method: PUT
          url: "/user/actions/variables/${spec.name}"
          body: { description: "${spec.description}", name: "${spec.name}", value: "${spec.value}" }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/user/actions/variables/${spec.name}" }

list:
  steps:
    - rest-call:
        url: /user/actions/variables
        query: { limit: 100 }
        paginate: { by: page, param: page, start: 1 }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item.name}" } }

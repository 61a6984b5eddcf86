# Generated, so change the hints. A file that is edited is left alone. 75d5e0921c96
plugin:
  type: netbox-tag
  version: "0.1.0"
  description: "A label for objects of any type."
  auth:
    api: { credentialRef: netbox }

spec:
  fields:
    color:
      type: string
      clearWith: "9e9e9e"
      examples: ["00aa1f", "00aa2f"]
      maxLength: 6
      minLength: 1
      pattern: "^[0-9a-f]{6}$"
    description: { type: string, normal: trimmed, clearWith: "", examples: [first, second], maxLength: 200 }
    name:
      type: string
      required: true
      examples: [first, second]
      maxLength: 100
      minLength: 1
      pattern: "^\\S(.*\\S)?$"
    slug:
      type: string
      required: true
      examples: [first, second]
      maxLength: 100
      minLength: 1
      pattern: "^[-\\w]+$"

actual-state:
  steps:
    - find:
        filter: { slug: "${spec.slug}" }
        list:
          url: /extras/tags/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/extras/tags/${self.id}/" }
        id: id
        match: { slug: "${spec.slug}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          color: "${result.it.color}"
          description: "${result.it.description}"
          name: "${result.it.name}"
          slug: "${result.it.slug}"
        outputs: { id: "${result.it.id}", slug: "${result.it.slug}" }
        loss: "${\"it will be taken off all that has it\" if result.it.tagged_items | default(0)}"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /extras/tags/
          body:
            color: "${spec.color}"
            description: "${spec.description}"
            name: "${spec.name}"
            slug: "${spec.slug}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: PATCH
          url: "/extras/tags/${self.id}/"
          body:
            color: "${spec.color}"
            description: "${spec.description}"
            name: "${spec.name}"
            slug: "${spec.slug}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/extras/tags/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /extras/tags/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand: { for-each: "${result.all.body}", id: "${item.id}", spec: { slug: "${item.slug}" } }

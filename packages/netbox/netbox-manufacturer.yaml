# Generated, so change the hints. A file that is edited is left alone. 4163acc60197
plugin:
  type: netbox-manufacturer
  version: "0.1.0"
  description: "A maker of hardware."
  auth:
    api: { credentialRef: netbox }
  needs:
    - kind: NetboxTag
      metadata: { name: needed }
      spec: { name: needed, slug: needed }

spec:
  fields:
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
      pattern: "^[-a-zA-Z0-9_]+$"
    tags:
      type: list
      item-type: integer
      set: true
      refersTo: NetboxTag.id
      clearWith: []
      examples: [["${ref.NetboxTag/needed.id}"]]

actual-state:
  steps:
    - find:
        filter: { slug: "${spec.slug}" }
        list:
          url: /dcim/manufacturers/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/dcim/manufacturers/${self.id}/" }
        id: id
        match: { slug: "${spec.slug}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          description: "${result.it.description}"
          name: "${result.it.name}"
          slug: "${result.it.slug}"
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
        outputs: { id: "${result.it.id}", slug: "${result.it.slug}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /dcim/manufacturers/
          body:
            description: "${spec.description}"
            name: "${spec.name}"
            slug: "${spec.slug}"
            tags: "${spec.tags}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: PATCH
          url: "/dcim/manufacturers/${self.id}/"
          body:
            description: "${spec.description}"
            name: "${spec.name}"
            slug: "${spec.slug}"
            tags: "${spec.tags}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/dcim/manufacturers/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /dcim/manufacturers/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand: { for-each: "${result.all.body}", id: "${item.id}", spec: { slug: "${item.slug}" } }

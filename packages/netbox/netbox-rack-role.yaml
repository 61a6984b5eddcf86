# Generated, so change the hints. A file that is edited is left alone. 882d9df2ec97
plugin:
  type: netbox-rack-role
  version: "0.1.0"
  description: "What a rack is used for."
  auth:
    api: { credentialRef: netbox }
  needs:
    - kind: NetboxTag
      metadata: { name: needed }
      spec: { name: needed, slug: needed }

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
          url: /dcim/rack-roles/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/dcim/rack-roles/${self.id}/" }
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
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
        outputs: { id: "${result.it.id}", slug: "${result.it.slug}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /dcim/rack-roles/
          body:
            color: "${spec.color}"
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
          url: "/dcim/rack-roles/${self.id}/"
          body:
            color: "${spec.color}"
            description: "${spec.description}"
            name: "${spec.name}"
            slug: "${spec.slug}"
            tags: "${spec.tags}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/dcim/rack-roles/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /dcim/rack-roles/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand: { for-each: "${result.all.body}", id: "${item.id}", spec: { slug: "${item.slug}" } }

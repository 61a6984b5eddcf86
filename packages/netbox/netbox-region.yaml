# Generated, so change the hints. A file that is edited is left alone. 34583208a6af
plugin:
  type: netbox-region
  version: "0.1.0"
  description: "A geographic area that holds sites."
  auth:
    api: { credentialRef: netbox }
  needs:
    - kind: NetboxRegion
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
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
    parent:
      type: integer
      normal: number
      refersTo: NetboxRegion.id
      clearWith: null
      examples: ["${ref.NetboxRegion/needed.id}"]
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
          url: /dcim/regions/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/dcim/regions/${self.id}/" }
        id: id
        match: { parent.id: "${spec.parent}", slug: "${spec.slug}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          description: "${result.it.description}"
          name: "${result.it.name}"
          parent: "${result.it.parent.id}"
          slug: "${result.it.slug}"
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
        outputs: { id: "${result.it.id}", parent: "${result.it.parent.id}", slug: "${result.it.slug}" }
        loss: "any regions below it, and the prefixes, VLAN groups, clusters and wireless LANs scoped to them or to it, will be deleted"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /dcim/regions/
          body:
            description: "${spec.description}"
            name: "${spec.name}"
            parent: "${spec.parent}"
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
          url: "/dcim/regions/${self.id}/"
          body:
            description: "${spec.description}"
            name: "${spec.name}"
            parent: "${spec.parent}"
            slug: "${spec.slug}"
            tags: "${spec.tags}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/dcim/regions/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /dcim/regions/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand:
        for-each: "${result.all.body}"
        id: "${item.id}"
        spec: { parent: "${item.parent.id}", slug: "${item.slug}" }

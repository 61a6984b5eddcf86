# Generated, so change the hints. A file that is edited is left alone. fc758a448ac9
plugin:
  type: netbox-platform
  version: "0.1.0"
  description: "The software that a device or virtual machine runs."
  auth:
    api: { credentialRef: netbox }
  needs:
    - kind: NetboxManufacturer
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxPlatform
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxTag
      metadata: { name: needed }
      spec: { name: needed, slug: needed }

spec:
  fields:
    description: { type: string, normal: trimmed, clearWith: "", examples: [first, second], maxLength: 200 }
    manufacturer:
      type: integer
      normal: number
      refersTo: NetboxManufacturer.id
      clearWith: null
      examples: ["${ref.NetboxManufacturer/needed.id}"]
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
      refersTo: NetboxPlatform.id
      clearWith: null
      examples: ["${ref.NetboxPlatform/needed.id}"]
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
          url: /dcim/platforms/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/dcim/platforms/${self.id}/" }
        id: id
        match: { manufacturer.id: "${spec.manufacturer}", slug: "${spec.slug}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          description: "${result.it.description}"
          manufacturer: "${result.it.manufacturer.id}"
          name: "${result.it.name}"
          parent: "${result.it.parent.id}"
          slug: "${result.it.slug}"
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
        outputs:
          id: "${result.it.id}"
          manufacturer: "${result.it.manufacturer.id}"
          slug: "${result.it.slug}"
        loss: "any platforms below it will be deleted, and what runs it will have no platform"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /dcim/platforms/
          body:
            description: "${spec.description}"
            manufacturer: "${spec.manufacturer}"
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
          url: "/dcim/platforms/${self.id}/"
          body:
            description: "${spec.description}"
            manufacturer: "${spec.manufacturer}"
            name: "${spec.name}"
            parent: "${spec.parent}"
            slug: "${spec.slug}"
            tags: "${spec.tags}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/dcim/platforms/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /dcim/platforms/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand:
        for-each: "${result.all.body}"
        id: "${item.id}"
        spec: { manufacturer: "${item.manufacturer.id}", slug: "${item.slug}" }

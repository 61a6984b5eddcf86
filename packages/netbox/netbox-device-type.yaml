# Generated, so change the hints. A file that is edited is left alone. 1544c6af729d
plugin:
  type: netbox-device-type
  version: "0.1.0"
  description: "A model of hardware."
  auth:
    api: { credentialRef: netbox }
  needs:
    - kind: NetboxManufacturer
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxTag
      metadata: { name: needed }
      spec: { name: needed, slug: needed }

spec:
  fields:
    description: { type: string, normal: trimmed, clearWith: "", examples: [first, second], maxLength: 200 }
    is_full_depth: { type: boolean, clearWith: true, examples: [false, true] }
    manufacturer:
      type: integer
      required: true
      normal: number
      refersTo: NetboxManufacturer.id
      examples: ["${ref.NetboxManufacturer/needed.id}"]
    model:
      type: string
      required: true
      normal: trimmed
      examples: [first, second]
      maxLength: 100
      minLength: 1
    part_number: { type: string, normal: trimmed, clearWith: "", examples: [first, second], maxLength: 50 }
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
    u_height: { type: number, normal: number, clearWith: 1.0, examples: [2, 0.5], max: 1000, min: 0.0 }

actual-state:
  steps:
    - find:
        filter: { slug: "${spec.slug}" }
        list:
          url: /dcim/device-types/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/dcim/device-types/${self.id}/" }
        id: id
        match: { manufacturer.id: "${spec.manufacturer}", slug: "${spec.slug}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          description: "${result.it.description}"
          is_full_depth: "${result.it.is_full_depth}"
          manufacturer: "${result.it.manufacturer.id}"
          model: "${result.it.model}"
          part_number: "${result.it.part_number}"
          slug: "${result.it.slug}"
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
          u_height: "${result.it.u_height}"
        outputs:
          id: "${result.it.id}"
          manufacturer: "${result.it.manufacturer.id}"
          slug: "${result.it.slug}"
        loss: "any templates for its interfaces, ports and bays will be deleted"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /dcim/device-types/
          body:
            description: "${spec.description}"
            is_full_depth: "${spec.is_full_depth}"
            manufacturer: "${spec.manufacturer}"
            model: "${spec.model}"
            part_number: "${spec.part_number}"
            slug: "${spec.slug}"
            tags: "${spec.tags}"
            u_height: "${spec.u_height}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: PATCH
          url: "/dcim/device-types/${self.id}/"
          body:
            description: "${spec.description}"
            is_full_depth: "${spec.is_full_depth}"
            manufacturer: "${spec.manufacturer}"
            model: "${spec.model}"
            part_number: "${spec.part_number}"
            slug: "${spec.slug}"
            tags: "${spec.tags}"
            u_height: "${spec.u_height}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/dcim/device-types/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /dcim/device-types/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand:
        for-each: "${result.all.body}"
        id: "${item.id}"
        spec: { manufacturer: "${item.manufacturer.id}", slug: "${item.slug}" }

# Generated, so change the hints. A file that is edited is left alone. 6e09bc32dc61
plugin:
  type: netbox-device-role
  version: "0.1.0"
  description: "What a device or virtual machine is used for."
  auth:
    api: { credentialRef: netbox }
  needs:
    - kind: NetboxDeviceRole
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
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
    parent:
      type: integer
      normal: number
      refersTo: NetboxDeviceRole.id
      clearWith: null
      examples: ["${ref.NetboxDeviceRole/needed.id}"]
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
    vm_role: { type: boolean, clearWith: true, examples: [false, true] }

actual-state:
  steps:
    - find:
        filter: { slug: "${spec.slug}" }
        list:
          url: /dcim/device-roles/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/dcim/device-roles/${self.id}/" }
        id: id
        match: { parent.id: "${spec.parent}", slug: "${spec.slug}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          color: "${result.it.color}"
          description: "${result.it.description}"
          name: "${result.it.name}"
          parent: "${result.it.parent.id}"
          slug: "${result.it.slug}"
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
          vm_role: "${result.it.vm_role}"
        outputs: { id: "${result.it.id}", parent: "${result.it.parent.id}", slug: "${result.it.slug}" }
        loss: "any roles below it will be deleted"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /dcim/device-roles/
          body:
            color: "${spec.color}"
            description: "${spec.description}"
            name: "${spec.name}"
            parent: "${spec.parent}"
            slug: "${spec.slug}"
            tags: "${spec.tags}"
            vm_role: "${spec.vm_role}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: PATCH
          url: "/dcim/device-roles/${self.id}/"
          body:
            color: "${spec.color}"
            description: "${spec.description}"
            name: "${spec.name}"
            parent: "${spec.parent}"
            slug: "${spec.slug}"
            tags: "${spec.tags}"
            vm_role: "${spec.vm_role}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/dcim/device-roles/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /dcim/device-roles/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand:
        for-each: "${result.all.body}"
        id: "${item.id}"
        spec: { parent: "${item.parent.id}", slug: "${item.slug}" }

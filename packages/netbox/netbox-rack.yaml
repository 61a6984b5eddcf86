# Generated, so change the hints. A file that is edited is left alone. 02b11f6270f3
plugin:
  type: netbox-rack
  version: "0.1.0"
  description: "An equipment rack."
  auth:
    api: { credentialRef: netbox }
  needs:
    - kind: NetboxCustomField
      metadata: { name: needed }
      spec:
        type: text
        name: needed
        object_types: [tenancy.tenant, dcim.site, dcim.rack, dcim.device, dcim.interface, ipam.vlan, ipam.prefix, ipam.ipaddress, virtualization.virtualmachine]
    - kind: NetboxLocation
      metadata: { name: needed }
      spec: { name: needed, site: "${ref.NetboxSite/needed.id}", slug: needed }
    - kind: NetboxRackRole
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxSite
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxTag
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxTenant
      metadata: { name: needed }
      spec: { name: needed, slug: needed }

spec:
  fields:
    custom_fields:
      type: map
      value-type: any
      clearWith: {}
      description: "The values of custom fields, by name."
      examples:
        - needed: "${ref.NetboxCustomField/needed.name}"
        - needed: "also ${ref.NetboxCustomField/needed.name}"
    description: { type: string, normal: trimmed, clearWith: "", examples: [first, second], maxLength: 200 }
    location:
      type: integer
      normal: number
      refersTo: NetboxLocation.id
      clearWith: null
      examples: ["${ref.NetboxLocation/needed.id}"]
    name:
      type: string
      required: true
      examples: [first, second]
      maxLength: 100
      minLength: 1
      pattern: "^\\S(.*\\S)?$"
    role:
      type: integer
      refersTo: NetboxRackRole.id
      clearWith: null
      examples: ["${ref.NetboxRackRole/needed.id}"]
    site:
      type: integer
      required: true
      normal: number
      refersTo: NetboxSite.id
      examples: ["${ref.NetboxSite/needed.id}"]
    status: { type: string, clearWith: active, examples: [planned, active] }
    tags:
      type: list
      item-type: integer
      set: true
      refersTo: NetboxTag.id
      clearWith: []
      examples: [["${ref.NetboxTag/needed.id}"]]
    tenant:
      type: integer
      normal: number
      refersTo: NetboxTenant.id
      clearWith: null
      examples: ["${ref.NetboxTenant/needed.id}"]
    u_height: { type: integer, clearWith: 42, examples: [24, 48], max: 100, min: 1 }

actual-state:
  steps:
    - find:
        filter: { name: "${spec.name}" }
        list:
          url: /dcim/racks/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/dcim/racks/${self.id}/" }
        id: id
        match: { site.id: "${spec.site}", location.id: "${spec.location}", name: "${spec.name}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          custom_fields: "${result.it.custom_fields | dict2items | rejectattr('value', 'none') | rejectattr('value.display', 'defined') | list | difference(result.it.custom_fields | dict2items | selectattr('value') | selectattr('value.0', 'defined') | selectattr('value.0.display', 'defined') | list) | items2dict | to_json | regex_replace('\\\\x7b\"label\": ?\"(?:[^\"\\\\\\\\]|\\\\\\\\.)*\", ?\"value\": ?(\"(?:[^\"\\\\\\\\]|\\\\\\\\.)*\")\\\\x7d', '\\\\1') | from_json}"
          description: "${result.it.description}"
          location: "${result.it.location.id}"
          name: "${result.it.name}"
          role: "${result.it.role.id}"
          site: "${result.it.site.id}"
          status: "${result.it.status.value}"
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
          tenant: "${result.it.tenant.id}"
          u_height: "${result.it.u_height}"
        outputs:
          id: "${result.it.id}"
          location: "${result.it.location.id}"
          name: "${result.it.name}"
          site: "${result.it.site.id}"
        loss: "any reservations of it, and VLAN groups scoped to it, will be deleted"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /dcim/racks/
          body:
            custom_fields: "${diff.custom_fields.removed | map('combine', dict(value=none)) | list | items2dict | combine(diff.custom_fields.added | items2dict)}"
            description: "${spec.description}"
            location: "${spec.location}"
            name: "${spec.name}"
            role: "${spec.role}"
            site: "${spec.site}"
            status: "${spec.status}"
            tags: "${spec.tags}"
            tenant: "${spec.tenant}"
            u_height: "${spec.u_height}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: PATCH
          url: "/dcim/racks/${self.id}/"
          body:
            custom_fields: "${diff.custom_fields.removed | map('combine', dict(value=none)) | list | items2dict | combine(diff.custom_fields.added | items2dict)}"
            description: "${spec.description}"
            location: "${spec.location}"
            name: "${spec.name}"
            role: "${spec.role}"
            site: "${spec.site}"
            status: "${spec.status}"
            tags: "${spec.tags}"
            tenant: "${spec.tenant}"
            u_height: "${spec.u_height}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/dcim/racks/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /dcim/racks/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand:
        for-each: "${result.all.body}"
        id: "${item.id}"
        spec: { location: "${item.location.id}", name: "${item.name}", site: "${item.site.id}" }

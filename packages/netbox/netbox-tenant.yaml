# Generated, so change the hints. A file that is edited is left alone. 385533502f71
plugin:
  type: netbox-tenant
  version: "0.1.0"
  description: "A customer or department that objects are assigned to."
  auth:
    api: { credentialRef: netbox }
  needs:
    - kind: NetboxCustomField
      metadata: { name: needed }
      spec:
        type: text
        name: needed
        object_types: [tenancy.tenant, dcim.site, dcim.rack, dcim.device, dcim.interface, ipam.vlan, ipam.prefix, ipam.ipaddress, virtualization.virtualmachine]
    - kind: NetboxTag
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxTenantGroup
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
    group:
      type: integer
      normal: number
      refersTo: NetboxTenantGroup.id
      clearWith: null
      examples: ["${ref.NetboxTenantGroup/needed.id}"]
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
          url: /tenancy/tenants/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/tenancy/tenants/${self.id}/" }
        id: id
        match: { group.id: "${spec.group}", slug: "${spec.slug}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          custom_fields: "${result.it.custom_fields | dict2items | rejectattr('value', 'none') | rejectattr('value.display', 'defined') | list | difference(result.it.custom_fields | dict2items | selectattr('value') | selectattr('value.0', 'defined') | selectattr('value.0.display', 'defined') | list) | items2dict | to_json | regex_replace('\\\\x7b\"label\": ?\"(?:[^\"\\\\\\\\]|\\\\\\\\.)*\", ?\"value\": ?(\"(?:[^\"\\\\\\\\]|\\\\\\\\.)*\")\\\\x7d', '\\\\1') | from_json}"
          description: "${result.it.description}"
          group: "${result.it.group.id}"
          name: "${result.it.name}"
          slug: "${result.it.slug}"
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
        outputs: { group: "${result.it.group.id}", id: "${result.it.id}", slug: "${result.it.slug}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /tenancy/tenants/
          body:
            custom_fields: "${diff.custom_fields.removed | map('combine', dict(value=none)) | list | items2dict | combine(diff.custom_fields.added | items2dict)}"
            description: "${spec.description}"
            group: "${spec.group}"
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
          url: "/tenancy/tenants/${self.id}/"
          body:
            custom_fields: "${diff.custom_fields.removed | map('combine', dict(value=none)) | list | items2dict | combine(diff.custom_fields.added | items2dict)}"
            description: "${spec.description}"
            group: "${spec.group}"
            name: "${spec.name}"
            slug: "${spec.slug}"
            tags: "${spec.tags}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/tenancy/tenants/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /tenancy/tenants/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand:
        for-each: "${result.all.body}"
        id: "${item.id}"
        spec: { group: "${item.group.id}", slug: "${item.slug}" }

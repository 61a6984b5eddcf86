# Generated, so change the hints. A file that is edited is left alone. bf07dc2730e5
plugin:
  type: netbox-vlan
  version: "0.1.0"
  description: "A VLAN."
  auth:
    api: { credentialRef: netbox }
  needs:
    - kind: NetboxCustomField
      metadata: { name: needed }
      spec:
        type: text
        name: needed
        object_types: [tenancy.tenant, dcim.site, dcim.rack, dcim.device, dcim.interface, ipam.vlan, ipam.prefix, ipam.ipaddress, virtualization.virtualmachine]
    - kind: NetboxIpamRole
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxSite
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxSite
      metadata: { name: other }
      spec: { name: other, slug: other }
    - kind: NetboxTag
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxTenant
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxVlanGroup
      metadata: { name: needed }
      spec: { name: needed, scope_id: null, scope_type: null, slug: needed }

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
      refersTo: NetboxVlanGroup.id
      clearWith: null
      examples: ["${ref.NetboxVlanGroup/needed.id}"]
    name:
      type: string
      required: true
      examples: [first, second]
      maxLength: 64
      minLength: 1
      pattern: "^\\S(.*\\S)?$"
    role:
      type: integer
      refersTo: NetboxIpamRole.id
      clearWith: null
      examples: ["${ref.NetboxIpamRole/needed.id}"]
    site:
      type: integer
      normal: number
      refersTo: NetboxSite.id
      clearWith: null
      examples: ["${ref.NetboxSite/needed.id}"]
    status: { type: string, clearWith: active, examples: [reserved, active] }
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
    vid: { type: integer, required: true, examples: [1, 2], max: 4094, min: 1 }

actual-state:
  steps:
    - find:
        filter: { vid: "${spec.vid}" }
        list:
          url: /ipam/vlans/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/ipam/vlans/${self.id}/" }
        id: id
        match: { site.id: "${spec.site}", group.id: "${spec.group}", vid: "${spec.vid}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          custom_fields: "${result.it.custom_fields | dict2items | rejectattr('value', 'none') | rejectattr('value.display', 'defined') | list | difference(result.it.custom_fields | dict2items | selectattr('value') | selectattr('value.0', 'defined') | selectattr('value.0.display', 'defined') | list) | items2dict | to_json | regex_replace('\\\\x7b\"label\": ?\"(?:[^\"\\\\\\\\]|\\\\\\\\.)*\", ?\"value\": ?(\"(?:[^\"\\\\\\\\]|\\\\\\\\.)*\")\\\\x7d', '\\\\1') | from_json}"
          description: "${result.it.description}"
          group: "${result.it.group.id}"
          name: "${result.it.name}"
          role: "${result.it.role.id}"
          site: "${result.it.site.id}"
          status: "${result.it.status.value}"
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
          tenant: "${result.it.tenant.id}"
          vid: "${result.it.vid}"
        outputs:
          group: "${result.it.group.id}"
          id: "${result.it.id}"
          site: "${result.it.site.id}"
          vid: "${result.it.vid}"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /ipam/vlans/
          body:
            custom_fields: "${diff.custom_fields.removed | map('combine', dict(value=none)) | list | items2dict | combine(diff.custom_fields.added | items2dict)}"
            description: "${spec.description}"
            group: "${spec.group}"
            name: "${spec.name}"
            role: "${spec.role}"
            site: "${spec.site}"
            status: "${spec.status}"
            tags: "${spec.tags}"
            tenant: "${spec.tenant}"
            vid: "${spec.vid}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: PATCH
          url: "/ipam/vlans/${self.id}/"
          body:
            custom_fields: "${diff.custom_fields.removed | map('combine', dict(value=none)) | list | items2dict | combine(diff.custom_fields.added | items2dict)}"
            description: "${spec.description}"
            group: "${spec.group}"
            name: "${spec.name}"
            role: "${spec.role}"
            site: "${spec.site}"
            status: "${spec.status}"
            tags: "${spec.tags}"
            tenant: "${spec.tenant}"
            vid: "${spec.vid}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/ipam/vlans/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /ipam/vlans/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand:
        for-each: "${result.all.body}"
        id: "${item.id}"
        spec: { group: "${item.group.id}", site: "${item.site.id}", vid: "${item.vid}" }

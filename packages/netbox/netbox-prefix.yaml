# Generated, so change the hints. A file that is edited is left alone. edcf356a3ef2
plugin:
  type: netbox-prefix
  version: "0.1.0"
  description: "An IPv4 or IPv6 network."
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
    - kind: NetboxVlan
      metadata: { name: needed }
      spec: { name: needed, vid: 3 }
    - kind: NetboxVrf
      metadata: { name: needed }
      spec: { name: needed, rd: "64496:3" }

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
    is_pool: { type: boolean, clearWith: false, examples: [true, false] }
    prefix:
      type: string
      required: true
      examples: ["198.18.1.0/24", "2001:db8:1::/64"]
      minLength: 1
      pattern: "^[0-9a-f.:]+/[0-9]+$"
    role:
      type: integer
      refersTo: NetboxIpamRole.id
      clearWith: null
      examples: ["${ref.NetboxIpamRole/needed.id}"]
    scope_id:
      type: integer
      normal: number
      clearWith: null
      examples: ["${ref.NetboxSite/needed.id}", "${ref.NetboxSite/other.id}"]
    scope_type:
      type: string
      clearWith: null
      description: "What it belongs to, such as `dcim.site` or `dcim.region`. It goes with `scope_id`."
      examples: [dcim.site, dcim.site]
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
    vlan:
      type: integer
      refersTo: NetboxVlan.id
      clearWith: null
      examples: ["${ref.NetboxVlan/needed.id}"]
    vrf:
      type: integer
      normal: number
      refersTo: NetboxVrf.id
      clearWith: null
      examples: ["${ref.NetboxVrf/needed.id}"]

actual-state:
  steps:
    - find:
        filter: { prefix: "${spec.prefix}" }
        list:
          url: /ipam/prefixes/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/ipam/prefixes/${self.id}/" }
        id: id
        match: { vrf.id: "${spec.vrf}", prefix: "${spec.prefix}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          custom_fields: "${result.it.custom_fields | dict2items | rejectattr('value', 'none') | rejectattr('value.display', 'defined') | list | difference(result.it.custom_fields | dict2items | selectattr('value') | selectattr('value.0', 'defined') | selectattr('value.0.display', 'defined') | list) | items2dict | to_json | regex_replace('\\\\x7b\"label\": ?\"(?:[^\"\\\\\\\\]|\\\\\\\\.)*\", ?\"value\": ?(\"(?:[^\"\\\\\\\\]|\\\\\\\\.)*\")\\\\x7d', '\\\\1') | from_json}"
          description: "${result.it.description}"
          is_pool: "${result.it.is_pool}"
          prefix: "${result.it.prefix}"
          role: "${result.it.role.id}"
          scope_id: "${result.it.scope_id}"
          scope_type: "${result.it.scope_type}"
          status: "${result.it.status.value}"
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
          tenant: "${result.it.tenant.id}"
          vlan: "${result.it.vlan.id}"
          vrf: "${result.it.vrf.id}"
        outputs: { id: "${result.it.id}", prefix: "${result.it.prefix}", vrf: "${result.it.vrf.id}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /ipam/prefixes/
          body:
            custom_fields: "${diff.custom_fields.removed | map('combine', dict(value=none)) | list | items2dict | combine(diff.custom_fields.added | items2dict)}"
            description: "${spec.description}"
            is_pool: "${spec.is_pool}"
            prefix: "${spec.prefix}"
            role: "${spec.role}"
            scope_id: "${spec.scope_id}"
            scope_type: "${spec.scope_type}"
            status: "${spec.status}"
            tags: "${spec.tags}"
            tenant: "${spec.tenant}"
            vlan: "${spec.vlan}"
            vrf: "${spec.vrf}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: PATCH
          url: "/ipam/prefixes/${self.id}/"
          body:
            custom_fields: "${diff.custom_fields.removed | map('combine', dict(value=none)) | list | items2dict | combine(diff.custom_fields.added | items2dict)}"
            description: "${spec.description}"
            is_pool: "${spec.is_pool}"
            prefix: "${spec.prefix}"
            role: "${spec.role}"
            scope_id: "${spec.scope_id}"
            scope_type: "${spec.scope_type}"
            status: "${spec.status}"
            tags: "${spec.tags}"
            tenant: "${spec.tenant}"
            vlan: "${spec.vlan}"
            vrf: "${spec.vrf}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/ipam/prefixes/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /ipam/prefixes/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand:
        for-each: "${result.all.body}"
        id: "${item.id}"
        spec: { prefix: "${item.prefix}", vrf: "${item.vrf.id}" }

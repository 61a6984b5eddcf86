# Generated, so change the hints. A file that is edited is left alone. c469051cea6c
plugin:
  type: netbox-site
  version: "0.1.0"
  description: "A building or campus."
  auth:
    api: { credentialRef: netbox }
  needs:
    - kind: NetboxCustomField
      metadata: { name: needed }
      spec:
        type: text
        name: needed
        object_types: [tenancy.tenant, dcim.site, dcim.rack, dcim.device, dcim.interface, ipam.vlan, ipam.prefix, ipam.ipaddress, virtualization.virtualmachine]
    - kind: NetboxRegion
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxSiteGroup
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
    facility: { type: string, normal: trimmed, clearWith: "", examples: [first, second], maxLength: 50 }
    group:
      type: integer
      normal: number
      refersTo: NetboxSiteGroup.id
      clearWith: null
      examples: ["${ref.NetboxSiteGroup/needed.id}"]
    name:
      type: string
      required: true
      examples: [first, second]
      maxLength: 100
      minLength: 1
      pattern: "^\\S(.*\\S)?$"
    physical_address:
      type: string
      normal: trimmed
      clearWith: ""
      examples: [first, second]
      maxLength: 200
    region:
      type: integer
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
    time_zone: { type: string, clearWith: null, examples: [Europe/Lisbon, UTC], minLength: 1 }

actual-state:
  steps:
    - find:
        filter: { slug: "${spec.slug}" }
        list:
          url: /dcim/sites/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/dcim/sites/${self.id}/" }
        id: id
        match: { slug: "${spec.slug}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          custom_fields: "${result.it.custom_fields | dict2items | rejectattr('value', 'none') | rejectattr('value.display', 'defined') | list | difference(result.it.custom_fields | dict2items | selectattr('value') | selectattr('value.0', 'defined') | selectattr('value.0.display', 'defined') | list) | items2dict | to_json | regex_replace('\\\\x7b\"label\": ?\"(?:[^\"\\\\\\\\]|\\\\\\\\.)*\", ?\"value\": ?(\"(?:[^\"\\\\\\\\]|\\\\\\\\.)*\")\\\\x7d', '\\\\1') | from_json}"
          description: "${result.it.description}"
          facility: "${result.it.facility}"
          group: "${result.it.group.id}"
          name: "${result.it.name}"
          physical_address: "${result.it.physical_address}"
          region: "${result.it.region.id}"
          slug: "${result.it.slug}"
          status: "${result.it.status.value}"
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
          tenant: "${result.it.tenant.id}"
          time_zone: "${result.it.time_zone}"
        outputs: { id: "${result.it.id}", slug: "${result.it.slug}" }
        loss: "any locations in it, and the prefixes, VLAN groups, clusters, wireless LANs and circuit terminations there, will be deleted"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /dcim/sites/
          body:
            custom_fields: "${diff.custom_fields.removed | map('combine', dict(value=none)) | list | items2dict | combine(diff.custom_fields.added | items2dict)}"
            description: "${spec.description}"
            facility: "${spec.facility}"
            group: "${spec.group}"
            name: "${spec.name}"
            physical_address: "${spec.physical_address}"
            region: "${spec.region}"
            slug: "${spec.slug}"
            status: "${spec.status}"
            tags: "${spec.tags}"
            tenant: "${spec.tenant}"
            time_zone: "${spec.time_zone}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: PATCH
          url: "/dcim/sites/${self.id}/"
          body:
            custom_fields: "${diff.custom_fields.removed | map('combine', dict(value=none)) | list | items2dict | combine(diff.custom_fields.added | items2dict)}"
            description: "${spec.description}"
            facility: "${spec.facility}"
            group: "${spec.group}"
            name: "${spec.name}"
            physical_address: "${spec.physical_address}"
            region: "${spec.region}"
            slug: "${spec.slug}"
            status: "${spec.status}"
            tags: "${spec.tags}"
            tenant: "${spec.tenant}"
            time_zone: "${spec.time_zone}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/dcim/sites/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /dcim/sites/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand: { for-each: "${result.all.body}", id: "${item.id}", spec: { slug: "${item.slug}" } }

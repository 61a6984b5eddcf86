# Generated, so change the hints. A file that is edited is left alone. 5b2c9ad4fe14
plugin:
  type: netbox-device
  version: "0.1.0"
  description: "A piece of hardware in a site."
  auth:
    api: { credentialRef: netbox }
  needs:
    - kind: NetboxCustomField
      metadata: { name: needed }
      spec:
        type: text
        name: needed
        object_types: [tenancy.tenant, dcim.site, dcim.rack, dcim.device, dcim.interface, ipam.vlan, ipam.prefix, ipam.ipaddress, virtualization.virtualmachine]
    - kind: NetboxDeviceRole
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxDeviceType
      metadata: { name: needed }
      spec: { manufacturer: "${ref.NetboxManufacturer/needed.id}", model: needed, slug: needed }
    - kind: NetboxManufacturer
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxPlatform
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxRack
      metadata: { name: needed }
      spec: { name: needed, site: "${ref.NetboxSite/needed.id}" }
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
    asset_tag: { type: string, normal: trimmed, clearWith: null, examples: [first, second], maxLength: 50 }
    custom_fields:
      type: map
      value-type: any
      clearWith: {}
      description: "The values of custom fields, by name."
      examples:
        - needed: "${ref.NetboxCustomField/needed.name}"
        - needed: "also ${ref.NetboxCustomField/needed.name}"
    description: { type: string, normal: trimmed, clearWith: "", examples: [first, second], maxLength: 200 }
    device_type:
      type: integer
      required: true
      refersTo: NetboxDeviceType.id
      examples: ["${ref.NetboxDeviceType/needed.id}"]
    face: { type: enum, values: [front, rear], clearWith: null, examples: [front, rear] }
    location: { type: integer, normal: number, refersTo: NetboxLocation.id, clearWith: null }
    name: { type: string, required: true, examples: [first, second], maxLength: 64, pattern: "^\\S(.*\\S)?$" }
    platform:
      type: integer
      refersTo: NetboxPlatform.id
      clearWith: null
      examples: ["${ref.NetboxPlatform/needed.id}"]
    position: { type: number, normal: number, clearWith: null, examples: [1, 2.5], max: 1000, min: 0.5 }
    rack:
      type: integer
      refersTo: NetboxRack.id
      clearWith: null
      examples: ["${ref.NetboxRack/needed.id}"]
    role:
      type: integer
      required: true
      refersTo: NetboxDeviceRole.id
      examples: ["${ref.NetboxDeviceRole/needed.id}"]
    serial: { type: string, normal: trimmed, clearWith: "", examples: [first, second], maxLength: 50 }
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

actual-state:
  steps:
    - find:
        filter: { name: "${spec.name}" }
        list:
          url: /dcim/devices/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/dcim/devices/${self.id}/" }
        id: id
        match: { site.id: "${spec.site}", tenant.id: "${spec.tenant}", name: "${spec.name}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          asset_tag: "${result.it.asset_tag}"
          custom_fields: "${result.it.custom_fields | dict2items | rejectattr('value', 'none') | rejectattr('value.display', 'defined') | list | difference(result.it.custom_fields | dict2items | selectattr('value') | selectattr('value.0', 'defined') | selectattr('value.0.display', 'defined') | list) | items2dict | to_json | regex_replace('\\\\x7b\"label\": ?\"(?:[^\"\\\\\\\\]|\\\\\\\\.)*\", ?\"value\": ?(\"(?:[^\"\\\\\\\\]|\\\\\\\\.)*\")\\\\x7d', '\\\\1') | from_json}"
          description: "${result.it.description}"
          device_type: "${result.it.device_type.id}"
          face: "${result.it.face.value}"
          location: "${result.it.location.id}"
          name: "${result.it.name}"
          platform: "${result.it.platform.id}"
          position: "${result.it.position}"
          rack: "${result.it.rack.id}"
          role: "${result.it.role.id}"
          serial: "${result.it.serial}"
          site: "${result.it.site.id}"
          status: "${result.it.status.value}"
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
          tenant: "${result.it.tenant.id}"
        outputs:
          id: "${result.it.id}"
          name: "${result.it.name}"
          site: "${result.it.site.id}"
          tenant: "${result.it.tenant.id}"
        loss: "any interfaces, ports, modules and services that it has will be deleted, with their IP addresses"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /dcim/devices/
          body:
            asset_tag: "${spec.asset_tag}"
            custom_fields: "${diff.custom_fields.removed | map('combine', dict(value=none)) | list | items2dict | combine(diff.custom_fields.added | items2dict)}"
            description: "${spec.description}"
            device_type: "${spec.device_type}"
            face: "${spec.face}"
            location: "${spec.location}"
            name: "${spec.name}"
            platform: "${spec.platform}"
            position: "${spec.position}"
            rack: "${spec.rack}"
            role: "${spec.role}"
            serial: "${spec.serial}"
            site: "${spec.site}"
            status: "${spec.status}"
            tags: "${spec.tags}"
            tenant: "${spec.tenant}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: PATCH
          url: "/dcim/devices/${self.id}/"
          body:
            asset_tag: "${spec.asset_tag}"
            custom_fields: "${diff.custom_fields.removed | map('combine', dict(value=none)) | list | items2dict | combine(diff.custom_fields.added | items2dict)}"
            description: "${spec.description}"
            device_type: "${spec.device_type}"
            face: "${spec.face}"
            location: "${spec.location}"
            name: "${spec.name}"
            platform: "${spec.platform}"
            position: "${spec.position}"
            rack: "${spec.rack}"
            role: "${spec.role}"
            serial: "${spec.serial}"
            site: "${spec.site}"
            status: "${spec.status}"
            tags: "${spec.tags}"
            tenant: "${spec.tenant}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/dcim/devices/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /dcim/devices/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand:
        for-each: "${result.all.body}"
        when: "${item.name} != null"
        id: "${item.id}"
        spec: { name: "${item.name}", site: "${item.site.id}", tenant: "${item.tenant.id}" }

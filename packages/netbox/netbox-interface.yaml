# Generated, so change the hints. A file that is edited is left alone. 0d4406ff9989
plugin:
  type: netbox-interface
  version: "0.1.0"
  description: "A network interface of a device."
  auth:
    api: { credentialRef: netbox }
  needs:
    - kind: NetboxCustomField
      metadata: { name: needed }
      spec:
        type: text
        name: needed
        object_types: [tenancy.tenant, dcim.site, dcim.rack, dcim.device, dcim.interface, ipam.vlan, ipam.prefix, ipam.ipaddress, virtualization.virtualmachine]
    - kind: NetboxDevice
      metadata: { name: needed }
      spec:
        device_type: "${ref.NetboxDeviceType/needed.id}"
        name: needed
        role: "${ref.NetboxDeviceRole/needed.id}"
        site: "${ref.NetboxSite/needed.id}"
    - kind: NetboxDeviceRole
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxDeviceType
      metadata: { name: needed }
      spec: { manufacturer: "${ref.NetboxManufacturer/needed.id}", model: needed, slug: needed }
    - kind: NetboxInterface
      metadata: { name: bond }
      spec: { type: lag, device: "${ref.NetboxDevice/needed.id}", name: bond }
    - kind: NetboxManufacturer
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxSite
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxTag
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxVlan
      metadata: { name: needed }
      spec: { name: needed, vid: 3 }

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
    device:
      type: integer
      required: true
      immutable: true
      refersTo: NetboxDevice.id
      examples: ["${ref.NetboxDevice/needed.id}"]
    enabled: { type: boolean, clearWith: true, examples: [false, true] }
    lag:
      type: integer
      refersTo: NetboxInterface.id
      clearWith: null
      examples: ["${ref.NetboxInterface/bond.id}"]
    mgmt_only: { type: boolean, clearWith: false, examples: [true, false] }
    mode:
      type: enum
      values: [access, tagged, tagged-all, q-in-q]
      clearWith: null
      examples: [tagged, tagged]
    mtu: { type: integer, clearWith: null, examples: [1500, 9000], max: 65536, min: 1 }
    name:
      type: string
      required: true
      examples: [first, second]
      maxLength: 64
      minLength: 1
      pattern: "^\\S(.*\\S)?$"
    tagged_vlans:
      type: list
      item-type: integer
      set: true
      refersTo: NetboxVlan.id
      clearWith: []
      examples: [["${ref.NetboxVlan/needed.id}"]]
    tags:
      type: list
      item-type: integer
      set: true
      refersTo: NetboxTag.id
      clearWith: []
      examples: [["${ref.NetboxTag/needed.id}"]]
    type: { type: string, required: true, examples: ["1000base-t", "10gbase-t"] }
    untagged_vlan:
      type: integer
      refersTo: NetboxVlan.id
      clearWith: null
      examples: ["${ref.NetboxVlan/needed.id}"]

actual-state:
  steps:
    - find:
        filter: { device_id: "${spec.device}", name: "${spec.name}" }
        list:
          url: /dcim/interfaces/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/dcim/interfaces/${self.id}/" }
        id: id
        match: { device.id: "${spec.device}", name: "${spec.name}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          custom_fields: "${result.it.custom_fields | dict2items | rejectattr('value', 'none') | rejectattr('value.display', 'defined') | list | difference(result.it.custom_fields | dict2items | selectattr('value') | selectattr('value.0', 'defined') | selectattr('value.0.display', 'defined') | list) | items2dict | to_json | regex_replace('\\\\x7b\"label\": ?\"(?:[^\"\\\\\\\\]|\\\\\\\\.)*\", ?\"value\": ?(\"(?:[^\"\\\\\\\\]|\\\\\\\\.)*\")\\\\x7d', '\\\\1') | from_json}"
          description: "${result.it.description}"
          device: "${result.it.device.id}"
          enabled: "${result.it.enabled}"
          lag: "${result.it.lag.id}"
          mgmt_only: "${result.it.mgmt_only}"
          mode: "${result.it.mode.value}"
          mtu: "${result.it.mtu}"
          name: "${result.it.name}"
          tagged_vlans: "${result.it.tagged_vlans | default([], true) | map(attribute='id') | list}"
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
          type: "${result.it.type.value}"
          untagged_vlan: "${result.it.untagged_vlan.id}"
        outputs: { device: "${result.it.device.id}", id: "${result.it.id}", name: "${result.it.name}" }
        loss: "${\"its IP and MAC addresses will be deleted, and its cable will be loose\" if result.it.count_ipaddresses or result.it.mac_addresses or result.it.cable}"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /dcim/interfaces/
          body:
            custom_fields: "${diff.custom_fields.removed | map('combine', dict(value=none)) | list | items2dict | combine(diff.custom_fields.added | items2dict)}"
            description: "${spec.description}"
            device: "${spec.device}"
            enabled: "${spec.enabled}"
            lag: "${spec.lag}"
            mgmt_only: "${spec.mgmt_only}"
            mode: "${spec.mode}"
            mtu: "${spec.mtu}"
            name: "${spec.name}"
            tagged_vlans: "${spec.tagged_vlans}"
            tags: "${spec.tags}"
            type: "${spec.type}"
            untagged_vlan: "${spec.untagged_vlan}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: PATCH
          url: "/dcim/interfaces/${self.id}/"
          body:
            custom_fields: "${diff.custom_fields.removed | map('combine', dict(value=none)) | list | items2dict | combine(diff.custom_fields.added | items2dict)}"
            description: "${spec.description}"
            enabled: "${spec.enabled}"
            lag: "${spec.lag}"
            mgmt_only: "${spec.mgmt_only}"
            mode: "${spec.mode}"
            mtu: "${spec.mtu}"
            name: "${spec.name}"
            tagged_vlans: "${spec.tagged_vlans}"
            tags: "${spec.tags}"
            type: "${spec.type}"
            untagged_vlan: "${spec.untagged_vlan}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/dcim/interfaces/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /dcim/interfaces/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand:
        for-each: "${result.all.body}"
        id: "${item.id}"
        spec: { device: "${item.device.id}", name: "${item.name}" }

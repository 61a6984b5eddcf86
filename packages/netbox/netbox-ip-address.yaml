# Generated, so change the hints. A file that is edited is left alone. daf0dced335d
plugin:
  type: netbox-ip-address
  version: "0.1.0"
  description: "An IP address, with the length of its network's prefix."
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
    - kind: NetboxInterface
      metadata: { name: needed }
      spec: { type: "10gbase-t", device: "${ref.NetboxDevice/needed.id}", name: needed }
    - kind: NetboxManufacturer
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
    - kind: NetboxVrf
      metadata: { name: needed }
      spec: { name: needed, rd: "64496:3" }

spec:
  fields:
    address:
      type: string
      required: true
      examples: ["198.18.1.1/24", "2001:db8:1::1/64"]
      minLength: 1
      pattern: "^[0-9a-f.:]+/[0-9]+$"
    custom_fields:
      type: map
      value-type: any
      clearWith: {}
      description: "The values of custom fields, by name."
      examples:
        - needed: "${ref.NetboxCustomField/needed.name}"
        - needed: "also ${ref.NetboxCustomField/needed.name}"
    description: { type: string, normal: trimmed, clearWith: "", examples: [first, second], maxLength: 200 }
    dns_name:
      type: string
      normal: [trimmed, case]
      clearWith: ""
      examples: [First.example.org, second.example.org]
    interface:
      type: integer
      refersTo: NetboxInterface.id
      clearWith: null
      description: "The interface of a device that has it."
      examples: ["${ref.NetboxInterface/needed.id}"]
    role:
      type: enum
      values: [loopback, secondary, anycast, vip, vrrp, hsrp, glbp, carp]
      clearWith: null
      examples: [loopback, secondary]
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
    vm_interface:
      type: integer
      refersTo: NetboxVmInterface.id
      clearWith: null
      description: "The interface of a virtual machine that has it, in place of `interface`."
    vrf:
      type: integer
      normal: number
      refersTo: NetboxVrf.id
      clearWith: null
      examples: ["${ref.NetboxVrf/needed.id}"]

actual-state:
  steps:
    - find:
        filter: { address: "${spec.address}" }
        list:
          url: /ipam/ip-addresses/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/ipam/ip-addresses/${self.id}/" }
        id: id
        match: { vrf.id: "${spec.vrf}", address: "${spec.address}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          address: "${result.it.address}"
          custom_fields: "${result.it.custom_fields | dict2items | rejectattr('value', 'none') | rejectattr('value.display', 'defined') | list | difference(result.it.custom_fields | dict2items | selectattr('value') | selectattr('value.0', 'defined') | selectattr('value.0.display', 'defined') | list) | items2dict | to_json | regex_replace('\\\\x7b\"label\": ?\"(?:[^\"\\\\\\\\]|\\\\\\\\.)*\", ?\"value\": ?(\"(?:[^\"\\\\\\\\]|\\\\\\\\.)*\")\\\\x7d', '\\\\1') | from_json}"
          description: "${result.it.description}"
          dns_name: "${result.it.dns_name}"
          interface: "${result.it.assigned_object_id if result.it.assigned_object_type == \"dcim.interface\"}"
          role: "${result.it.role.value}"
          status: "${result.it.status.value}"
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
          tenant: "${result.it.tenant.id}"
          vm_interface: "${result.it.assigned_object_id if result.it.assigned_object_type == \"virtualization.vminterface\"}"
          vrf: "${result.it.vrf.id}"
        outputs: { address: "${result.it.address}", id: "${result.it.id}", vrf: "${result.it.vrf.id}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /ipam/ip-addresses/
          body:
            address: "${spec.address}"
            custom_fields: "${diff.custom_fields.removed | map('combine', dict(value=none)) | list | items2dict | combine(diff.custom_fields.added | items2dict)}"
            description: "${spec.description}"
            dns_name: "${spec.dns_name}"
            role: "${spec.role}"
            status: "${spec.status}"
            tags: "${spec.tags}"
            tenant: "${spec.tenant}"
            vrf: "${spec.vrf}"
            assigned_object_id: "${spec.interface | default(none) or spec.vm_interface | default(spec.interface)}"
            assigned_object_type: "${\"dcim.interface\" if spec.interface | default(none) else \"virtualization.vminterface\" if spec.vm_interface | default(none) else spec.vm_interface | default(spec.interface)}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: PATCH
          url: "/ipam/ip-addresses/${self.id}/"
          body:
            address: "${spec.address}"
            custom_fields: "${diff.custom_fields.removed | map('combine', dict(value=none)) | list | items2dict | combine(diff.custom_fields.added | items2dict)}"
            description: "${spec.description}"
            dns_name: "${spec.dns_name}"
            role: "${spec.role}"
            status: "${spec.status}"
            tags: "${spec.tags}"
            tenant: "${spec.tenant}"
            vrf: "${spec.vrf}"
            assigned_object_id: "${spec.interface | default(none) or spec.vm_interface | default(spec.interface)}"
            assigned_object_type: "${\"dcim.interface\" if spec.interface | default(none) else \"virtualization.vminterface\" if spec.vm_interface | default(none) else spec.vm_interface | default(spec.interface)}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/ipam/ip-addresses/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /ipam/ip-addresses/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand:
        for-each: "${result.all.body}"
        id: "${item.id}"
        spec: { address: "${item.address}", vrf: "${item.vrf.id}" }

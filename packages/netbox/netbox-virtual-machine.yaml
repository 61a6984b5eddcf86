# Generated, so change the hints. A file that is edited is left alone. 1e31a7d4adf8
plugin:
  type: netbox-virtual-machine
  version: "0.1.0"
  description: "A virtual machine."
  auth:
    api: { credentialRef: netbox }
  needs:
    - kind: NetboxCluster
      metadata: { name: needed }
      spec: { type: "${ref.NetboxClusterType/needed.id}", name: needed, scope_id: null, scope_type: null }
    - kind: NetboxClusterType
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxCustomField
      metadata: { name: needed }
      spec:
        type: text
        name: needed
        object_types: [tenancy.tenant, dcim.site, dcim.rack, dcim.device, dcim.interface, ipam.vlan, ipam.prefix, ipam.ipaddress, virtualization.virtualmachine]
    - kind: NetboxDeviceRole
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxPlatform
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

spec:
  fields:
    cluster:
      type: integer
      normal: number
      refersTo: NetboxCluster.id
      clearWith: null
      examples: ["${ref.NetboxCluster/needed.id}"]
    custom_fields:
      type: map
      value-type: any
      clearWith: {}
      description: "The values of custom fields, by name."
      examples:
        - needed: "${ref.NetboxCustomField/needed.name}"
        - needed: "also ${ref.NetboxCustomField/needed.name}"
    description: { type: string, normal: trimmed, clearWith: "", examples: [first, second], maxLength: 200 }
    disk: { type: integer, clearWith: null, examples: [1, 2], max: 2147483647, min: 0 }
    memory: { type: integer, clearWith: null, examples: [1, 2], max: 2147483647, min: 0 }
    name:
      type: string
      required: true
      examples: [first, second]
      maxLength: 64
      minLength: 1
      pattern: "^\\S(.*\\S)?$"
    platform:
      type: integer
      refersTo: NetboxPlatform.id
      clearWith: null
      examples: ["${ref.NetboxPlatform/needed.id}"]
    role:
      type: integer
      refersTo: NetboxDeviceRole.id
      clearWith: null
      examples: ["${ref.NetboxDeviceRole/needed.id}"]
    site:
      type: integer
      normal: number
      refersTo: NetboxSite.id
      clearWith: null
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
    vcpus: { type: number, normal: number, clearWith: null, examples: [2, 0.5], max: 10000, min: 0.01 }

actual-state:
  steps:
    - find:
        filter: { name: "${spec.name}" }
        list:
          url: /virtualization/virtual-machines/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/virtualization/virtual-machines/${self.id}/" }
        id: id
        match: { cluster.id: "${spec.cluster}", tenant.id: "${spec.tenant}", name: "${spec.name}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          cluster: "${result.it.cluster.id}"
          custom_fields: "${result.it.custom_fields | dict2items | rejectattr('value', 'none') | rejectattr('value.display', 'defined') | list | difference(result.it.custom_fields | dict2items | selectattr('value') | selectattr('value.0', 'defined') | selectattr('value.0.display', 'defined') | list) | items2dict | to_json | regex_replace('\\\\x7b\"label\": ?\"(?:[^\"\\\\\\\\]|\\\\\\\\.)*\", ?\"value\": ?(\"(?:[^\"\\\\\\\\]|\\\\\\\\.)*\")\\\\x7d', '\\\\1') | from_json}"
          description: "${result.it.description}"
          disk: "${result.it.disk}"
          memory: "${result.it.memory}"
          name: "${result.it.name}"
          platform: "${result.it.platform.id}"
          role: "${result.it.role.id}"
          site: "${result.it.site.id}"
          status: "${result.it.status.value}"
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
          tenant: "${result.it.tenant.id}"
          vcpus: "${result.it.vcpus}"
        outputs:
          cluster: "${result.it.cluster.id}"
          id: "${result.it.id}"
          name: "${result.it.name}"
          tenant: "${result.it.tenant.id}"
        loss: "any interfaces, disks and services that it has will be deleted, with their IP addresses"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /virtualization/virtual-machines/
          body:
            cluster: "${spec.cluster}"
            custom_fields: "${diff.custom_fields.removed | map('combine', dict(value=none)) | list | items2dict | combine(diff.custom_fields.added | items2dict)}"
            description: "${spec.description}"
            disk: "${spec.disk}"
            memory: "${spec.memory}"
            name: "${spec.name}"
            platform: "${spec.platform}"
            role: "${spec.role}"
            site: "${spec.site}"
            status: "${spec.status}"
            tags: "${spec.tags}"
            tenant: "${spec.tenant}"
            vcpus: "${spec.vcpus}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: PATCH
          url: "/virtualization/virtual-machines/${self.id}/"
          body:
            cluster: "${spec.cluster}"
            custom_fields: "${diff.custom_fields.removed | map('combine', dict(value=none)) | list | items2dict | combine(diff.custom_fields.added | items2dict)}"
            description: "${spec.description}"
            disk: "${spec.disk}"
            memory: "${spec.memory}"
            name: "${spec.name}"
            platform: "${spec.platform}"
            role: "${spec.role}"
            site: "${spec.site}"
            status: "${spec.status}"
            tags: "${spec.tags}"
            tenant: "${spec.tenant}"
            vcpus: "${spec.vcpus}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/virtualization/virtual-machines/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /virtualization/virtual-machines/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand:
        for-each: "${result.all.body}"
        id: "${item.id}"
        spec: { cluster: "${item.cluster.id}", name: "${item.name}", tenant: "${item.tenant.id}" }

# Generated, so change the hints. A file that is edited is left alone. e180128eeb0b
plugin:
  type: netbox-vm-interface
  version: "0.1.0"
  description: "A network interface of a virtual machine."
  auth:
    api: { credentialRef: netbox }
  needs:
    - kind: NetboxCluster
      metadata: { name: needed }
      spec: { type: "${ref.NetboxClusterType/needed.id}", name: needed, scope_id: null, scope_type: null }
    - kind: NetboxClusterType
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxSite
      metadata: { name: other }
      spec: { name: other, slug: other }
    - kind: NetboxTag
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxVirtualMachine
      metadata: { name: needed }
      spec: { cluster: "${ref.NetboxCluster/needed.id}", name: needed }

spec:
  fields:
    description: { type: string, normal: trimmed, clearWith: "", examples: [first, second], maxLength: 200 }
    enabled: { type: boolean, clearWith: true, examples: [false, true] }
    mtu: { type: integer, clearWith: null, examples: [1500, 9000], max: 65536, min: 1 }
    name:
      type: string
      required: true
      examples: [first, second]
      maxLength: 64
      minLength: 1
      pattern: "^\\S(.*\\S)?$"
    tags:
      type: list
      item-type: integer
      set: true
      refersTo: NetboxTag.id
      clearWith: []
      examples: [["${ref.NetboxTag/needed.id}"]]
    virtual_machine:
      type: integer
      required: true
      immutable: true
      refersTo: NetboxVirtualMachine.id
      examples: ["${ref.NetboxVirtualMachine/needed.id}"]

actual-state:
  steps:
    - find:
        filter: { name: "${spec.name}", virtual_machine_id: "${spec.virtual_machine}" }
        list:
          url: /virtualization/interfaces/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/virtualization/interfaces/${self.id}/" }
        id: id
        match: { virtual_machine.id: "${spec.virtual_machine}", name: "${spec.name}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          description: "${result.it.description}"
          enabled: "${result.it.enabled}"
          mtu: "${result.it.mtu}"
          name: "${result.it.name}"
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
          virtual_machine: "${result.it.virtual_machine.id}"
        outputs:
          id: "${result.it.id}"
          name: "${result.it.name}"
          virtual_machine: "${result.it.virtual_machine.id}"
        loss: "${\"its IP and MAC addresses will be deleted\" if result.it.count_ipaddresses or result.it.mac_addresses}"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /virtualization/interfaces/
          body:
            description: "${spec.description}"
            enabled: "${spec.enabled}"
            mtu: "${spec.mtu}"
            name: "${spec.name}"
            tags: "${spec.tags}"
            virtual_machine: "${spec.virtual_machine}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: PATCH
          url: "/virtualization/interfaces/${self.id}/"
          body:
            description: "${spec.description}"
            enabled: "${spec.enabled}"
            mtu: "${spec.mtu}"
            name: "${spec.name}"
            tags: "${spec.tags}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/virtualization/interfaces/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /virtualization/interfaces/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand:
        for-each: "${result.all.body}"
        id: "${item.id}"
        spec: { name: "${item.name}", virtual_machine: "${item.virtual_machine.id}" }

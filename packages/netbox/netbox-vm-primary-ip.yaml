# A Kind of its own, since the virtual machine must exist before its interfaces and their addresses do.
plugin:
  type: netbox-vm-primary-ip
  version: "0.1.0"
  description: Which of a virtual machine's addresses are its primary ones.
  auth:
    api: { credentialRef: netbox }
  setting: true
  needs:
    - kind: NetboxSite
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxVirtualMachine
      metadata: { name: needed }
      spec:
        name: needed
        site: ${ref.NetboxSite/needed.id}
    - kind: NetboxVmInterface
      metadata: { name: needed }
      spec:
        virtual_machine: ${ref.NetboxVirtualMachine/needed.id}
        name: needed
    - kind: NetboxIpAddress
      metadata: { name: one }
      spec: { address: "198.18.2.1/24", vm_interface: "${ref.NetboxVmInterface/needed.id}" }
    - kind: NetboxIpAddress
      metadata: { name: two }
      spec: { address: "198.18.2.2/24", vm_interface: "${ref.NetboxVmInterface/needed.id}" }
    - kind: NetboxIpAddress
      metadata: { name: six }
      spec: { address: "2001:db8:2::1/64", vm_interface: "${ref.NetboxVmInterface/needed.id}" }

spec:
  fields:
    virtual_machine:
      type: integer
      required: true
      immutable: true
      refersTo: NetboxVirtualMachine.id
      example: ${ref.NetboxVirtualMachine/needed.id}
    primary_ip4:
      type: integer
      refersTo: NetboxIpAddress.id
      clearWith: null
      examples: ["${ref.NetboxIpAddress/one.id}", "${ref.NetboxIpAddress/two.id}"]
    primary_ip6:
      type: integer
      refersTo: NetboxIpAddress.id
      clearWith: null
      example: ${ref.NetboxIpAddress/six.id}

actual-state:
  steps:
    - find:
        list:
          url: /virtualization/virtual-machines/
          query: &query { limit: 250, fields: "id,primary_ip4,primary_ip6" }
          paginate: &pages { by: offset, param: offset, items: $.results, total: $.count }
        get: { url: "/virtualization/virtual-machines/${spec.virtual_machine}/" }
        match: { id: "${spec.virtual_machine}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: ${spec.virtual_machine}
        fields:
          virtual_machine: ${result.it.id}
          primary_ip4: ${result.it.primary_ip4.id}
          primary_ip6: ${result.it.primary_ip6.id}

provisioner:
  provision:
    steps:
      - rest-call:
          method: PATCH
          url: /virtualization/virtual-machines/${spec.virtual_machine}/
          body: { primary_ip4: "${spec.primary_ip4}", primary_ip6: "${spec.primary_ip6}" }

list:
  steps:
    - rest-call: { url: /virtualization/virtual-machines/, query: *query, paginate: *pages, result: all }
    - expand: { for-each: "${result.all.body}", spec: { virtual_machine: "${item.id}" } }

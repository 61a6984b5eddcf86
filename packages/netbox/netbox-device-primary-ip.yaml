# A Kind of its own, since the device must exist before its interfaces and their addresses do.
plugin:
  type: netbox-device-primary-ip
  version: "0.1.0"
  description: Which of a device's addresses are its primary ones.
  auth:
    api: { credentialRef: netbox }
  setting: true
  needs:
    - kind: NetboxSite
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxManufacturer
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxDeviceRole
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxDeviceType
      metadata: { name: needed }
      spec:
        manufacturer: ${ref.NetboxManufacturer/needed.id}
        model: needed
        slug: needed
    - kind: NetboxDevice
      metadata: { name: needed }
      spec:
        name: needed
        site: ${ref.NetboxSite/needed.id}
        role: ${ref.NetboxDeviceRole/needed.id}
        device_type: ${ref.NetboxDeviceType/needed.id}
    - kind: NetboxInterface
      metadata: { name: needed }
      spec:
        device: ${ref.NetboxDevice/needed.id}
        name: needed
        type: virtual
    - kind: NetboxIpAddress
      metadata: { name: one }
      spec: { address: "198.18.2.1/24", interface: "${ref.NetboxInterface/needed.id}" }
    - kind: NetboxIpAddress
      metadata: { name: two }
      spec: { address: "198.18.2.2/24", interface: "${ref.NetboxInterface/needed.id}" }
    - kind: NetboxIpAddress
      metadata: { name: six }
      spec: { address: "2001:db8:2::1/64", interface: "${ref.NetboxInterface/needed.id}" }

spec:
  fields:
    device:
      type: integer
      required: true
      immutable: true
      refersTo: NetboxDevice.id
      example: ${ref.NetboxDevice/needed.id}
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
          url: /dcim/devices/
          query: &query { limit: 250, fields: "id,primary_ip4,primary_ip6" }
          paginate: &pages { by: offset, param: offset, items: $.results, total: $.count }
        get: { url: "/dcim/devices/${spec.device}/" }
        match: { id: "${spec.device}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: ${spec.device}
        fields:
          device: ${result.it.id}
          primary_ip4: ${result.it.primary_ip4.id}
          primary_ip6: ${result.it.primary_ip6.id}

provisioner:
  provision:
    steps:
      - rest-call:
          method: PATCH
          url: /dcim/devices/${spec.device}/
          body: { primary_ip4: "${spec.primary_ip4}", primary_ip6: "${spec.primary_ip6}" }

list:
  steps:
    - rest-call: { url: /dcim/devices/, query: *query, paginate: *pages, result: all }
    - expand: { for-each: "${result.all.body}", spec: { device: "${item.id}" } }

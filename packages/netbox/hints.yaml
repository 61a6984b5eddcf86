version: 0.1.0
description: Sites, racks, devices, addresses, virtual machines and circuits in NetBox.
base: /api
only: true
prose: false

all:
  outputs: []
  # Behind a proxy, the URL in `next` may name another host.
  paginate: { by: offset, param: offset, total: $.count }
  query: { limit: 250 }
  fields:
    # NetBox trims text. A key with a normal form could not filter the listing, so it has a pattern.
    name: &trimmed-key { pattern: '^\S(.*\S)?$' }
    description: { normal: trimmed }
    comments: { normal: trimmed }
    serial: { normal: trimmed }
    facility: { normal: trimmed }
    label: { normal: trimmed }
    asset_tag: { normal: trimmed }
    color: { clearWith: 9e9e9e, examples: [00aa1f, 00aa2f] }
    weight: { clearWith: 1000 }
    # A server may be configured with statuses of its own.
    status: { type: string, clearWith: active, examples: [planned, active] }
    tags: { type: list, item-type: integer, readAs: "tags[].id", refersTo: NetboxTag.id }
    custom_fields:
      description: The values of custom fields, by name.
      clearWith: {}
      # NetBox merges them: only those that differ are sent, and null for one that is taken out.
      sentAs: >-
        ${diff.custom_fields.removed | map('combine', dict(value=none)) | list | items2dict
        | combine(diff.custom_fields.added | items2dict)}
      # A choice reads back with its label. Fields that hold objects are not managed.
      readAs: >-
        ${it.custom_fields | dict2items | rejectattr('value', 'none')
        | rejectattr('value.display', 'defined') | list
        | difference(result.it.custom_fields | dict2items | selectattr('value') | selectattr('value.0', 'defined')
        | selectattr('value.0.display', 'defined') | list) | items2dict
        | to_json | regex_replace('\\x7b"label": ?"(?:[^"\\\\]|\\\\.)*", ?"value": ?("(?:[^"\\\\]|\\\\.)*")\\x7d', '\\1') | from_json}
      examples:
        - { needed: "${ref.NetboxCustomField/needed.name}" }
        - { needed: "also ${ref.NetboxCustomField/needed.name}" }
    scope_type:
      description: What it belongs to, such as `dcim.site` or `dcim.region`. It goes with `scope_id`.
      examples: [dcim.site, dcim.site, null]
    scope_id:
      normal: number
      examples: ["${ref.NetboxSite/needed.id}", "${ref.NetboxSite/other.id}", null]
    # NetBox refuses a filter by an id that does not exist. The normal form keeps these out of filters.
    cluster: { normal: number }
    group: { normal: number }
    location: { normal: number }
    manufacturer: { normal: number }
    parent: { normal: number }
    provider: { normal: number }
    site: { normal: number }
    tenant: { normal: number }
    vrf: { normal: number }

# A key follows NetBox's own rule for what is unique.
resources:
  Tag:
    path: /extras/tags/{id}/
    description: A label for objects of any type.
    key: [slug]
    pick: [name, color, description]
    loses: '${"it will be taken off all that has it" if result.it.tagged_items | default(0)}'

  CustomField:
    path: /extras/custom-fields/{id}/
    description: A field that is added to some types of object.
    key: [name]
    pick: [label, description]
    loses: its value on every object will be deleted
    fields:
      name: { pattern: "^[a-zA-Z0-9_]+$" }
      type: { required: true, immutable: true, examples: [text, integer, text] }
      object_types:
        set: true
        examples:
          - [dcim.site]
          - [dcim.rack, dcim.site]
          - [tenancy.tenant, dcim.site, dcim.rack, dcim.device, dcim.interface, ipam.vlan, ipam.prefix, ipam.ipaddress, virtualization.virtualmachine]

  TenantGroup:
    path: /tenancy/tenant-groups/{id}/
    description: A group of tenants.
    key: [slug]
    pick: [name, parent, description, tags]
    loses: any groups below it will be deleted

  Tenant:
    path: /tenancy/tenants/{id}/
    description: A customer or department that objects are assigned to.
    key: [group, slug]
    pick: [name, description, tags, custom_fields]

  Region:
    path: /dcim/regions/{id}/
    description: A geographic area that holds sites.
    key: [parent, slug]
    pick: [name, description, tags]
    loses: any regions below it, and the prefixes, VLAN groups, clusters and wireless LANs scoped to them or to it, will be deleted

  SiteGroup:
    path: /dcim/site-groups/{id}/
    description: A group of sites with the same function.
    key: [parent, slug]
    pick: [name, description, tags]
    loses: any groups below it, and the prefixes, VLAN groups, clusters and wireless LANs scoped to them or to it, will be deleted

  Site:
    path: /dcim/sites/{id}/
    description: A building or campus.
    key: [slug]
    pick: [name, status, region, group, tenant, facility, description, tags, custom_fields]
    loses: any locations in it, and the prefixes, VLAN groups, clusters, wireless LANs and circuit terminations there, will be deleted
    fields:
      time_zone: { examples: [Europe/Lisbon, UTC] }
      physical_address: { normal: trimmed }

  Location:
    path: /dcim/locations/{id}/
    description: A floor, room or cage in a site.
    key: [site, parent, slug]
    pick: [name, status, tenant, description, tags]
    loses: any locations below it, and the prefixes, VLAN groups, clusters, wireless LANs and circuit terminations there, will be deleted

  RackRole:
    path: /dcim/rack-roles/{id}/
    description: What a rack is used for.
    key: [slug]
    pick: [name, color, description, tags]

  Rack:
    path: /dcim/racks/{id}/
    description: An equipment rack.
    key: [site, location, name]
    pick: [status, role, tenant, description, tags, custom_fields]
    loses: any reservations of it, and VLAN groups scoped to it, will be deleted
    fields:
      u_height: { clearWith: 42, examples: [24, 48] }

  Manufacturer:
    path: /dcim/manufacturers/{id}/
    description: A maker of hardware.
    key: [slug]
    pick: [name, description, tags]

  DeviceType:
    path: /dcim/device-types/{id}/
    description: A model of hardware.
    key: [manufacturer, slug]
    pick: [description, tags]
    loses: any templates for its interfaces, ports and bays will be deleted
    fields:
      model: { normal: trimmed }
      part_number: { normal: trimmed }
      u_height: { normal: number, examples: [2, 0.5] }
      is_full_depth: { clearWith: true, examples: [false, true] }

  DeviceRole:
    path: /dcim/device-roles/{id}/
    description: What a device or virtual machine is used for.
    key: [parent, slug]
    pick: [name, color, description, tags]
    loses: any roles below it will be deleted
    fields:
      vm_role: { clearWith: true, examples: [false, true] }

  Platform:
    path: /dcim/platforms/{id}/
    description: The software that a device or virtual machine runs.
    key: [manufacturer, slug]
    pick: [name, parent, description, tags]
    loses: any platforms below it will be deleted, and what runs it will have no platform

  Device:
    path: /dcim/devices/{id}/
    description: A piece of hardware in a site.
    key: [site, tenant, name]
    pick: [device_type, role, status, platform, rack, serial, asset_tag, description, tags, custom_fields]
    listedWhen: "${item.name} != null"
    loses: any interfaces, ports, modules and services that it has will be deleted, with their IP addresses
    fields:
      name: { required: true }
      # A device in a rack gets the rack's location, so one example cannot vary both.
      location: { examples: [] }
      position: { normal: number, examples: [1, 2.5] }
      face: { examples: [front, rear] }

  Interface:
    path: /dcim/interfaces/{id}/
    description: A network interface of a device.
    key: [device, name]
    pick: [description, tags, custom_fields]
    loses: >-
      ${"its IP and MAC addresses will be deleted, and its cable will be loose"
      if result.it.count_ipaddresses or result.it.mac_addresses or result.it.cable}
    needs:
      - kind: NetboxInterface
        metadata: { name: bond }
        spec: { device: "${ref.NetboxDevice/needed.id}", name: bond, type: lag }
    fields:
      device: { immutable: true }
      # Each release of NetBox adds types.
      type: { type: string, examples: [1000base-t, 10gbase-t] }
      enabled: &enabled { clearWith: true, examples: [false, true] }
      mgmt_only: { clearWith: false }
      mtu: &mtu { examples: [1500, 9000] }
      lag: { examples: ["${ref.NetboxInterface/bond.id}"] }
      mode: { examples: [tagged, tagged] }
      untagged_vlan: {}
      tagged_vlans: {}

  Rir:
    path: /ipam/rirs/{id}/
    description: A registry or standard that gives out address space.
    key: [slug]
    pick: [name, description, tags]
    fields:
      is_private: { clearWith: false }

  Aggregate:
    path: /ipam/aggregates/{id}/
    description: A top-level block of address space.
    key: [prefix]
    pick: [rir, tenant, description, tags]
    fields:
      prefix: { pattern: &cidr "^[0-9a-f.:]+/[0-9]+$", examples: [198.18.0.0/16, "2001:db8:1::/48"] }

  Vrf:
    path: /ipam/vrfs/{id}/
    description: A routing table with address space of its own.
    key: [tenant, name, rd]
    pick: [description, tags]
    fields:
      rd: { pattern: '^\S(.*\S)?$', examples: ["64496:1", "64496:2", "64496:3"] }
      enforce_unique: { clearWith: true, examples: [false, true] }

  IpamRole:
    path: /ipam/roles/{id}/
    description: What a prefix or VLAN is used for.
    key: [slug]
    pick: [name, weight, description, tags]

  VlanGroup:
    path: /ipam/vlan-groups/{id}/
    description: A set of VLANs whose ids and names are unique.
    key: [scope_type, scope_id, slug]
    pick: [name, description, tags]
    needs: &other-site
      - { kind: NetboxSite, metadata: { name: other }, spec: { name: other, slug: other } }
    fields:
      vid_ranges:
        type: list
        item-type: { type: list, item-type: integer, minItems: 2, maxItems: 2 }
        description: The ids that its VLANs may have, as pairs of the first and the last, in rising order.
        clearWith: [[1, 4094]]
        examples: [[[100, 199]], [[1, 9], [200, 299]]]

  Vlan:
    path: /ipam/vlans/{id}/
    description: A VLAN.
    key: [site, group, vid]
    pick: [name, role, tenant, description, tags, custom_fields]
    fields:
      status: &reserved { examples: [reserved, active] }

  Prefix:
    path: /ipam/prefixes/{id}/
    description: An IPv4 or IPv6 network.
    key: [vrf, prefix]
    pick: [scope_type, scope_id, vlan, role, tenant, description, tags, custom_fields]
    needs: *other-site
    fields:
      prefix: { pattern: *cidr, examples: [198.18.1.0/24, "2001:db8:1::/64"] }
      status: *reserved
      is_pool: { clearWith: false }

  IpAddress:
    path: /ipam/ip-addresses/{id}/
    description: An IP address, with the length of its network's prefix.
    key: [vrf, address]
    pick: [role, tenant, description, tags, custom_fields]
    # NetBox takes a type and an id. A field for each type lets `discover` write a reference.
    constants:
      assigned_object_type: >-
        ${"dcim.interface" if spec.interface | default(none) else "virtualization.vminterface" if spec.vm_interface | default(none)
        else spec.vm_interface | default(spec.interface)}
      assigned_object_id: ${spec.interface | default(none) or spec.vm_interface | default(spec.interface)}
    fields:
      address: { pattern: *cidr, examples: [198.18.1.1/24, "2001:db8:1::1/64"] }
      status: *reserved
      dns_name: { normal: [trimmed, case], clearWith: "", examples: [First.example.org, second.example.org] }
      interface:
        type: integer
        description: The interface of a device that has it.
        refersTo: NetboxInterface.id
        readAs: ${it.assigned_object_id if result.it.assigned_object_type == "dcim.interface"}
        clearWith: null
        sentIn: []
        immutable: false
      vm_interface:
        type: integer
        description: The interface of a virtual machine that has it, in place of `interface`.
        refersTo: NetboxVmInterface.id
        readAs: ${it.assigned_object_id if result.it.assigned_object_type == "virtualization.vminterface"}
        clearWith: null
        sentIn: []
        immutable: false
        examples: []

  ClusterType:
    path: /virtualization/cluster-types/{id}/
    description: A technology that clusters are built on.
    key: [slug]
    pick: [name, description, tags]

  ClusterGroup:
    path: /virtualization/cluster-groups/{id}/
    description: A group of clusters.
    key: [slug]
    pick: [name, description, tags]
    loses: any VLAN groups scoped to it will be deleted

  Cluster:
    path: /virtualization/clusters/{id}/
    description: A set of hosts that run virtual machines.
    key: [group, scope_type, scope_id, name]
    pick: [type, status, tenant, description, tags]
    needs: *other-site
    loses: any VLAN groups scoped to it will be deleted

  VirtualMachine:
    path: /virtualization/virtual-machines/{id}/
    description: A virtual machine.
    # Not `site`, which NetBox fills in from the cluster.
    key: [cluster, tenant, name]
    pick: [site, status, role, platform, memory, disk, description, tags, custom_fields]
    loses: any interfaces, disks and services that it has will be deleted, with their IP addresses
    fields:
      cluster: { needed: true }
      vcpus: { normal: number, examples: [2, 0.5] }

  VmInterface:
    path: /virtualization/interfaces/{id}/
    description: A network interface of a virtual machine.
    key: [virtual_machine, name]
    # Not its VLANs, which NetBox drops in silence where they do not fit the `mode`.
    pick: [description, tags]
    loses: '${"its IP and MAC addresses will be deleted" if result.it.count_ipaddresses or result.it.mac_addresses}'
    fields:
      virtual_machine: { immutable: true }
      enabled: *enabled
      mtu: *mtu

  Provider:
    path: /circuits/providers/{id}/
    description: A carrier that supplies circuits.
    key: [slug]
    pick: [name, description, tags]

  CircuitType:
    path: /circuits/circuit-types/{id}/
    description: A class of circuit, such as transit or peering.
    key: [slug]
    pick: [name, description, tags]

  Circuit:
    path: /circuits/circuits/{id}/
    description: A link that a provider supplies.
    key: [provider, cid]
    pick: [type, status, tenant, commit_rate, description, tags]
    loses: '${"its terminations will be deleted" if result.it.termination_a or result.it.termination_z}'
    fields:
      cid: *trimmed-key

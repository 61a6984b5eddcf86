apiVersion: plugins.delonix.io/v1alpha1
kind: NetboxTag
metadata: { name: managed }
spec: { name: Managed, slug: managed, color: 2196f3 }
---
apiVersion: plugins.delonix.io/v1alpha1
kind: NetboxSite
metadata: { name: lisbon }
spec:
  name: Lisbon
  slug: lisbon
  time_zone: Europe/Lisbon
  tags: ["${ref.NetboxTag/managed.id}"]
---
apiVersion: plugins.delonix.io/v1alpha1
kind: NetboxRack
metadata: { name: a1 }
spec:
  site: ${ref.NetboxSite/lisbon.id}
  name: A1
  u_height: 48
---
apiVersion: plugins.delonix.io/v1alpha1
kind: NetboxManufacturer
metadata: { name: juniper }
spec: { name: Juniper, slug: juniper }
---
apiVersion: plugins.delonix.io/v1alpha1
kind: NetboxDeviceType
metadata: { name: ex4300 }
spec:
  manufacturer: ${ref.NetboxManufacturer/juniper.id}
  model: EX4300-48T
  slug: ex4300-48t
---
apiVersion: plugins.delonix.io/v1alpha1
kind: NetboxDeviceRole
metadata: { name: switch }
spec: { name: Access switch, slug: access-switch, vm_role: false }
---
apiVersion: plugins.delonix.io/v1alpha1
kind: NetboxDevice
metadata: { name: sw1 }
spec:
  name: sw1
  site: ${ref.NetboxSite/lisbon.id}
  device_type: ${ref.NetboxDeviceType/ex4300.id}
  role: ${ref.NetboxDeviceRole/switch.id}
  rack: ${ref.NetboxRack/a1.id}
  position: 48
  face: front
  tags: ["${ref.NetboxTag/managed.id}"]
---
apiVersion: plugins.delonix.io/v1alpha1
kind: NetboxVlan
metadata: { name: management }
spec:
  site: ${ref.NetboxSite/lisbon.id}
  vid: 10
  name: management
---
apiVersion: plugins.delonix.io/v1alpha1
kind: NetboxPrefix
metadata: { name: management }
spec:
  prefix: 10.1.10.0/24
  scope_type: dcim.site
  scope_id: ${ref.NetboxSite/lisbon.id}
  vlan: ${ref.NetboxVlan/management.id}
---
apiVersion: plugins.delonix.io/v1alpha1
kind: NetboxInterface
metadata: { name: sw1-me0 }
spec:
  device: ${ref.NetboxDevice/sw1.id}
  name: me0
  type: 1000base-t
  mgmt_only: true
  mode: access
  untagged_vlan: ${ref.NetboxVlan/management.id}
---
apiVersion: plugins.delonix.io/v1alpha1
kind: NetboxIpAddress
metadata: { name: sw1 }
spec:
  address: 10.1.10.2/24
  dns_name: sw1.example.org
  interface: ${ref.NetboxInterface/sw1-me0.id}
---
apiVersion: plugins.delonix.io/v1alpha1
kind: NetboxDevicePrimaryIp
metadata: { name: sw1 }
spec:
  device: ${ref.NetboxDevice/sw1.id}
  primary_ip4: ${ref.NetboxIpAddress/sw1.id}

# Generated, so change the hints. A file that is edited is left alone. b06236f0cf6e
plugin:
  type: netbox-cluster
  version: "0.1.0"
  description: "A set of hosts that run virtual machines."
  auth:
    api: { credentialRef: netbox }
  needs:
    - kind: NetboxClusterGroup
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxClusterType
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
    description: { type: string, normal: trimmed, clearWith: "", examples: [first, second], maxLength: 200 }
    group:
      type: integer
      normal: number
      refersTo: NetboxClusterGroup.id
      clearWith: null
      examples: ["${ref.NetboxClusterGroup/needed.id}"]
    name:
      type: string
      required: true
      examples: [first, second]
      maxLength: 100
      minLength: 1
      pattern: "^\\S(.*\\S)?$"
    scope_id:
      type: integer
      normal: number
      clearWith: null
      examples: ["${ref.NetboxSite/needed.id}", "${ref.NetboxSite/other.id}"]
    scope_type:
      type: string
      clearWith: null
      description: "What it belongs to, such as `dcim.site` or `dcim.region`. It goes with `scope_id`."
      examples: [dcim.site, dcim.site]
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
    type:
      type: integer
      required: true
      refersTo: NetboxClusterType.id
      examples: ["${ref.NetboxClusterType/needed.id}"]

actual-state:
  steps:
    - find:
        filter: { name: "${spec.name}", scope_type: "${spec.scope_type}" }
        list:
          url: /virtualization/clusters/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/virtualization/clusters/${self.id}/" }
        id: id
        match:
          group.id: "${spec.group}"
          scope_type: "${spec.scope_type}"
          scope_id: "${spec.scope_id}"
          name: "${spec.name}"
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          description: "${result.it.description}"
          group: "${result.it.group.id}"
          name: "${result.it.name}"
          scope_id: "${result.it.scope_id}"
          scope_type: "${result.it.scope_type}"
          status: "${result.it.status.value}"
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
          tenant: "${result.it.tenant.id}"
          type: "${result.it.type.id}"
        outputs:
          group: "${result.it.group.id}"
          id: "${result.it.id}"
          name: "${result.it.name}"
          scope_id: "${result.it.scope_id}"
          scope_type: "${result.it.scope_type}"
        loss: "any VLAN groups scoped to it will be deleted"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /virtualization/clusters/
          body:
            description: "${spec.description}"
            group: "${spec.group}"
            name: "${spec.name}"
            scope_id: "${spec.scope_id}"
            scope_type: "${spec.scope_type}"
            status: "${spec.status}"
            tags: "${spec.tags}"
            tenant: "${spec.tenant}"
            type: "${spec.type}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: PATCH
          url: "/virtualization/clusters/${self.id}/"
          body:
            description: "${spec.description}"
            group: "${spec.group}"
            name: "${spec.name}"
            scope_id: "${spec.scope_id}"
            scope_type: "${spec.scope_type}"
            status: "${spec.status}"
            tags: "${spec.tags}"
            tenant: "${spec.tenant}"
            type: "${spec.type}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/virtualization/clusters/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /virtualization/clusters/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand:
        for-each: "${result.all.body}"
        id: "${item.id}"
        spec:
          group: "${item.group.id}"
          name: "${item.name}"
          scope_id: "${item.scope_id}"
          scope_type: "${item.scope_type}"

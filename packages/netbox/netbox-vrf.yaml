# Generated, so change the hints. A file that is edited is left alone. 6019519d2f1a
plugin:
  type: netbox-vrf
  version: "0.1.0"
  description: "A routing table with address space of its own."
  auth:
    api: { credentialRef: netbox }
  needs:
    - kind: NetboxTag
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxTenant
      metadata: { name: needed }
      spec: { name: needed, slug: needed }

spec:
  fields:
    description: { type: string, normal: trimmed, clearWith: "", examples: [first, second], maxLength: 200 }
    enforce_unique: { type: boolean, clearWith: true, examples: [false, true] }
    name:
      type: string
      required: true
      examples: [first, second]
      maxLength: 100
      minLength: 1
      pattern: "^\\S(.*\\S)?$"
    rd:
      type: string
      clearWith: null
      examples: ["64496:1", "64496:2"]
      maxLength: 21
      pattern: "^\\S(.*\\S)?$"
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
        filter: { name: "${spec.name}", rd: "${spec.rd}" }
        list:
          url: /ipam/vrfs/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/ipam/vrfs/${self.id}/" }
        id: id
        match: { tenant.id: "${spec.tenant}", name: "${spec.name}", rd: "${spec.rd}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          description: "${result.it.description}"
          enforce_unique: "${result.it.enforce_unique}"
          name: "${result.it.name}"
          rd: "${result.it.rd}"
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
          tenant: "${result.it.tenant.id}"
        outputs:
          id: "${result.it.id}"
          name: "${result.it.name}"
          rd: "${result.it.rd}"
          tenant: "${result.it.tenant.id}"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /ipam/vrfs/
          body:
            description: "${spec.description}"
            enforce_unique: "${spec.enforce_unique}"
            name: "${spec.name}"
            rd: "${spec.rd}"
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
          url: "/ipam/vrfs/${self.id}/"
          body:
            description: "${spec.description}"
            enforce_unique: "${spec.enforce_unique}"
            name: "${spec.name}"
            rd: "${spec.rd}"
            tags: "${spec.tags}"
            tenant: "${spec.tenant}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/ipam/vrfs/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /ipam/vrfs/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand:
        for-each: "${result.all.body}"
        id: "${item.id}"
        spec: { name: "${item.name}", rd: "${item.rd}", tenant: "${item.tenant.id}" }

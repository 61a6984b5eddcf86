# Generated, so change the hints. A file that is edited is left alone. bb2f518d8c35
plugin:
  type: netbox-aggregate
  version: "0.1.0"
  description: "A top-level block of address space."
  auth:
    api: { credentialRef: netbox }
  needs:
    - kind: NetboxRir
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxTag
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxTenant
      metadata: { name: needed }
      spec: { name: needed, slug: needed }

spec:
  fields:
    description: { type: string, normal: trimmed, clearWith: "", examples: [first, second], maxLength: 200 }
    prefix:
      type: string
      required: true
      examples: ["198.18.0.0/16", "2001:db8:1::/48"]
      minLength: 1
      pattern: "^[0-9a-f.:]+/[0-9]+$"
    rir: { type: integer, required: true, refersTo: NetboxRir.id, examples: ["${ref.NetboxRir/needed.id}"] }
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
        filter: { prefix: "${spec.prefix}" }
        list:
          url: /ipam/aggregates/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/ipam/aggregates/${self.id}/" }
        id: id
        match: { prefix: "${spec.prefix}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          description: "${result.it.description}"
          prefix: "${result.it.prefix}"
          rir: "${result.it.rir.id}"
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
          tenant: "${result.it.tenant.id}"
        outputs: { id: "${result.it.id}", prefix: "${result.it.prefix}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /ipam/aggregates/
          body:
            description: "${spec.description}"
            prefix: "${spec.prefix}"
            rir: "${spec.rir}"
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
          url: "/ipam/aggregates/${self.id}/"
          body:
            description: "${spec.description}"
            prefix: "${spec.prefix}"
            rir: "${spec.rir}"
            tags: "${spec.tags}"
            tenant: "${spec.tenant}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/ipam/aggregates/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /ipam/aggregates/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand: { for-each: "${result.all.body}", id: "${item.id}", spec: { prefix: "${item.prefix}" } }

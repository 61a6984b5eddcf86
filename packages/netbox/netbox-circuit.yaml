# Generated, so change the hints. A file that is edited is left alone. a947149a9fcb
plugin:
  type: netbox-circuit
  version: "0.1.0"
  description: "A link that a provider supplies."
  auth:
    api: { credentialRef: netbox }
  needs:
    - kind: NetboxCircuitType
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxProvider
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
    cid:
      type: string
      required: true
      examples: [first, second]
      maxLength: 100
      minLength: 1
      pattern: "^\\S(.*\\S)?$"
    commit_rate: { type: integer, clearWith: null, examples: [1, 2], max: 2147483647, min: 0 }
    description: { type: string, normal: trimmed, clearWith: "", examples: [first, second], maxLength: 200 }
    provider:
      type: integer
      required: true
      normal: number
      refersTo: NetboxProvider.id
      examples: ["${ref.NetboxProvider/needed.id}"]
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
      refersTo: NetboxCircuitType.id
      examples: ["${ref.NetboxCircuitType/needed.id}"]

actual-state:
  steps:
    - find:
        filter: { cid: "${spec.cid}" }
        list:
          url: /circuits/circuits/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/circuits/circuits/${self.id}/" }
        id: id
        match: { provider.id: "${spec.provider}", cid: "${spec.cid}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          cid: "${result.it.cid}"
          commit_rate: "${result.it.commit_rate}"
          description: "${result.it.description}"
          provider: "${result.it.provider.id}"
          status: "${result.it.status.value}"
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
          tenant: "${result.it.tenant.id}"
          type: "${result.it.type.id}"
        outputs: { cid: "${result.it.cid}", id: "${result.it.id}", provider: "${result.it.provider.id}" }
        loss: "${\"its terminations will be deleted\" if result.it.termination_a or result.it.termination_z}"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /circuits/circuits/
          body:
            cid: "${spec.cid}"
            commit_rate: "${spec.commit_rate}"
            description: "${spec.description}"
            provider: "${spec.provider}"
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
          url: "/circuits/circuits/${self.id}/"
          body:
            cid: "${spec.cid}"
            commit_rate: "${spec.commit_rate}"
            description: "${spec.description}"
            provider: "${spec.provider}"
            status: "${spec.status}"
            tags: "${spec.tags}"
            tenant: "${spec.tenant}"
            type: "${spec.type}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/circuits/circuits/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /circuits/circuits/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand:
        for-each: "${result.all.body}"
        id: "${item.id}"
        spec: { cid: "${item.cid}", provider: "${item.provider.id}" }

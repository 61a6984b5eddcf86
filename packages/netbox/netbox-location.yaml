# Generated, so change the hints. A file that is edited is left alone. 6b74412c3671
plugin:
  type: netbox-location
  version: "0.1.0"
  description: "A floor, room or cage in a site."
  auth:
    api: { credentialRef: netbox }
  needs:
    - kind: NetboxLocation
      metadata: { name: needed }
      spec: { name: needed, site: "${ref.NetboxSite/needed.id}", slug: needed }
    - kind: NetboxSite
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
    name:
      type: string
      required: true
      examples: [first, second]
      maxLength: 100
      minLength: 1
      pattern: "^\\S(.*\\S)?$"
    parent:
      type: integer
      normal: number
      refersTo: NetboxLocation.id
      clearWith: null
      examples: ["${ref.NetboxLocation/needed.id}"]
    site:
      type: integer
      required: true
      normal: number
      refersTo: NetboxSite.id
      examples: ["${ref.NetboxSite/needed.id}"]
    slug:
      type: string
      required: true
      examples: [first, second]
      maxLength: 100
      minLength: 1
      pattern: "^[-a-zA-Z0-9_]+$"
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

actual-state:
  steps:
    - find:
        filter: { slug: "${spec.slug}" }
        list:
          url: /dcim/locations/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/dcim/locations/${self.id}/" }
        id: id
        match: { site.id: "${spec.site}", parent.id: "${spec.parent}", slug: "${spec.slug}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          description: "${result.it.description}"
          name: "${result.it.name}"
          parent: "${result.it.parent.id}"
          site: "${result.it.site.id}"
          slug: "${result.it.slug}"
          status: "${result.it.status.value}"
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
          tenant: "${result.it.tenant.id}"
        outputs:
          id: "${result.it.id}"
          parent: "${result.it.parent.id}"
          site: "${result.it.site.id}"
          slug: "${result.it.slug}"
        loss: "any locations below it, and the prefixes, VLAN groups, clusters, wireless LANs and circuit terminations there, will be deleted"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /dcim/locations/
          body:
            description: "${spec.description}"
            name: "${spec.name}"
            parent: "${spec.parent}"
            site: "${spec.site}"
            slug: "${spec.slug}"
            status: "${spec.status}"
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
          url: "/dcim/locations/${self.id}/"
          body:
            description: "${spec.description}"
            name: "${spec.name}"
            parent: "${spec.parent}"
            site: "${spec.site}"
            slug: "${spec.slug}"
            status: "${spec.status}"
            tags: "${spec.tags}"
            tenant: "${spec.tenant}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/dcim/locations/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /dcim/locations/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand:
        for-each: "${result.all.body}"
        id: "${item.id}"
        spec: { parent: "${item.parent.id}", site: "${item.site.id}", slug: "${item.slug}" }

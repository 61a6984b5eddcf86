# Generated, so change the hints. A file that is edited is left alone. 93963434291a
plugin:
  type: netbox-vlan-group
  version: "0.1.0"
  description: "A set of VLANs whose ids and names are unique."
  auth:
    api: { credentialRef: netbox }
  needs:
    - kind: NetboxSite
      metadata: { name: needed }
      spec: { name: needed, slug: needed }
    - kind: NetboxSite
      metadata: { name: other }
      spec: { name: other, slug: other }
    - kind: NetboxTag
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
    slug:
      type: string
      required: true
      examples: [first, second]
      maxLength: 100
      minLength: 1
      pattern: "^[-a-zA-Z0-9_]+$"
    tags:
      type: list
      item-type: integer
      set: true
      refersTo: NetboxTag.id
      clearWith: []
      examples: [["${ref.NetboxTag/needed.id}"]]
    vid_ranges:
      type: list
      item-type: { type: list, item-type: integer, maxItems: 2, minItems: 2 }
      clearWith: [[1, 4094]]
      description: "The ids that its VLANs may have, as pairs of the first and the last, in rising order."
      examples: [[[100, 199]], [[1, 9], [200, 299]]]

actual-state:
  steps:
    - find:
        filter: { scope_type: "${spec.scope_type}", slug: "${spec.slug}" }
        list:
          url: /ipam/vlan-groups/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/ipam/vlan-groups/${self.id}/" }
        id: id
        match: { scope_type: "${spec.scope_type}", scope_id: "${spec.scope_id}", slug: "${spec.slug}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          description: "${result.it.description}"
          name: "${result.it.name}"
          scope_id: "${result.it.scope_id}"
          scope_type: "${result.it.scope_type}"
          slug: "${result.it.slug}"
          tags: "${result.it.tags | default([], true) | map(attribute='id') | list}"
          vid_ranges: "${result.it.vid_ranges}"
        outputs:
          id: "${result.it.id}"
          scope_id: "${result.it.scope_id}"
          scope_type: "${result.it.scope_type}"
          slug: "${result.it.slug}"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /ipam/vlan-groups/
          body:
            description: "${spec.description}"
            name: "${spec.name}"
            scope_id: "${spec.scope_id}"
            scope_type: "${spec.scope_type}"
            slug: "${spec.slug}"
            tags: "${spec.tags}"
            vid_ranges: "${spec.vid_ranges}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: PATCH
          url: "/ipam/vlan-groups/${self.id}/"
          body:
            description: "${spec.description}"
            name: "${spec.name}"
            scope_id: "${spec.scope_id}"
            scope_type: "${spec.scope_type}"
            slug: "${spec.slug}"
            tags: "${spec.tags}"
            vid_ranges: "${spec.vid_ranges}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/ipam/vlan-groups/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /ipam/vlan-groups/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand:
        for-each: "${result.all.body}"
        id: "${item.id}"
        spec: { scope_id: "${item.scope_id}", scope_type: "${item.scope_type}", slug: "${item.slug}" }

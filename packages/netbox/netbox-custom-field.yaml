# Generated, so change the hints. A file that is edited is left alone. 19fb79808ea9
plugin:
  type: netbox-custom-field
  version: "0.1.0"
  description: "A field that is added to some types of object."
  auth:
    api: { credentialRef: netbox }

spec:
  fields:
    description: { type: string, normal: trimmed, clearWith: "", examples: [first, second], maxLength: 200 }
    label: { type: string, normal: trimmed, clearWith: "", examples: [first, second], maxLength: 50 }
    name:
      type: string
      required: true
      examples: [first, second]
      maxLength: 50
      minLength: 1
      pattern: "^[a-zA-Z0-9_]+$"
    object_types:
      type: list
      item-type: string
      required: true
      set: true
      examples: [[dcim.site], [dcim.rack, dcim.site]]
    type:
      type: enum
      values: [text, longtext, integer, decimal, boolean, date, datetime, url, json, select, multiselect, object, multiobject]
      required: true
      immutable: true
      examples: [text, integer]

actual-state:
  steps:
    - find:
        filter: { name: "${spec.name}" }
        list:
          url: /extras/custom-fields/
          query: { limit: 250 }
          paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        get: { url: "/extras/custom-fields/${self.id}/" }
        id: id
        match: { name: "${spec.name}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          description: "${result.it.description}"
          label: "${result.it.label}"
          name: "${result.it.name}"
          object_types: "${result.it.object_types}"
          type: "${result.it.type.value}"
        outputs: { id: "${result.it.id}", name: "${result.it.name}" }
        loss: "its value on every object will be deleted"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /extras/custom-fields/
          body:
            description: "${spec.description}"
            label: "${spec.label}"
            name: "${spec.name}"
            object_types: "${spec.object_types}"
            type: "${spec.type}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: PATCH
          url: "/extras/custom-fields/${self.id}/"
          body:
            description: "${spec.description}"
            label: "${spec.label}"
            name: "${spec.name}"
            object_types: "${spec.object_types}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/extras/custom-fields/${self.id}/" }

list:
  steps:
    - rest-call:
        url: /extras/custom-fields/
        query: { limit: 250 }
        paginate: { by: offset, param: offset, items: "$.results", total: "$.count" }
        result: all
    - expand: { for-each: "${result.all.body}", id: "${item.id}", spec: { name: "${item.name}" } }

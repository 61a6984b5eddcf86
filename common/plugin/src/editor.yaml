type: object
anyOf:
  - required: [plugin, spec, actual-state, provisioner]
  - required: [plugin, resources]
  - required: [primitive]
properties:
  resources: { type: array, description: "A module's members, each a document.", items: { type: object } }
  outputs: { type: object, description: What an instance of a module gives to others. }
  requires:
    description: Conditions that a module's inputs must meet.
    type: array
    items:
      type: object
      required: [condition, message]
      properties: { condition: { type: [boolean, string] }, message: { type: string } }
  plugin:
    description: The Kind's names and its endpoints.
    type: object
    required: [type, version]
    properties:
      type: { type: string, description: "The Kind's name. `status-check` is `StatusCheck`." }
      version: { type: string, description: "A whole number, or a version such as `1.2.0`." }
      apiVersion: { type: string, description: "GROUP/VERSION; `plugins.delonix.io/v1alpha1` by default." }
      plural: { type: string }
      short: { type: [string, array], items: { type: string } }
      description: { type: string }
      resyncInterval: { type: string, description: "A length of time, such as `5m`." }
      sensitiveOutputs:
        description: The outputs that are secrets, such as a token that the server issues.
        type: array
        items: { type: string }
      auth:
        description: The endpoints of delonix.yaml that the steps use, by the Kind's names for them.
        type: object
        additionalProperties:
          { type: object, required: [credentialRef], properties: { credentialRef: { type: string } } }
      setting: { type: boolean, description: "It always exists, and its removal resets it." }
      needs: { type: array, description: The documents that its examples need beside them., items: { type: object } }
      after:
        description: What to converge first.
        type: array
        items:
          type: [string, object]
          required: [kind]
          properties: { kind: { type: string }, id: {}, name: {} }
  spec:
    description: What a manifest may say.
    type: object
    properties: { fields: { $ref: "#/$defs/fields" } }
  actual-state: { $ref: "#/$defs/pipeline", description: Reads the resource. }
  provisioner:
    type: object
    required: [provision]
    properties:
      provision: { $ref: "#/$defs/pipeline", description: Makes the resource. }
      update: { $ref: "#/$defs/pipeline", description: Changes it in place. }
      suspend: { $ref: "#/$defs/pipeline", description: Pauses it. }
      resume: { $ref: "#/$defs/pipeline", description: Ends a pause. }
      deprovision: { $ref: "#/$defs/pipeline", description: Removes it. }
  list: { $ref: "#/$defs/pipeline", description: "Names all that exists, for `discover`." }
  upgrade:
    description: How what older versions stored is brought up to date, oldest first.
    type: array
    items: { type: object, properties: { id: {}, fields: { type: object }, outputs: { type: object } } }
  primitives:
    description: Steps made of other steps.
    type: [object, array]
    additionalProperties: { $ref: "#/$defs/primitive" }
    items: { $ref: "#/$defs/primitive" }
  primitive: { $ref: "#/$defs/primitive", description: The only section of a file in `primitives/`. }
  fault-policy: { type: array, items: { $ref: "#/$defs/policy" } }
  ras:
    type: object
    properties: { situations: { type: array, items: { $ref: "#/$defs/situation" } } }
  cbr:
    type: object
    properties:
      features:
        type: array
        items:
          type: object
          required: [name, source]
          properties:
            name: { type: string }
            source: { type: string, description: "A field, such as `spec.name`." }
            similarity: { enum: [categorical, numeric] }
      outcome-signals: { type: object, additionalProperties: { $ref: "#/$defs/condition" } }

$defs:
  type: { enum: [string, integer, number, boolean, enum, list, map, object, any] }
  condition: { type: [string, boolean] }
  count: { type: integer, minimum: 0 }
  fields: { type: object, additionalProperties: { $ref: "#/$defs/field" } }
  element: { anyOf: [{ $ref: "#/$defs/type" }, { $ref: "#/$defs/field" }] }
  field:
    type: object
    required: [type]
    properties:
      type: { $ref: "#/$defs/type" }
      required: { type: boolean }
      default: {}
      description: { type: string }
      example: {}
      examples: { type: array }
      immutable: { type: boolean, description: A change to it is a replace. }
      sensitive: { type: boolean, description: Its value is never shown. }
      renamedFrom: { type: string, description: "Its old name, which still loads." }
      clearWith: { description: What to send when it is taken out of a manifest. }
      normal: { description: "How the server may rewrite it: `trimmed`, `case`, `duration`, `number`, `{prefix}`, `{suffix}`." }
      refersTo: { type: string, description: "The output of another Kind that it holds, as KIND.OUTPUT." }
      pattern: { type: string }
      minLength: { $ref: "#/$defs/count" }
      maxLength: { $ref: "#/$defs/count" }
      min: { type: number }
      max: { type: number }
      values: { type: array, description: Those of an enum. }
      item-type: { $ref: "#/$defs/element" }
      value-type: { $ref: "#/$defs/element" }
      set: { type: boolean, description: The order of the list means nothing. }
      minItems: { $ref: "#/$defs/count" }
      maxItems: { $ref: "#/$defs/count" }
      fields: { $ref: "#/$defs/fields" }
  pipeline:
    type: object
    required: [steps]
    properties:
      steps: { $ref: "#/$defs/steps" }
      send: { enum: [all, declared, changed], description: Which fields an update is given. }
  steps: { type: array, items: { $ref: "#/$defs/step" } }
  paginate:
    type: object
    properties:
      by: { enum: [link, page, offset, cursor, url] }
      items: { type: string, description: The path to the list in each page. }
      total: { type: string, description: The path to the number of all items. }
      total-header: { type: string }
      max-pages: { $ref: "#/$defs/count" }
      param: { type: string }
      start: { $ref: "#/$defs/count" }
      next: { type: string, description: The path to the next cursor or URL. }
  read:
    type: object
    required: [url]
    properties:
      url: { type: string }
      auth: { type: string }
      headers: { type: object }
      query: { type: object }
      paginate: { $ref: "#/$defs/paginate" }
  common:
    type: object
    properties:
      when: { $ref: "#/$defs/condition", description: The step runs only if this holds. }
      result: { type: string, description: "Later steps read it as `${result.NAME}`." }
      for-each: { type: [array, object], description: "Runs the step for each `${item}`." }
      on-error: { enum: [fail, skip, retry] }
      max-retries: { $ref: "#/$defs/count" }
      backoff: { type: string, description: "Such as `fixed:1s` or `exponential:500ms`." }
  step:
    type: object
    maxProperties: 1
    additionalProperties: { $ref: "#/$defs/common", additionalProperties: true }
    properties:
      rest-call:
        $ref: "#/$defs/common"
        description: Sends a request.
        required: [url]
        properties:
          method: { type: string, examples: [GET, POST, PUT, PATCH, DELETE] }
          url: { type: string, description: "Starts with `/` or `${auth.NAME.endpoint}/`." }
          auth: { type: string, description: A name under `plugin.auth`. }
          headers: { type: object }
          query: { type: object }
          body: {}
          base: { description: An object to lay the body over. }
          without: { type: array, description: The keys of `base` to leave out., items: { type: string } }
          must-succeed: { type: boolean, description: Any other status fails the step even with a `result`. }
          response: { enum: [json, text] }
          paginate: { $ref: "#/$defs/paginate" }
          until:
            description: Repeats the request until a condition holds.
            type: [string, object]
            required: [condition]
            properties:
              condition: { $ref: "#/$defs/condition" }
              interval: { type: string }
              timeout: { type: string }
      find:
        $ref: "#/$defs/common"
        description: Finds one object, by whichever request is cheapest.
        properties:
          list: { $ref: "#/$defs/read" }
          filter: { type: object, description: A query that narrows the listing. }
          get: { $ref: "#/$defs/read" }
          at: { type: string, description: The path to the object in the answer to `get`. }
          absent: { type: array, items: { type: integer } }
          id: { type: string, description: "Where an object has its id, such as `id`." }
          match: { type: object }
      expand:
        $ref: "#/$defs/common"
        description: Goes on with one resource for each item.
        properties: { id: {}, spec: { type: object } }
      json-extract:
        $ref: "#/$defs/common"
        description: Picks values by a JSONPath.
        required: [input, path]
        properties: { input: {}, path: { type: string } }
      compare-state:
        $ref: "#/$defs/common"
        description: Says whether the resource is there.
        properties:
          absent-when: { $ref: "#/$defs/condition" }
          drifted-when: { $ref: "#/$defs/condition" }
          present-when: { $ref: "#/$defs/condition" }
      observe:
        $ref: "#/$defs/common"
        description: Reports what the server holds.
        properties: { id: {}, fields: { type: object }, outputs: { type: object }, loss: {} }
      assert:
        $ref: "#/$defs/common"
        description: Fails unless a condition holds.
        required: [condition]
        properties: { condition: { $ref: "#/$defs/condition" }, message: {} }
  primitive:
    type: object
    required: [steps]
    properties:
      name: { type: string }
      description: { type: string }
      parameters:
        type: object
        additionalProperties:
          type: object
          properties:
            type: { $ref: "#/$defs/type" }
            required: { type: boolean }
            default: {}
            description: { type: string }
      steps: { $ref: "#/$defs/steps" }
      result: {}
  policy:
    type: object
    required: [faultTypes, tiers]
    properties:
      faultTypes:
        { type: array, items: { enum: [PROVISION_FAILED, DEPROVISION_FAILED, NODE_DEGRADED] } }
      nodeTypes: { type: array, items: { type: string } }
      namespace: { type: string }
      tiers:
        type: array
        items:
          type: object
          required: [threshold, reviewNode]
          properties:
            threshold: { $ref: "#/$defs/count" }
            reviewNode:
              type: object
              properties:
                type: { type: string }
                humanGating: { enum: [NONE, PROVISION_ONLY, DEPROVISION_ONLY, ALL, true, false] }
                spec: {}
  situation:
    type: object
    required: [name, events, trigger, chain-mode]
    properties:
      name: { type: string }
      events: { type: array, items: { enum: [NODE_FAULTED, NODE_DRIFTED, NODE_RECOVERED] } }
      correlation-window: { type: string }
      correlation-key: {}
      chain-mode:
        type: object
        properties:
          streak: { $ref: "#/$defs/count" }
          count: { $ref: "#/$defs/count" }
          rate:
            type: [number, object]
            minimum: 0
            maximum: 1
            additionalProperties: false
            properties:
              threshold: { type: number, minimum: 0, maximum: 1 }
              window-size: { $ref: "#/$defs/count" }
      trigger: { enum: [create-case, emit-event] }
      trigger-mode: { enum: [fire-once, repeating] }

# Generated, so change the hints. A file that is edited is left alone. d6e36b24339e
plugin:
  type: vault-rate-limit-quota
  version: "0.1.0"
  description: "A limit on the requests that one client may make in an interval."
  auth:
    api: { credentialRef: vault }

spec:
  fields:
    block_interval: { type: string, normal: duration, clearWith: "0s", examples: ["1h", "2h"] }
    interval: { type: string, normal: duration, clearWith: "1s", examples: ["10s", "1m"] }
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    path:
      type: string
      normal: { suffix: / }
      clearWith: ""
      description: "A mount or a path below one. With none it is for the whole server."
      examples: [cubbyhole/, auth/token/]
    rate: { type: number, required: true, examples: [500, 1000] }

actual-state:
  steps:
    - find:
        get: { url: "/sys/quotas/rate-limit/${spec.name}" }
        at: "$.data"
        match: { name: "${spec.name}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.name}"
        fields:
          block_interval: "${result.it.block_interval}"
          interval: "${result.it.interval}"
          path: "${result.it.path}"
          rate: "${result.it.rate}"
        outputs: { name: "${result.it.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/sys/quotas/rate-limit/${spec.name}"
          body:
            block_interval: "${spec.block_interval}"
            interval: "${spec.interval}"
            path: "${spec.path}"
            rate: "${spec.rate}"
  update:
    send: all
    steps:
      - rest-call: { url: "/sys/quotas/rate-limit/${spec.name}", must-succeed: true, result: now }
      - rest-call:
          method: POST
          url: "/sys/quotas/rate-limit/${spec.name}"
          body:
            block_interval: "${spec.block_interval}"
            interval: "${spec.interval}"
            path: "${spec.path}"
            rate: "${spec.rate}"
          base: "${result.now.body.data}"
          without: [name]
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/sys/quotas/rate-limit/${spec.name}" }

list:
  steps:
    - rest-call:
        url: /sys/quotas/rate-limit/
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }

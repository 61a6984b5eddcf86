# Generated, so change the hints. A file that is edited is left alone. 0177c09c6d71
plugin:
  type: vault-aws-role
  version: "0.1.0"
  description: "What the AWS credentials that are issued under this name may do."
  auth:
    api: { credentialRef: vault }
  after:
    - kind: VaultMount
      id: "${spec.mount}"
  needs:
    - kind: VaultMount
      metadata: { name: needed }
      spec: { type: aws, path: needed-aws }

spec:
  fields:
    credential_type:
      type: enum
      values: [assumed_role, iam_user, federation_token, session_token]
      required: true
      examples: [assumed_role]
    default_sts_ttl: { type: string, normal: duration, clearWith: "0s", examples: ["1h", "2h"] }
    iam_groups: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    max_sts_ttl: { type: string, normal: duration, clearWith: "0s", examples: ["4h", "8h"] }
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultMount.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultMount/needed.path}"]
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    policy_arns:
      type: list
      item-type: string
      clearWith: []
      examples: [["arn:aws:iam::123456789012:policy/first"], ["arn:aws:iam::123456789012:policy/second"]]
    policy_document:
      type: string
      clearWith: ""
      description: "JSON with no white space between its parts, as `to_json` writes it."
      examples: ["{\"Version\":\"2012-10-17\",\"Id\":\"first\"}", "{\"Version\":\"2012-10-17\",\"Id\":\"second\"}"]
    role_arns:
      type: list
      item-type: string
      clearWith: []
      examples: [["arn:aws:iam::123456789012:role/first"], ["arn:aws:iam::123456789012:role/second"]]

actual-state:
  steps:
    - find: { get: { url: "/${spec.mount}/roles/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}/${spec.name}"
        fields:
          credential_type: "${result.it.credential_type}"
          default_sts_ttl: "${result.it.default_sts_ttl}"
          iam_groups: "${result.it.iam_groups}"
          max_sts_ttl: "${result.it.max_sts_ttl}"
          policy_arns: "${result.it.policy_arns}"
          policy_document: "${result.it.policy_document}"
          role_arns: "${result.it.role_arns}"
        outputs: { name: "${spec.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/roles/${spec.name}"
          body:
            credential_type: "${spec.credential_type}"
            default_sts_ttl: "${spec.default_sts_ttl}"
            iam_groups: "${spec.iam_groups}"
            max_sts_ttl: "${spec.max_sts_ttl}"
            policy_arns: "${spec.policy_arns}"
            policy_document: "${spec.policy_document}"
            role_arns: "${spec.role_arns}"
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/roles/${spec.name}"
          body:
            credential_type: "${spec.credential_type}"
            default_sts_ttl: "${spec.default_sts_ttl}"
            iam_groups: "${spec.iam_groups}"
            max_sts_ttl: "${spec.max_sts_ttl}"
            policy_arns: "${spec.policy_arns}"
            policy_document: "${spec.policy_document}"
            role_arns: "${spec.role_arns}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/${spec.mount}/roles/${spec.name}" }

list:
  steps:
    - rest-call: { url: /sys/mounts, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"aws\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }
    - rest-call:
        url: "/${spec.mount}/roles/"
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }

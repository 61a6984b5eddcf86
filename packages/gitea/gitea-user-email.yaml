plugin:
  type: gitea-user-email
  version: "0.1.0"
  description: A further email address of the token's user in Gitea.
  auth:
    api: { credentialRef: gitea }

spec:
  fields:
    email: { type: string, required: true, immutable: true, normal: case, examples: [one@example.org, two@example.org] }

actual-state:
  steps:
    - find:
        list: { url: "/user/emails", paginate: { items: "$" } }
        match: { email: "${spec.email}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe: { id: "${spec.email}" }

provisioner:
  provision:
    steps:
      - rest-call: { method: POST, url: /user/emails, body: { emails: ["${spec.email}"] } }
  update:
    steps:
      # Nothing can differ. Without this, a create that was cut short would be sent again, and refused.
      - rest-call: { url: /user/emails }
  deprovision:
    steps:
      # Gitea refuses to delete the primary one.
      - rest-call: { method: DELETE, url: /user/emails, body: { emails: ["${spec.email}"] } }

list:
  steps:
    - rest-call: { url: "/user/emails", paginate: { items: "$" }, result: all }
    - expand: { for-each: "${result.all.body}", when: "${item.primary} == false", spec: { email: "${item.email}" } }

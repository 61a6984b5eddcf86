plugin:
  type: gitea-user-key
  version: "0.1.0"
  description: An SSH key of a user in Gitea. The token must be an administrator's.
  auth:
    api: { credentialRef: gitea }
  after:
    - { kind: GiteaUser, id: "${spec.user}" }
  needs:
    - { kind: GiteaUser, metadata: { name: needed-one }, spec: { name: needed-one, email: needed-one@example.org, password: never-used-1 } }
    - { kind: GiteaUser, metadata: { name: needed-two }, spec: { name: needed-two, email: needed-two@example.org, password: never-used-1 } }

spec:
  fields:
    user: { type: string, required: true, immutable: true, refersTo: GiteaUser.name, examples: [needed-one, needed-two] }
    title: { type: string, required: true, immutable: true, examples: [first, second] }
    key:
      description: The public key, as a line of `authorized_keys`. Its comment is not compared.
      type: string
      required: true
      immutable: true
      examples:
        - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIJyfOvsR2HHFQU2BpxD270Jxw8ra8oM1/fV3mE0xG6Y0 first
        - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHxxhLFHQ4c/81MY4lziaY0+Nnv1FaO6w5oQp5Rp2l5B

actual-state:
  steps:
    - gitea-get: { path: "/users/${spec.user}", filter: "@.login == ${spec.user}", result: user }
    - find:
        when: "${result.user} != null"
        list: { url: "/users/${spec.user}/keys", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 } }
        id: id
        match: { title: "${spec.title}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          title: "${result.it.title}"
          key: "${spec.key if (spec.key | default('') | split)[:2] == (result.it.key | split)[:2] else result.it.key}"
        outputs:
          fingerprint: "${result.it.fingerprint}"

provisioner:
  provision:
    steps:
      - gitea-need-user: { name: "${spec.user}" }
      - rest-call:
          method: POST
          url: "/admin/users/${spec.user}/keys"
          body:
            title: "${spec.title}"
            key: "${spec.key}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
  deprovision:
    steps:
      - gitea-get: { path: "/users/${spec.user}", filter: "@.login == ${spec.user}", result: user }
      - rest-call: { when: "${result.user} != null", method: DELETE, url: "/admin/users/${spec.user}/keys/${self.id}" }

list:
  steps:
    - rest-call: { url: "/admin/users", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { user: "${item.login}" } }
    - rest-call: { url: "/users/${spec.user}/keys", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", id: "${item.id}", spec: { title: "${item.title}" } }

plugin:
  type: gitea-deploy-key
  version: "0.1.0"
  description: An SSH key with access to one repository in Gitea.
  auth:
    api: { credentialRef: gitea }
  after:
    - { kind: GiteaRepo, id: "${spec.org}/${spec.repo}" }
  needs:
    - { kind: GiteaOrg, metadata: { name: needed }, spec: { name: needed } }
    - { kind: GiteaRepo, metadata: { name: needed }, spec: { org: needed, name: needed } }

spec:
  fields:
    org: { type: string, required: true, immutable: true, refersTo: GiteaOrg.name, example: needed }
    repo: { type: string, required: true, immutable: true, refersTo: GiteaRepo.name, example: needed }
    title: { type: string, required: true, immutable: true, examples: [first, second] }
    key:
      description: The public key, as a line of `authorized_keys`. Its comment is not compared.
      type: string
      required: true
      immutable: true
      examples:
        - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIJyfOvsR2HHFQU2BpxD270Jxw8ra8oM1/fV3mE0xG6Y0 first
        - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHxxhLFHQ4c/81MY4lziaY0+Nnv1FaO6w5oQp5Rp2l5B
    read_only: { type: boolean, default: true, immutable: true, examples: [true, false] }

actual-state:
  steps:
    - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
    - find:
        when: "${result.repo} != null"
        list: { url: "/repos/${spec.org}/${spec.repo}/keys", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 } }
        get: { url: "/repos/${spec.org}/${spec.repo}/keys/${self.id}" }
        id: id
        match: { title: "${spec.title}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          title: "${result.it.title}"
          read_only: "${result.it.read_only}"
          key: "${spec.key if (spec.key | default('') | split)[:2] == (result.it.key | split)[:2] else result.it.key}"
        outputs:
          fingerprint: "${result.it.fingerprint}"

provisioner:
  provision:
    steps:
      - gitea-need-repo: { org: "${spec.org}", name: "${spec.repo}" }
      - rest-call:
          method: POST
          url: "/repos/${spec.org}/${spec.repo}/keys"
          body:
            title: "${spec.title}"
            key: "${spec.key}"
            read_only: "${spec.read_only}"
          must-succeed: true
          result: made
      - observe: { id: "${result.made.body.id}" }
  deprovision:
    steps:
      - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
      - rest-call: { when: "${result.repo} != null", method: DELETE, url: "/repos/${spec.org}/${spec.repo}/keys/${self.id}" }

list:
  steps:
    - rest-call: { url: "/orgs", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { org: "${item.name}" } }
    - rest-call: { url: "/orgs/${spec.org}/repos", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { repo: "${item.name}" } }
    - rest-call: { url: "/repos/${spec.org}/${spec.repo}/keys", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", id: "${item.id}", spec: { title: "${item.title}" } }

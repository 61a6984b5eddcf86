plugin:
  type: gitea-org
  version: "0.1.0"
  description: An organisation in Gitea.
  auth:
    api: { credentialRef: gitea }

spec:
  fields:
    name: { type: string, required: true, immutable: true, maxLength: 40, examples: [first, second] }
    visibility: { type: enum, values: [public, limited, private], default: private, example: public }
    full_name: { type: string, clearWith: "", maxLength: 100, examples: [The first, The second] }
    description: { type: string, clearWith: "", maxLength: 255, examples: [One, Two] }
    website: { type: string, clearWith: "", examples: ["https://example.org", "https://example.net"] }
    location: { type: string, clearWith: "", maxLength: 50, examples: [Lisbon, Luanda] }

actual-state:
  steps:
    - gitea-get-org: { name: "${spec.name}", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.name}"
        fields:
          visibility: "${result.it.visibility}"
          full_name: "${result.it.full_name}"
          description: "${result.it.description}"
          website: "${result.it.website}"
          location: "${result.it.location}"
        outputs:
          name: "${result.it.name}"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/orgs"
          body:
            username: "${spec.name}"
            visibility: "${spec.visibility}"
            full_name: "${spec.full_name}"
            description: "${spec.description}"
            website: "${spec.website}"
            location: "${spec.location}"
  update:
    send: all
    steps:
      # Gitea empties each text that an edit leaves out.
      - rest-call:
          method: PATCH
          url: "/orgs/${spec.name}"
          body:
            visibility: "${spec.visibility}"
            full_name: "${spec.full_name}"
            description: "${spec.description}"
            website: "${spec.website}"
            location: "${spec.location}"
  deprovision:
    steps:
      - gitea-get-org: { name: "${spec.name}", result: it }
      # Gitea refuses while the organisation has a repository or a package.
      - rest-call: { when: "${result.it} != null", method: DELETE, url: "/orgs/${spec.name}" }

list:
  steps:
    - rest-call: { url: "/orgs", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    - expand: { for-each: "${result.all.body}", spec: { name: "${item.name}" } }

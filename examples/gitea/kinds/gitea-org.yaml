plugin:
  type: gitea-org
  version: 1
  description: An organisation in Gitea.
  auth:
    gitea: { credentialRef: gitea }

spec:
  fields:
    name: { type: string, required: true, immutable: true, maxLength: 40, examples: [first, second] }
    visibility: { type: enum, values: [public, limited, private], default: private, example: public }
    # Gitea empties each of these that an edit leaves out, so none can be left unmanaged.
    fullName: { type: string, default: "", maxLength: 100, examples: [The first, The second] }
    description: { type: string, default: "", maxLength: 255, examples: [One, Two] }
    website: { type: string, default: "", examples: ["https://example.org", "https://example.net"] }
    location: { type: string, default: "", maxLength: 50, examples: [Lisbon, Luanda] }

actual-state:
  steps:
    - gitea-get: { path: "/orgs/${spec.name}", filter: "@.name == ${spec.name}", result: org }
    - compare-state: { absent-when: "${result.org} == null", present-when: "${result.org} != null" }
    - observe:
        id: "${spec.name}"
        fields:
          visibility: "${result.org.visibility}"
          fullName: "${result.org.full_name}"
          description: "${result.org.description}"
          website: "${result.org.website}"
          location: "${result.org.location}"

primitives:
  save:
    parameters:
      method: { type: string, required: true }
      path: { type: string, required: true }
    steps:
      - rest-call:
          method: "${param.method}"
          url: "${auth.gitea.endpoint}${param.path}"
          body:
            username: "${spec.name}"
            visibility: "${spec.visibility}"
            full_name: "${spec.fullName}"
            description: "${spec.description}"
            website: "${spec.website}"
            location: "${spec.location}"

provisioner:
  provision:
    steps:
      - save: { method: POST, path: /orgs }
  update:
    steps:
      - save: { method: PATCH, path: "/orgs/${spec.name}" }
  deprovision:
    steps:
      - gitea-get: { path: "/orgs/${spec.name}", filter: "@.name == ${spec.name}", result: org }
      # Gitea refuses while the organisation has a repository.
      - rest-call: { when: "${result.org} != null", method: DELETE, url: "/orgs/${spec.name}" }

plugin:
  type: gitea-topic
  version: "0.1.0"
  description: One topic of a repository in Gitea whose `topics` no manifest sets.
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
    name: { type: string, required: true, immutable: true, pattern: "^[a-z0-9][a-z0-9.-]{0,34}$", examples: [first, second] }

actual-state:
  steps:
    - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
    - compare-state:
        absent-when: "${result.repo} == null or not ${result.repo.topics} contains ${spec.name}"
        present-when: "${result.repo} != null"
    - observe: { id: "${spec.org}/${spec.repo}/${spec.name}" }

provisioner:
  provision:
    steps:
      - gitea-need-repo: { org: "${spec.org}", name: "${spec.repo}" }
      - rest-call: { method: PUT, url: "/repos/${spec.org}/${spec.repo}/topics/${spec.name}" }
  deprovision:
    steps:
      - gitea-get-repo: { org: "${spec.org}", name: "${spec.repo}", result: repo }
      - rest-call: { when: "${result.repo} != null", method: DELETE, url: "/repos/${spec.org}/${spec.repo}/topics/${spec.name}" }

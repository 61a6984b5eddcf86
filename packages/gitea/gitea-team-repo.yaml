plugin:
  type: gitea-team-repo
  version: "0.1.0"
  description: One repository of a team in Gitea whose `repositories` no manifest sets.
  auth:
    api: { credentialRef: gitea }
  after:
    - GiteaTeam
    - { kind: GiteaRepo, id: "${spec.org}/${spec.repo}" }
  needs:
    - { kind: GiteaOrg, metadata: { name: needed }, spec: { name: needed } }
    - { kind: GiteaTeam, metadata: { name: needed }, spec: { org: needed, name: needed } }
    - { kind: GiteaRepo, metadata: { name: needed }, spec: { org: needed, name: needed } }
    - { kind: GiteaRepo, metadata: { name: spare }, spec: { org: needed, name: spare } }

spec:
  fields:
    org: { type: string, required: true, immutable: true, refersTo: GiteaOrg.name, example: needed }
    team: { type: string, required: true, immutable: true, refersTo: GiteaTeam.name, example: needed }
    repo: { type: string, required: true, immutable: true, refersTo: GiteaRepo.name, examples: [needed, spare] }

actual-state:
  steps:
    - gitea-get-team: { org: "${spec.org}", name: "${spec.team}", result: team }
    - gitea-get: { when: "${result.team} != null", path: "/teams/${result.team.id}/repos/${spec.org}/${spec.repo}", filter: "@.name == ${spec.repo}", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe: { id: "${spec.org}/${spec.team}/${spec.repo}" }

provisioner:
  provision:
    steps:
      - gitea-get-team: { org: "${spec.org}", name: "${spec.team}", result: team }
      - assert:
          condition: "${result.team} != null"
          message: "there is no team ${spec.team} in ${spec.org}; letter case counts"
      - gitea-need-repo: { org: "${spec.org}", name: "${spec.repo}" }
      - rest-call: { method: PUT, url: "/teams/${result.team.id}/repos/${spec.org}/${spec.repo}" }
  deprovision:
    steps:
      - gitea-get-team: { org: "${spec.org}", name: "${spec.team}", result: team }
      - gitea-get: { when: "${result.team} != null", path: "/teams/${result.team.id}/repos/${spec.org}/${spec.repo}", filter: "@.name == ${spec.repo}", result: it }
      - rest-call: { when: "${result.it} != null", method: DELETE, url: "/teams/${result.team.id}/repos/${spec.org}/${spec.repo}" }

plugin:
  type: gitea-team-member
  version: "0.1.0"
  description: One member of a team in Gitea whose `members` no manifest sets, such as Owners.
  auth:
    api: { credentialRef: gitea }
  after:
    - GiteaTeam
    - { kind: GiteaUser, id: "${spec.user}" }
  needs:
    - { kind: GiteaOrg, metadata: { name: needed }, spec: { name: needed } }
    - { kind: GiteaTeam, metadata: { name: needed }, spec: { org: needed, name: needed } }
    - { kind: GiteaUser, metadata: { name: needed-one }, spec: { name: needed-one, email: needed-one@example.org, password: never-used-1 } }
    - { kind: GiteaUser, metadata: { name: needed-two }, spec: { name: needed-two, email: needed-two@example.org, password: never-used-1 } }

spec:
  fields:
    org: { type: string, required: true, immutable: true, refersTo: GiteaOrg.name, example: needed }
    team: { type: string, required: true, immutable: true, refersTo: GiteaTeam.name, example: needed }
    user: { type: string, required: true, immutable: true, refersTo: GiteaUser.name, examples: [needed-one, needed-two] }

actual-state:
  steps:
    - gitea-get-team: { org: "${spec.org}", name: "${spec.team}", result: team }
    - gitea-get: { when: "${result.team} != null", path: "/teams/${result.team.id}/members/${spec.user}", filter: "@.login == ${spec.user}", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe: { id: "${spec.org}/${spec.team}/${spec.user}" }

provisioner:
  provision:
    steps:
      - gitea-get-team: { org: "${spec.org}", name: "${spec.team}", result: team }
      - assert:
          condition: "${result.team} != null"
          message: "there is no team ${spec.team} in ${spec.org}; letter case counts"
      - gitea-need-user: { name: "${spec.user}" }
      - rest-call: { method: PUT, url: "/teams/${result.team.id}/members/${spec.user}" }
  deprovision:
    steps:
      - gitea-get-team: { org: "${spec.org}", name: "${spec.team}", result: team }
      - gitea-get: { when: "${result.team} != null", path: "/teams/${result.team.id}/members/${spec.user}", filter: "@.login == ${spec.user}", result: it }
      - rest-call: { when: "${result.it} != null", method: DELETE, url: "/teams/${result.team.id}/members/${spec.user}" }

# The desk's tickets as a YAML Kind. Until the id is known, the create's token finds one.
plugin:
  type: ticket
  version: 1
  apiVersion: example.org/v1
  auth: { desk: { credentialRef: api } }

spec:
  fields:
    name: { type: string, required: true, immutable: true }
    title: { type: string }
    labels: { type: map, value-type: string }
    pin: { type: string, sensitive: true }

actual-state:
  steps:
    - rest-call: { when: "${self.id} == null", url: /tickets, query: { token: "${self.token}" }, result: listed }
    - json-extract: { when: "${self.id} == null", input: "${result.listed.body}", path: "$[*].id", result: same }
    - observe: { when: "${result.same.count} == 1", id: "${result.same.value}" }
    - rest-call: { when: "${self.id} != null", url: "/tickets/${self.id}", result: got }
    - compare-state:
        absent-when: "${self.id} == null or ${result.got.status} == 404"
        present-when: "${result.got.status} == 200"
    - observe:
        fields:
          title: "${result.got.body.title}"
          labels: "${result.got.body.labels}"
          pin: "${result.got.body.pin}"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /tickets
          body: &ticket
            name: "${spec.name}"
            title: "${spec.title}"
            labels: "${spec.labels}"
            pin: "${spec.pin}"
            token: "${self.token}"
          result: made
      - observe: { id: "${result.made.body.id}" }
  update:
    steps:
      - rest-call: { method: PUT, url: "/tickets/${self.id}", body: *ticket }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/tickets/${self.id}" }

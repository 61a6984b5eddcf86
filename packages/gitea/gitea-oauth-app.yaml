# Generated, so change the hints. A file that is edited is left alone. 6dc8a89ac11f
plugin:
  type: gitea-oauth-app
  version: "0.1.0"
  description: "An OAuth2 application of the token's user in Gitea."
  auth:
    api: { credentialRef: gitea }
  sensitiveOutputs: [client_secret]

spec:
  fields:
    confidential_client: { type: boolean, immutable: true, default: true, examples: [true, false] }
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    redirect_uris:
      type: list
      item-type: string
      required: true
      immutable: true
      examples: [["http://127.0.0.1:9/first"], ["http://127.0.0.1:9/second"]]
    skip_secondary_authorization: { type: boolean, immutable: true, default: false, examples: [true, false] }

actual-state:
  steps:
    - find:
        list:
          url: /user/applications/oauth2
          query: { limit: 100 }
          paginate: { by: page, param: page, start: 1 }
        get: { url: "/user/applications/oauth2/${self.id}" }
        id: id
        match: { name: "${spec.name}" }
        result: it
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${result.it.id}"
        fields:
          confidential_client: "${result.it.confidential_client}"
          name: "${result.it.name}"
          redirect_uris: "${result.it.redirect_uris}"
          skip_secondary_authorization: "${result.it.skip_secondary_authorization}"
        outputs: { client_id: "${result.it.client_id}", id: "${result.it.id}", name: "${result.it.name}" }
        loss: "its client id will stop working, and its users' grants will be deleted"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: /user/applications/oauth2
          body:
            confidential_client: "${spec.confidential_client}"
            name: "${spec.name}"
            redirect_uris: "${spec.redirect_uris}"
            skip_secondary_authorization: "${spec.skip_secondary_authorization}"
          must-succeed: true
          result: made
      - observe:
          id: "${result.made.body.id}"
          outputs: { client_secret: "${result.made.body.client_secret}" }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/user/applications/oauth2/${self.id}" }

list:
  steps:
    - rest-call:
        url: /user/applications/oauth2
        query: { limit: 100 }
        paginate: { by: page, param: page, start: 1 }
        result: all
    - expand: { for-each: "${result.all.body}", id: "${item.id}", spec: { name: "${item.name}" } }

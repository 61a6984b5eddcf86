# Generated, so change the hints. A file that is edited is left alone. b47efdb664d2
plugin:
  type: gitea-user-settings
  version: "0.1.0"
  description: "The profile of the token's user in Gitea."
  auth:
    api: { credentialRef: gitea }
  setting: true

spec:
  fields:
    description: { type: string, clearWith: "", examples: [first, second] }
    full_name: { type: string, clearWith: "", examples: [first, second] }
    hide_activity: { type: boolean, clearWith: false, examples: [true, false] }
    hide_email: { type: boolean, clearWith: false, examples: [true, false] }
    location: { type: string, clearWith: "", examples: [first, second] }
    website: { type: string, clearWith: "", examples: ["https://example.org", "https://example.net"] }

actual-state:
  steps:
    - find: { get: { url: /user/settings }, result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: setting
        fields:
          description: "${result.it.description}"
          full_name: "${result.it.full_name}"
          hide_activity: "${result.it.hide_activity}"
          hide_email: "${result.it.hide_email}"
          location: "${result.it.location}"
          website: "${result.it.website}"

provisioner:
  provision:
    steps:
      - rest-call:
          method: PATCH
          url: /user/settings
          body:
            description: "${spec.description}"
            full_name: "${spec.full_name}"
            hide_activity: "${spec.hide_activity}"
            hide_email: "${spec.hide_email}"
            location: "${spec.location}"
            website: "${spec.website}"
  update:
    send: declared
    steps:
      - rest-call:
          method: PATCH
          url: /user/settings
          body:
            description: "${spec.description}"
            full_name: "${spec.full_name}"
            hide_activity: "${spec.hide_activity}"
            hide_email: "${spec.hide_email}"
            location: "${spec.location}"
            website: "${spec.website}"

list:
  steps: []

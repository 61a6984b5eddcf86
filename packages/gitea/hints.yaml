# Gitea answers for a renamed organisation or repository under its old name. No hint can check that,
# so the Kinds below one of those are written by hand. These belong to the token's own user.
version: 0.1.0
description: Organisations, repositories, teams, users and their settings in Gitea.
only: true
prose: false
resources:
  OauthApp:
    path: /user/applications/oauth2/{id}
    description: An OAuth2 application of the token's user in Gitea.
    key: [name]
    issued: [client_secret]
    outputs: [client_id]
    update: none # an edit would issue a new secret, and break whoever holds the old one
    loses: its client id will stop working, and its users' grants will be deleted
    fields:
      name: { required: true }
      redirect_uris: { required: true, examples: [["http://127.0.0.1:9/first"], ["http://127.0.0.1:9/second"]] }
      confidential_client: { default: true }
      skip_secondary_authorization: { default: false }
  UserVariable:
    path: /user/actions/variables/{variablename}
    description: An Actions variable of the token's user in Gitea.
    parameters: { variablename: name }
    create: POST
    update: PUT
    outputs: []
    write: replace
    fields:
      name: { pattern: "^[A-Z_][A-Z0-9_]*$", examples: [FIRST, SECOND] }
      value: { readAs: data }
  UserSettings:
    path: /user/settings
    description: The profile of the token's user in Gitea.
    setting: true
    pick: [full_name, description, website, location, hide_email, hide_activity]
    fields:
      website: { examples: ["https://example.org", "https://example.net"] }
      "hide_*": { clearWith: false }

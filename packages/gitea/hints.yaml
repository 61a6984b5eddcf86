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
    write: replace
    loses: its client id will stop working, and its users' grants will be deleted
    fields:
      redirect_uris: { required: true, examples: [["http://127.0.0.1:9/first"], ["http://127.0.0.1:9/second"]] }
      confidential_client: { default: true }
      skip_secondary_authorization: { default: false }
  UserVariable:
    path: /user/actions/variables/{variablename}
    description: An Actions variable of the token's user in Gitea.
    parameters: { variablename: name }
    write: replace
    fields:
      name: { normal: case, examples: [FIRST, second] }
      value: { readAs: data }
  UserSettings:
    path: /user/settings
    description: The profile of the token's user in Gitea.
    setting: true
    pick: [full_name, description, website, location, hide_email, hide_activity]
    fields:
      website: { examples: ["https://example.org", "https://example.net"] }
      "hide_*": { clearWith: false }

plugin:
  type: gitea-user
  version: "0.1.0"
  description: A user of Gitea. The token must be an administrator's.
  auth:
    api: { credentialRef: gitea }

spec:
  fields:
    name: { type: string, required: true, immutable: true, maxLength: 40, examples: [first-user, second-user] }
    email: { type: string, required: true, normal: case, examples: [first@example.org, second@example.org] }
    password:
      description: Needed to make the user. It is set again only when it changes here, and stays if it is taken out.
      type: string
      sensitive: true
      clearWith: ""
      examples: [first-Password-1, second-Password-2]
    must_change_password:
      description: At the next sign-in. It is true for a new user unless it is set.
      type: boolean
      clearWith: null
      examples: [false, true]
    full_name: { type: string, clearWith: "", maxLength: 100, examples: [The first, The second] }
    visibility: { type: enum, values: [public, limited, private], clearWith: public, examples: [limited, private] }
    admin: { type: boolean, clearWith: false, examples: [false, true] }
    active: { type: boolean, clearWith: true, examples: [true, false] }
    restricted: { type: boolean, clearWith: false, examples: [true, false] }
    prohibit_login: { type: boolean, clearWith: false, examples: [false, true] }
    allow_create_organization: { type: boolean, clearWith: true, examples: [false, true] }
    max_repo_creation: { type: integer, min: -1, clearWith: -1, examples: [0, 5] }

actual-state:
  steps:
    - gitea-get: { path: "/users/${spec.name}", filter: "@.login == ${spec.name}", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    # Gitea shows an organisation as a user too.
    - gitea-get-org: { name: "${spec.name}", result: org }
    - assert: { condition: "${result.org} == null", message: "${spec.name} is an organisation" }
    - observe:
        id: "${spec.name}"
        fields:
          email: "${result.it.email}"
          full_name: "${result.it.full_name}"
          visibility: "${result.it.visibility}"
          admin: "${result.it.is_admin}"
          active: "${result.it.active}"
          restricted: "${result.it.restricted}"
          prohibit_login: "${result.it.prohibit_login}"
        outputs:
          id: "${result.it.id}"
          name: "${result.it.login}"
        loss: the user's keys and tokens will be deleted, and their comments will lose their author

primitives:
  edit:
    steps:
      - gitea-get: { path: "/users/${spec.name}", filter: "@.login == ${spec.name}", result: it }
      - rest-call:
          method: PATCH
          url: "/admin/users/${spec.name}"
          body:
            full_name: "${spec.full_name}"
            visibility: "${spec.visibility}"
            admin: "${spec.admin}"
            active: "${spec.active}"
            restricted: "${spec.restricted}"
            prohibit_login: "${spec.prohibit_login}"
            max_repo_creation: "${spec.max_repo_creation}"
            allow_create_organization: "${spec.allow_create_organization}"
            must_change_password: "${spec.must_change_password if diff.must_change_password.changed}"
            email: "${spec.email if diff.email.changed}"
            password: "${spec.password if diff.password.changed}"
            # Gitea insists on these two, which say how the user signs in.
            login_name: "${result.it.login_name | default(spec.name, true)}"
            source_id: "${result.it.source_id}"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/admin/users"
          body:
            username: "${spec.name}"
            email: "${spec.email}"
            password: "${spec.password}"
            must_change_password: "${spec.must_change_password}"
            full_name: "${spec.full_name}"
            visibility: "${spec.visibility}"
            restricted: "${spec.restricted}"
      - edit: {}
  update:
    steps:
      - edit: {}
  deprovision:
    steps:
      - gitea-get: { path: "/users/${spec.name}", filter: "@.login == ${spec.name}", result: it }
      # Gitea refuses while the user owns a repository or is in an organisation.
      - rest-call: { when: "${result.it} != null", method: DELETE, url: "/admin/users/${spec.name}" }

list:
  steps:
    - rest-call: { url: /user, must-succeed: true, result: me }
    - rest-call: { url: "/admin/users", query: { limit: 50 }, paginate: { by: page, param: page, start: 1 }, result: all }
    # The token's own user cannot be removed.
    - expand:
        for-each: "${result.all.body}"
        when: "${item.id} != ${result.me.body.id}"
        spec: { name: "${item.login}" }

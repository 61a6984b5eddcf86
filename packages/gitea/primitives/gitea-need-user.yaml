# Gitea would take the name in any letter case, or an old name, but what was made could not be found by it.
primitive:
  name: gitea-need-user
  parameters:
    name: { type: string, required: true }
  steps:
    - gitea-get: { path: "/users/${param.name}", filter: "@.login == ${param.name}", result: user }
    - assert:
        condition: "${result.user} != null"
        message: "there is no user ${param.name}; letter case counts"

stack: forge
manifests: [forge.yaml]
vars:
  org: acme
  developers: [alice, bob]
  ci: http://127.0.0.1:8000/hook
  hookSecret: { env: HOOK_SECRET, sensitive: true }
endpoints:
  gitea:
    url: { env: GITEA_URL }
    auth: { bearer: { env: GITEA_TOKEN } }
grants:
  GiteaOrg: { http: [gitea] }
  GiteaRepo: { http: [gitea] }
  GiteaTeam: { http: [gitea] }
  GiteaHook: { http: [gitea] }

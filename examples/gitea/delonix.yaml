stack: forge
manifests: [forge.yaml]
vars:
  org: acme
  developers: [alice, bob]
  ci: http://127.0.0.1:9/hook
  hookSecret: { env: HOOK_SECRET, sensitive: true }
endpoints:
  gitea:
    url: { env: GITEA_URL }
    auth: { bearer: { env: GITEA_TOKEN } }
grants:
  gitea: { http: [gitea] }

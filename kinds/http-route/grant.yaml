http: [caddy]
secrets: ["*"]
firewall:
  stages: [publish]
  links: [dlx]
  ports: [1]

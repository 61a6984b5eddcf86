firewall:
  stages: [path]
  links: [dlx]

firewall:
  stages: [egress, ingress]
  links: [dlx]

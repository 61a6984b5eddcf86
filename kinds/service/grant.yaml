dns:
  links: [dlx]
firewall:
  stages: [balance, publish]
  links: [dlx]
  ports: ["1-65535"]
  addresses: [10.0.0.0/8, 100.64.0.0/10, 172.16.0.0/12, 192.168.0.0/16]

containers:
  registries: ["*"]
  run: true
  volumesOf: [Volume]
dns:
  links: [dlx]
files:
  read: [.]
firewall:
  stages: [publish, pin]
  links: [dlx]
  ports: ["1-65535"]
links:
  names: [dlx]
  subnets: [0.0.0.0/0]
secrets: ["*"]

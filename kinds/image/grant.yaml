containers:
  registries: ["*"]
secrets: ["*"]

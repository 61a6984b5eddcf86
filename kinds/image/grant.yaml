containers:
  registries: ["*"]
files:
  read: [.]
secrets: ["*"]

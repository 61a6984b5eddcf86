files:
  read: [.]
secrets:
  write: ["*"]

files:
  write: [.]
  dataOf: [Volume]
secrets: ["*"]

files:
  write: [.]
  dataOf: [Volume]

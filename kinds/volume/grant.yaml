files:
  write: [.]

grants:
  TextBlock:
    files: { write: [out] }

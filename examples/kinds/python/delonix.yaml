grants:
  JsonSettings:
    files: { write: [out] }

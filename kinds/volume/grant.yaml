files:
  write: [.]
mounts:
  tmpfs: true

files:
  read: [.]
# It names the Secrets that it lowers to. A Kind that lowers is never given a value.
secrets: ["*"]
lowersTo: [KubernetesObject, Secret]

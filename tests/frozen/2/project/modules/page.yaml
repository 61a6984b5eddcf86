plugin: { type: page, version: 1, apiVersion: example.org/v1 }
spec: { fields: { text: { type: string } } }
resources:
  - { apiVersion: delonix.io/v1, kind: Secret, metadata: { name: key }, spec: { generate: { word: { length: 16 } } } }
  - apiVersion: delonix.io/v1
    kind: File
    metadata: { name: text }
    spec: { path: "out/${self.name}", content: "${spec.text} ${secret.key.word}" }
outputs:
  text: ${spec.text}

apiVersion: example.org/v1
kind: JsonSettings
metadata: { name: editor }
spec:
  path: out/settings.json
  settings: { theme: dark, tabSize: 4 }

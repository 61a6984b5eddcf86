apiVersion: example.org/v1
kind: TextBlock
metadata: { name: hosts }
spec:
  path: out/hosts
  text: |
    10.0.0.2 db
    10.0.0.3 cache

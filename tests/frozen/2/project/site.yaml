apiVersion: delonix.io/v1
kind: File
metadata: { name: version, lifecycle: { observe: true } }
spec: { path: VERSION }
---
apiVersion: example.org/v1
kind: Page
metadata: { name: news }
spec: { text: "${ref.File/version.content}" }
---
apiVersion: delonix.io/v1
kind: File
metadata: { name: cert, lifecycle: { createFirst: true } }
spec: { path: out/new }
---
apiVersion: delonix.io/v1
kind: File
metadata: { name: user }
spec: { path: out/user, content: "${ref.File/cert.path | basename}" }

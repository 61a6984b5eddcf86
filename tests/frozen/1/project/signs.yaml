apiVersion: example.org/v1
kind: Banner
metadata: { name: sign }
spec: { path: out/sign, text: "${var.text}" }

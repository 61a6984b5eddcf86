http: [kubernetes]
secrets: ["*"]

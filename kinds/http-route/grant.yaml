http: [caddy]
secrets: ["*"]

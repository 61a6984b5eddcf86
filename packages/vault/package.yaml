# Generated, so change the hints. A file that is edited is left alone. 6edd7cd0fc85
name: vault
version: "0.1.0"
description: "Mounts, policies, roles, identities and settings of HashiCorp Vault."

name: postgres
version: 0.1.0
description: Roles, databases, schemas, extensions and privileges in PostgreSQL.

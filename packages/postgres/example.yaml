# A database that an application owns, and a role that may read all that it makes there.
apiVersion: plugins.delonix.io/v1alpha1
kind: PostgresRole
metadata: { name: shop }
spec: { name: shop, login: true, password: change-me-first }
---
apiVersion: plugins.delonix.io/v1alpha1
kind: PostgresRole
metadata: { name: analyst }
spec: { name: analyst }
---
apiVersion: plugins.delonix.io/v1alpha1
kind: PostgresDatabase
metadata: { name: shop }
spec: { name: shop, owner: shop }
---
apiVersion: plugins.delonix.io/v1alpha1
kind: PostgresSchema
metadata: { name: sales }
spec: { database: shop, name: sales, owner: shop }
---
apiVersion: plugins.delonix.io/v1alpha1
kind: PostgresExtension
metadata: { name: citext }
spec: { database: shop, name: citext, schema: sales }
---
apiVersion: plugins.delonix.io/v1alpha1
kind: PostgresGrant
metadata: { name: analyst-sales }
spec: { database: shop, role: analyst, on: schema, schema: sales, privileges: [USAGE] }
---
apiVersion: plugins.delonix.io/v1alpha1
kind: PostgresDefaultPrivileges
metadata: { name: analyst-reads }
spec: { database: shop, schema: sales, owner: shop, role: analyst, on: tables, privileges: [SELECT] }

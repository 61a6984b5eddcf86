# Vault describes only what is mounted. Before generating, mount each of these at a path equal to its type:
# auth: azure cert gcp jwt kubernetes ldap okta radius userpass
# secrets: aws consul database kubernetes ldap nomad pki ssh totp transit
# The description is then at vault:/v1/sys/internal/specs/openapi?generic_mount_paths=true
version: 0.1.0
description: Mounts, policies, roles, identities and settings of HashiCorp Vault.
only: true
prose: false

all:
  create: POST
  envelope: data
  query: { list: true }
  paginate: { items: "$.data.keys" }
  whole: false
  outputs: []
  # A resource has only the fields that it names.
  pick: []
  parameters: { "*_mount_path": mount, role_name: name, role: name }
  fields:
    mount: { description: The path at which its engine or auth method is mounted. }

resources:
  # The system

  AclPolicy:
    path: /sys/policies/acl/{name}
    description: An ACL policy.
    listedWhen: not ${item} in ["root", "default", "default-ceiling"]
    fields:
      name: { pattern: "^[^A-Z]+$", description: In small letters. }
      policy:
        required: true
        description: The rules, in HCL or JSON.
        examples: ['path "first/*" { capabilities = ["read"] }', 'path "second/*" { capabilities = ["list"] }']
  PasswordPolicy:
    path: /sys/policies/password/{name}
    description: The rules by which Vault makes up a password.
    fields:
      policy:
        required: true
        description: The rules, in HCL.
        examples:
          - "length = 20\nrule \"charset\" { charset = \"abcdef012345\" }\n"
          - "length = 32\nrule \"charset\" { charset = \"abcdef012345\" }\n"
  RateLimitQuota:
    path: /sys/quotas/rate-limit/{name}
    description: A limit on the requests that one client may make in an interval.
    write: readFirst
    fields:
      path: { description: A mount or a path below one. With none it is for the whole server., normal: { suffix: / }, examples: [cubbyhole/, auth/token/] }
      rate: { required: true, examples: [500, 1000] }
      interval: { type: string, normal: duration, clearWith: 1s, examples: [10s, 1m] }
      block_interval: &duration { type: string, normal: duration, clearWith: 0s, examples: [1h, 2h] }
  QuotaConfig:
    path: /sys/quotas/config
    description: What all rate limits have in common.
    setting: true
    write: replace
    fields:
      enable_rate_limit_audit_logging: &off { clearWith: false }
      enable_rate_limit_response_headers: *off
      absolute_rate_limit_exempt_paths: { examples: [[sys/health], [sys/leader]] }
      rate_limit_exempt_paths:
        examples: [[sys/health], [sys/health, sys/seal-status]]
        clearWith:
          - sys/generate-recovery-token/attempt
          - sys/generate-recovery-token/update
          - sys/generate-root/attempt
          - sys/generate-root/update
          - sys/health
          - sys/seal-status
          - sys/unseal
  KeyRotation:
    path: /sys/rotate/config
    description: When Vault rotates the key that encrypts its storage.
    setting: true
    fields:
      interval: { <<: *duration, clearWith: 0, examples: [720h, 2160h] }
      max_operations: { clearWith: 3865470566, examples: [2000000000, 3000000000] }

  # Auth methods

  TokenRole:
    path: /auth/token/roles/{role_name}
    description: A role by which tokens are created.
    fields:
      allowed_policies: &policies { set: true, item-type: { type: string, normal: case }, examples: [[first], [second, third]] }
      allowed_policies_glob: *policies
      disallowed_policies: { <<: *policies, examples: [[fourth], [fifth]] }
      allowed_entity_aliases: *policies
      orphan: *off
      renewable: {}
      token_bound_cidrs: &cidrs { item-type: { type: string, normal: { suffix: /32 } }, examples: [[10.1.0.0/16], [10.2.0.1/32]] }
      token_explicit_max_ttl: &longest { <<: *duration, examples: [24h, 48h] }
      token_no_default_policy: *off
      token_period: *duration
  UserpassUser:
    path: /auth/{userpass_mount_path}/users/{username}
    description: A user who logs in with a password.
    # A password that is sent again would undo the user's own change.
    write: changes
    after: &method [{ kind: VaultAuthMethod, id: "${spec.mount}" }]
    needs: [{ kind: VaultAuthMethod, metadata: { name: needed }, spec: { path: needed-userpass, type: userpass } }]
    within:
      - &methods { rest-call: { url: /sys/auth, must-succeed: true, result: mounts } }
      - expand: &each
          for-each: ${result.mounts.body.data}
          when: ${item.value.type} == "userpass"
          spec: { mount: "${item.key[:-1]}" }
    fields:
      # Vault keeps the names of most roles and users in small letters.
      username: { normal: case }
      <<: &token
        mount: &in-method { refersTo: VaultAuthMethod.path }
        token_policies: *policies
        token_ttl: *duration
        token_max_ttl: *longest
        token_period: *duration
        token_bound_cidrs: *cidrs
      password: { writeOnly: true, description: Needed to create the user. }
  CertRole:
    path: /auth/{cert_mount_path}/certs/{name}
    description: A certificate, or an authority, whose holders may log in.
    after: *method
    needs: &needs-cert [{ kind: VaultAuthMethod, metadata: { name: needed }, spec: { path: needed-cert, type: cert } }]
    within: &in-cert [*methods, expand: { <<: *each, when: '${item.value.type} == "cert"' }]
    fields:
      name: { normal: case }
      <<: *token
      certificate:
        required: true
        normal: trimmed
        examples: &certificates
          - |
            -----BEGIN CERTIFICATE-----
            MIHjMIGWoAMCAQICAQEwBQYDK2VwMBAxDjAMBgNVBAMMBWZpcnN0MCAXDTI2MTIz
            MTExMDUxMVoYDzIxMjYxMjA3MTEwNTExWjAQMQ4wDAYDVQQDDAVmaXJzdDAqMAUG
            AytlcAMhAHit3fA++bHDpqpeOruX0WqxAt78LjIpAVjVJJCa0PT+oxMwETAPBgNV
            HRMBAf8EBTADAQH/MAUGAytlcANBAHLBBJWxkYIhihvEik7NIGzE6ixuhWiIbmTi
            B3+0iuZSEfNK8C3peBZFhwJUdsr2EowA3EBefqd1vq6ocjvXGAY=
            -----END CERTIFICATE-----
          - |
            -----BEGIN CERTIFICATE-----
            MIHlMIGYoAMCAQICAQEwBQYDK2VwMBExDzANBgNVBAMMBnNlY29uZDAgFw0yNjEy
            MzExMTA1MTFaGA8yMTI2MTIwNzExMDUxMVowETEPMA0GA1UEAwwGc2Vjb25kMCow
            BQYDK2VwAyEAeGgfFOxHYZV7PVWT5353OtC4b5n9tA+TB2yUSEjY1bujEzARMA8G
            A1UdEwEB/wQFMAMBAf8wBQYDK2VwA0EAk0krBAcqI1m46rXKqDB1Ad7OJPmY4kPp
            XZUy3cHvP2vSdvYaoM+Cj6iUtJwZOjLkg9OUKKpNE5eKtr2FkkIUCw==
            -----END CERTIFICATE-----
      allowed_common_names: {}
      allowed_dns_sans: {}
      allowed_organizational_units: {}
  CertConfig:
    path: /auth/{cert_mount_path}/config
    description: The settings of a certificate auth method.
    setting: true
    after: *method
    needs: *needs-cert
    within: *in-cert
    fields: { mount: *in-method, disable_binding: {}, enable_identity_alias_metadata: {}, enable_metadata_on_failures: {} }
  JwtRole:
    path: /auth/{jwt_mount_path}/role/{name}
    description: A role of a JWT or OIDC auth method.
    # An update that leaves out `role_type` or `bound_claims_type` resets it.
    write: replace
    after: *method
    needs: [{ kind: VaultAuthMethod, metadata: { name: needed }, spec: { path: needed-jwt, type: jwt } }]
    within: [*methods, expand: { <<: *each, when: '${item.value.type} in ["jwt", "oidc"]' }]
    fields:
      name: { normal: case }
      <<: *token
      role_type: { type: enum, values: [jwt, oidc], required: true }
      user_claim: { required: true, examples: [sub, email] }
      groups_claim: {}
      bound_audiences: {}
      bound_subject: {}
      bound_claims: { type: map, value-type: any, clearWith: {}, examples: [{ team: first }, { team: [second, third] }] }
      bound_claims_type: { type: enum, values: [string, glob], clearWith: string }
      claim_mappings: &texts { type: map, value-type: string, clearWith: {} }
      oidc_scopes: {}
      allowed_redirect_uris: &urls { examples: [["http://127.0.0.1:9/first"], ["http://127.0.0.1:9/second"]] }
  KubernetesAuthRole:
    path: /auth/{kubernetes_mount_path}/role/{name}
    description: A role for the service accounts of a Kubernetes cluster.
    # An update that leaves out the selector erases it.
    write: replace
    after: *method
    needs: [{ kind: VaultAuthMethod, metadata: { name: needed }, spec: { path: needed-kubernetes, type: kubernetes } }]
    within: [*methods, expand: { <<: *each, when: '${item.value.type} == "kubernetes"' }]
    fields:
      name: { normal: case }
      <<: *token
      bound_service_account_names: { required: true, set: true }
      bound_service_account_namespaces: { set: true }
      bound_service_account_namespace_selector: &selector
        examples: ['{"matchLabels":{"team":"first"}}', '{"matchLabels":{"team":"second"}}']
      audience: {}
      alias_name_source: { type: enum, values: [serviceaccount_uid, serviceaccount_name], clearWith: serviceaccount_uid }
  LdapAuthConfig:
    path: /auth/{ldap_mount_path}/config
    description: The directory that an LDAP auth method asks.
    setting: true
    after: *method
    needs: &needs-ldap [{ kind: VaultAuthMethod, metadata: { name: needed }, spec: { path: needed-ldap, type: ldap } }]
    within: &in-ldap [*methods, expand: { <<: *each, when: '${item.value.type} == "ldap"' }]
    fields:
      mount: *in-method
      url: { normal: case, examples: ["ldap://127.0.0.1:9", "ldaps://127.0.0.1:9"] }
      starttls: *off
      certificate: { examples: *certificates }
      binddn: {}
      bindpass: { sensitive: true, writeOnly: true, examples: [first-Secret-1-of-tests, second-Secret-2-of-tests] }
      userdn: {}
      userattr: { normal: case, examples: [uid, mail] }
      userfilter: { examples: ["(uid={{.Username}})", "(mail={{.Username}})"] }
      upndomain: {}
      groupdn: {}
      groupattr: {}
      groupfilter: { examples: ["(member={{.UserDN}})", "(memberUid={{.Username}})"] }
      token_policies: *policies
      token_ttl: { <<: *duration, clearWith: 0 }
      token_max_ttl: { <<: *longest, clearWith: 0 }
  LdapGroup:
    path: /auth/{ldap_mount_path}/groups/{name}
    description: The policies of an LDAP group.
    write: replace
    after: *method
    needs: *needs-ldap
    within: *in-ldap
    fields: { name: { normal: case }, mount: *in-method, policies: *policies }
  LdapUser:
    path: /auth/{ldap_mount_path}/users/{name}
    description: The policies and further groups of an LDAP user.
    write: replace
    after: *method
    needs: *needs-ldap
    within: *in-ldap
    fields:
      name: { normal: case }
      mount: *in-method
      policies: *policies
      groups: { <<: *policies, readAs: "${it.groups | split(',') | select | list}" }
  OktaGroup:
    path: /auth/{okta_mount_path}/groups/{name}
    description: The policies of an Okta group.
    write: replace
    after: *method
    needs: &needs-okta [{ kind: VaultAuthMethod, metadata: { name: needed }, spec: { path: needed-okta, type: okta } }]
    within: &in-okta [*methods, expand: { <<: *each, when: '${item.value.type} == "okta"' }]
    fields: { name: { normal: case }, mount: *in-method, policies: *policies }
  OktaUser:
    path: /auth/{okta_mount_path}/users/{name}
    description: The policies and further groups of an Okta user.
    write: replace
    after: *method
    needs: *needs-okta
    within: *in-okta
    fields: { mount: *in-method, policies: *policies, groups: { set: true } }
  RadiusUser:
    path: /auth/{radius_mount_path}/users/{name}
    description: The policies of a RADIUS user.
    write: replace
    after: *method
    needs: [{ kind: VaultAuthMethod, metadata: { name: needed }, spec: { path: needed-radius, type: radius } }]
    within: [*methods, expand: { <<: *each, when: '${item.value.type} == "radius"' }]
    fields: { mount: *in-method, policies: *policies }
  AzureAuthRole:
    path: /auth/{azure_mount_path}/role/{name}
    description: A role for Azure's managed identities.
    after: *method
    needs: [{ kind: VaultAuthMethod, metadata: { name: needed }, spec: { path: needed-azure, type: azure } }]
    within: [*methods, expand: { <<: *each, when: '${item.value.type} == "azure"' }]
    fields:
      name: { normal: case }
      <<: *token
      bound_service_principal_ids: {}
      bound_group_ids: {}
      bound_subscription_ids: {}
      bound_resource_groups: {}
      bound_locations: {}
  GcpAuthRole:
    path: /auth/{gcp_mount_path}/role/{name}
    description: A role for Google Cloud's service accounts or instances.
    after: *method
    needs: [{ kind: VaultAuthMethod, metadata: { name: needed }, spec: { path: needed-gcp, type: gcp } }]
    within: [*methods, expand: { <<: *each, when: '${item.value.type} == "gcp"' }]
    fields:
      name: { normal: case }
      <<: *token
      type: { type: enum, values: [gce, iam], required: true, immutable: true, examples: [gce] }
      bound_projects: { set: true }
      bound_service_accounts: { set: true }
      add_group_aliases: {}

  # Identities

  Entity:
    path: /identity/entity/name/{name}
    description: A person or a machine, whichever way it logs in.
    loses: its aliases and its MFA secrets will be deleted
    outputs: [id]
    fields: { policies: { set: true }, metadata: *texts, disabled: *off }
  Group:
    path: /identity/group/name/{name}
    description: A group of entities and of other groups.
    outputs: [id]
    needs:
      - { kind: VaultGroup, metadata: { name: member }, spec: { name: needed-member } }
    fields:
      type: { type: enum, values: [internal, external], immutable: true, examples: [internal] }
      policies: { set: true }
      metadata: *texts
      # Logins decide who is in an external group.
      member_entity_ids: { refersTo: VaultEntity.id, readAs: "${it.member_entity_ids if result.it.type == 'internal'}" }
      member_group_ids: { refersTo: VaultGroup.id, examples: [["${ref.VaultGroup/member.id}"]] }
  MfaLoginEnforcement:
    path: /identity/mfa/login-enforcement/{name}
    description: Which logins need a second factor.
    needs:
      - { kind: VaultMfaTotp, metadata: { name: needed }, spec: { name: needed, issuer: needed } }
      - { kind: VaultAuthMethod, metadata: { name: needed }, spec: { path: needed-userpass, type: userpass } }
    fields:
      mfa_method_ids: { refersTo: VaultMfaTotp.id }
      auth_method_accessors: { refersTo: VaultAuthMethod.accessor }
      auth_method_types: { set: true, examples: [[userpass]] }
      identity_entity_ids: { refersTo: VaultEntity.id }
      identity_group_ids: { refersTo: VaultGroup.id }
  OidcConfig:
    path: /identity/oidc/config
    description: The issuer that identity tokens name.
    setting: true
    fields:
      issuer: &origin { examples: ["https://127.0.0.1:9", "http://127.0.0.1:9"] }
  OidcKey:
    path: /identity/oidc/key/{name}
    description: A key that signs identity tokens.
    listedWhen: ${item} != "default"
    loses: the tokens that it signed can no longer be verified
    fields:
      algorithm: { type: enum, values: [RS256, RS384, RS512, ES256, ES384, ES512, EdDSA], clearWith: RS256, needed: true, examples: [ES256, EdDSA] }
      allowed_client_ids: { set: true }
      rotation_period: &day { <<: *duration, clearWith: 24h, examples: [12h, 48h] }
      verification_ttl: { <<: *day, examples: [36h, 48h] }
  OidcRole:
    path: /identity/oidc/role/{name}
    description: A role by which identity tokens are issued.
    outputs: [client_id]
    after: &key [{ kind: VaultOidcKey, id: "${spec.key}" }]
    fields:
      key: { refersTo: VaultOidcKey.name }
      template: &claims { examples: ['{"team": "first"}', '{"team": {{identity.entity.name}}}'] }
      ttl: &hours { <<: *day, examples: [1h, 2h] }
  OidcScope:
    path: /identity/oidc/scope/{name}
    description: A scope of an OIDC provider, with the claims that it adds.
    fields: { description: {}, template: { <<: *claims, needed: true } }
  OidcAssignment:
    path: /identity/oidc/assignment/{name}
    description: The entities and groups that may log in to an OIDC client.
    listedWhen: ${item} != "allow_all"
    fields:
      entity_ids: { refersTo: VaultEntity.id }
      group_ids: { refersTo: VaultGroup.id }
  OidcClient:
    path: /identity/oidc/client/{name}
    description: An application whose users log in through Vault.
    loses: its client id and secret will be deleted
    outputs: [client_id, client_secret]
    after: *key
    fields:
      key: { refersTo: VaultOidcKey.name, immutable: true }
      client_type: { type: enum, values: [confidential, public], immutable: true }
      assignments: { refersTo: VaultOidcAssignment.name }
      redirect_uris: { <<: *urls, set: true }
      id_token_ttl: *hours
      access_token_ttl: *hours
  OidcProvider:
    path: /identity/oidc/provider/{name}
    description: An OIDC provider that Vault serves.
    listedWhen: ${item} != "default"
    fields:
      # With none, Vault shows its own address, so taking it out cannot be checked.
      issuer: { <<: *origin, immutable: true, readAs: "${it.issuer | regex_replace('/v1/.*', '')}" }
      allowed_client_ids: { set: true }
      scopes_supported: { refersTo: VaultOidcScope.name }

  # Secrets engines

  KvConfig:
    path: /{secret_mount_path}/config
    description: The settings of a key/value engine of version 2.
    setting: true
    after: &engine [{ kind: VaultMount, id: "${spec.mount}" }]
    needs: [{ kind: VaultMount, metadata: { name: needed }, spec: { path: needed-kv, type: kv, options: { version: "2" } } }]
    within:
      - &engines { rest-call: { url: /sys/mounts, must-succeed: true, result: mounts } }
      - expand: { <<: *each, when: '${item.value.type} == "kv" and ${item.value.options.version} == "2"' }
    fields:
      mount: &in-engine { refersTo: VaultMount.path }
      max_versions: &count { clearWith: 0 }
      cas_required: *off
      delete_version_after: *duration
  PkiRole:
    path: /{pki_mount_path}/roles/{name}
    description: What a certificate that is issued under this name may hold.
    update: POST
    write: readFirst
    after: *engine
    needs: &needs-pki [{ kind: VaultMount, metadata: { name: needed }, spec: { path: needed-pki, type: pki } }]
    within: &in-pki [*engines, expand: { <<: *each, when: '${item.value.type} == "pki"' }]
    fields:
      mount: *in-engine
      issuer_ref: {}
      ttl: *duration
      max_ttl: *longest
      allowed_domains: {}
      allowed_uri_sans: {}
      allow_any_name: *off
      allow_bare_domains: *off
      allow_glob_domains: *off
      allow_subdomains: *off
      allow_ip_sans: {}
      allow_localhost: {}
      allow_wildcard_certificates: {}
      enforce_hostnames: {}
      require_cn: {}
      server_flag: {}
      client_flag: {}
      # Vault fills in the size by the type, and the size of one type does not fit another.
      key_type: { type: enum, values: [rsa, ec, ed25519, any], immutable: true, examples: [ec] }
      key_bits: { immutable: true, examples: [256, 384] }
      organization: {}
      no_store: *off
  PkiUrls:
    path: /{pki_mount_path}/config/urls
    description: The addresses that a PKI engine writes into its certificates.
    setting: true
    after: *engine
    needs: *needs-pki
    within: *in-pki
    fields: { mount: *in-engine, issuing_certificates: *urls, crl_distribution_points: *urls, ocsp_servers: *urls, enable_templating: {} }
  PkiCrlConfig:
    path: /{pki_mount_path}/config/crl
    description: How a PKI engine builds revocation lists and answers OCSP.
    setting: true
    after: *engine
    needs: *needs-pki
    within: *in-pki
    fields:
      mount: *in-engine
      expiry: { normal: duration, examples: [48h, 96h] }
      disable: *off
      auto_rebuild: *off
      auto_rebuild_grace_period: { normal: duration, examples: [6h, 8h] }
      ocsp_disable: *off
      ocsp_expiry: { normal: duration, clearWith: 12h, examples: [1h, 2h] }
  PkiAutoTidy:
    path: /{pki_mount_path}/config/auto-tidy
    description: When a PKI engine deletes expired certificates.
    setting: true
    after: *engine
    needs: *needs-pki
    within: *in-pki
    fields:
      mount: *in-engine
      enabled: *off
      interval_duration: { <<: *longest, clearWith: 43200 }
      safety_buffer: { <<: *longest, clearWith: 259200 }
      tidy_cert_store: *off
      tidy_revoked_certs: { clearWith: false, examples: [true] }
      tidy_expired_issuers: *off
      tidy_acme: {}
  SshRole:
    path: /{ssh_mount_path}/roles/{role}
    description: What an SSH certificate that is signed under this name may hold.
    write: readFirst
    after: *engine
    needs: [{ kind: VaultMount, metadata: { name: needed }, spec: { path: needed-ssh, type: ssh } }]
    within:
      - *engines
      - expand: { <<: *each, when: '${item.value.type} == "ssh"' }
      - rest-call: { url: "/${spec.mount}/roles", query: { list: true }, result: roles }
    listedWhen: ${result.roles.body.data.key_info[item].key_type} == "ca"
    fields:
      mount: *in-engine
      key_type: { type: enum, values: [ca], required: true, immutable: true }
      allow_user_certificates: { examples: [true] }
      allow_host_certificates: { examples: [true] }
      default_user: {}
      allowed_users: {}
      allowed_users_template: {}
      allowed_domains: {}
      allow_subdomains: *off
      allowed_extensions: { examples: [permit-pty, "permit-pty,permit-port-forwarding"] }
      default_extensions: { <<: *texts, examples: [{ permit-pty: "" }, { permit-port-forwarding: "" }] }
      ttl: *duration
      max_ttl: *longest
  TransitCache:
    path: /{transit_mount_path}/cache-config
    description: How many keys a transit engine keeps in memory.
    write: replace
    setting: true
    after: *engine
    needs: &needs-transit [{ kind: VaultMount, metadata: { name: needed }, spec: { path: needed-transit, type: transit } }]
    within: &in-transit [*engines, expand: { <<: *each, when: '${item.value.type} == "transit"' }]
    fields: { mount: *in-engine, size: { examples: [100, 500] } }
  TransitConfig:
    path: /{transit_mount_path}/config/keys
    description: Whether a transit engine makes a key when it is asked to encrypt with an unknown one.
    write: replace
    setting: true
    after: *engine
    needs: *needs-transit
    within: *in-transit
    fields: { mount: *in-engine, disable_upsert: *off }
  TotpKey:
    path: /{totp_mount_path}/keys/{name}
    description: A key for one-time codes, which Vault makes. The output `url` is for the authenticator.
    update: none
    constants: { generate: true, qr_size: 0 }
    issued: [url]
    loses: its key will be deleted
    after: *engine
    needs: [{ kind: VaultMount, metadata: { name: needed }, spec: { path: needed-totp, type: totp } }]
    within: [*engines, expand: { <<: *each, when: '${item.value.type} == "totp"' }]
    fields:
      mount: *in-engine
      issuer: {}
      account_name: {}
      algorithm: { type: enum, values: [SHA1, SHA256, SHA512] }
      digits: { examples: [6, 8] }
      period: { <<: *duration, examples: [30s, 1m] }
  DatabaseConnection:
    path: /{database_mount_path}/config/{name}
    description: A database in which Vault makes users. It is not contacted until one is asked for.
    constants: { verify_connection: false }
    # A password that is sent again would take the place of one that Vault has rotated.
    write: changes
    loses: the password that Vault has for it will be deleted
    after: *engine
    needs: &needs-database [{ kind: VaultMount, metadata: { name: needed }, spec: { path: needed-database, type: database } }]
    within: &in-database [*engines, expand: { <<: *each, when: '${item.value.type} == "database"' }]
    fields:
      mount: *in-engine
      plugin_name: { required: true, immutable: true, examples: [postgresql-database-plugin] }
      connection_url:
        type: string
        required: true
        description: Write `{{username}}` and `{{password}}` in it, and not their values.
        readAs: connection_details.connection_url
        examples: ["postgresql://{{username}}:{{password}}@127.0.0.1:9/first", "postgresql://{{username}}:{{password}}@127.0.0.1:9/second"]
      username: { type: string, clearWith: "", readAs: connection_details.username }
      password: { type: string, sensitive: true, writeOnly: true }
      allowed_roles: {}
      root_rotation_statements: { readAs: root_credentials_rotate_statements }
      password_policy: {}
  DatabaseRole:
    path: /{database_mount_path}/roles/{name}
    description: How Vault makes and removes a database user.
    after: [{ kind: VaultMount, id: "${spec.mount}" }, { kind: VaultDatabaseConnection, id: "${spec.mount}/${spec.db_name}" }]
    needs: *needs-database
    within: *in-database
    fields:
      mount: *in-engine
      db_name: { required: true }
      creation_statements: {}
      revocation_statements: {}
      renew_statements: {}
      default_ttl: *duration
      max_ttl: *longest
  AwsRole:
    path: /{aws_mount_path}/roles/{name}
    description: What the AWS credentials that are issued under this name may do.
    after: *engine
    needs: [{ kind: VaultMount, metadata: { name: needed }, spec: { path: needed-aws, type: aws } }]
    within: [*engines, expand: { <<: *each, when: '${item.value.type} == "aws"' }]
    fields:
      mount: *in-engine
      credential_type: { type: enum, values: [assumed_role, iam_user, federation_token, session_token], required: true, examples: [assumed_role] }
      role_arns: { examples: [["arn:aws:iam::123456789012:role/first"], ["arn:aws:iam::123456789012:role/second"]] }
      policy_arns: { examples: [["arn:aws:iam::123456789012:policy/first"], ["arn:aws:iam::123456789012:policy/second"]] }
      policy_document:
        description: JSON with no white space between its parts, as `to_json` writes it.
        examples: ['{"Version":"2012-10-17","Id":"first"}', '{"Version":"2012-10-17","Id":"second"}']
      iam_groups: {}
      default_sts_ttl: *duration
      max_sts_ttl: { <<: *duration, examples: [4h, 8h] }
  ConsulRole:
    path: /{consul_mount_path}/roles/{name}
    description: What the Consul tokens that are issued under this name may do.
    write: readFirst
    after: *engine
    needs: [{ kind: VaultMount, metadata: { name: needed }, spec: { path: needed-consul, type: consul } }]
    within: [*engines, expand: { <<: *each, when: '${item.value.type} == "consul"' }]
    fields: { mount: *in-engine, consul_policies: {}, consul_roles: {}, service_identities: {}, local: *off, ttl: *duration, max_ttl: *longest }
  NomadRole:
    path: /{nomad_mount_path}/role/{name}
    description: What the Nomad tokens that are issued under this name may do.
    write: replace
    after: *engine
    needs: [{ kind: VaultMount, metadata: { name: needed }, spec: { path: needed-nomad, type: nomad } }]
    within: [*engines, expand: { <<: *each, when: '${item.value.type} == "nomad"' }]
    fields:
      mount: *in-engine
      type: { type: enum, values: [client, management], clearWith: client, examples: [client] }
      policies: {}
      global: *off
  KubernetesRole:
    path: /{kubernetes_mount_path}/roles/{name}
    description: What the Kubernetes tokens that are issued under this name may do.
    after: *engine
    needs: [{ kind: VaultMount, metadata: { name: needed }, spec: { path: needed-kubernetes, type: kubernetes } }]
    within: [*engines, expand: { <<: *each, when: '${item.value.type} == "kubernetes"' }]
    fields:
      mount: *in-engine
      allowed_kubernetes_namespaces: { set: true }
      allowed_kubernetes_namespace_selector: *selector
      # Vault takes exactly one of these three.
      kubernetes_role_name: {}
      service_account_name: { examples: [] }
      generated_role_rules: { examples: [] }
      kubernetes_role_type: { type: enum, values: [Role, ClusterRole], clearWith: Role }
      token_default_ttl: *duration
      token_max_ttl: *longest
  LdapRole:
    path: /{ldap_mount_path}/role/{name}
    description: How Vault makes and removes an account in a directory.
    after: *engine
    needs: [{ kind: VaultMount, metadata: { name: needed }, spec: { path: needed-ldap, type: ldap } }]
    within: [*engines, expand: { <<: *each, when: '${item.value.type} == "ldap"' }]
    fields:
      mount: *in-engine
      creation_ldif:
        examples: ["dn: cn={{.Username}},dc=first\nobjectClass: person\n", "dn: cn={{.Username}},dc=second\nobjectClass: person\n"]
      deletion_ldif: &deletion
        examples: ["dn: cn={{.Username}},dc=first\nchangetype: delete\n", "dn: cn={{.Username}},dc=second\nchangetype: delete\n"]
      rollback_ldif: *deletion
      username_template: { examples: ["first-{{random 8}}", "second-{{random 8}}"] }
      default_ttl: *duration
      max_ttl: *longest

//! An endpoint that is a PostgreSQL server.

use std::sync::Arc;

use delonix_local::capabilities::sql::{SqlServer, SqlSettings};
use delonix_net::postgres::DatabaseAddress;

use super::auth::Basic;
use super::source::Flaw;
use super::{EndpointConfig, is_database_url};
use crate::project::Project;

impl EndpointConfig {
    /// `url` takes the place of its own.
    pub(super) fn address(
        &self,
        project: &Project,
        url: Option<&str>,
    ) -> Result<DatabaseAddress, Flaw> {
        let url = url.map_or_else(|| self.url(project), |url| Ok(url.into()))?;
        if !is_database_url(&url) {
            return Err((
                "url",
                "must start with postgres://, since it is granted under `sql`".into(),
            ));
        }
        DatabaseAddress::parse(&url, &project.dir)
            .map_err(|why| ("url", format!("cannot be used: {why}")))
    }

    pub(super) fn sql(
        &self,
        project: &Arc<Project>,
        name: &str,
        url: Option<&str>,
    ) -> Result<SqlServer, Flaw> {
        let for_http = [
            ("kubeconfig", self.kubeconfig.is_some()),
            ("headers", !self.headers.is_empty()),
            ("socket", self.socket.is_some()),
            ("methods", self.methods.is_some()),
            ("readPosts", !self.read_posts.is_empty()),
            ("ca", self.ca.is_some()),
            ("proxy", self.proxy.is_some()),
        ];
        if let Some((key, _)) = for_http.into_iter().find(|(_, is_set)| *is_set) {
            return Err((key, "is only for HTTP: PostgreSQL's settings go in the URL".into()));
        } else if self.auth.as_ref().is_some_and(|auth| auth.ways() != ["basic"]) {
            return Err(("auth", "can only be `basic`, for PostgreSQL".into()));
        }
        let source = |setting| project.source("auth.basic", setting);
        let login = self.auth.as_ref().and_then(|auth| auth.basic.as_ref());
        let default = project.config.limits.endpoint();
        Ok(SqlServer::new(SqlSettings {
            name: name.into(),
            address: self.address(project, url)?,
            login: login
                .map(|Basic { username, password }| Ok((source(username)?, source(password)?)))
                .transpose()?,
            allows_superuser: self.superuser,
            depends_on: self.depends_on()?,
            timeout: self.timeout(project)?,
            concurrency: self.concurrency.unwrap_or(default.concurrency),
            response_bytes: default.response_bytes,
        }))
    }
}

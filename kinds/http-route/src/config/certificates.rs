//! Certificates. A loaded pair is one route's own; a host's policy is shared by all that name it.

use delonix_sdk::prelude::*;

use super::{Config, id, is_ours, items};
use crate::site::{Owner, Site};
use crate::spec::is_wildcard;

const PAIRS: [&str; 4] = ["apps", "tls", "certificates", "load_pem"];
const AUTOMATED: [&str; 4] = ["apps", "tls", "certificates", "automate"];
const POLICIES: [&str; 4] = ["apps", "tls", "automation", "policies"];
const AUTHORITIES: [&str; 3] = ["apps", "pki", "certificate_authorities"];

impl Config {
    pub(super) fn withdraw_certificates(&mut self, owner: &Owner) {
        self.retain(&PAIRS, |pair| !id(pair).starts_with(&owner.route));
        self.ledger.certified.retain(|_, routes| {
            routes.remove(&owner.route);
            !routes.is_empty()
        });
        let hosts = self.policies().filter(|it| is_ours(it)).map(|it| &it["subjects"][0]);
        let is_idle = |host: &&Value| !self.ledger.certified.keys().any(|it| *host == it);
        let idle: Vec<_> = hosts.filter(is_idle).cloned().collect();
        self.retain(&POLICIES, |it| !is_ours(it) || !idle.contains(&it["subjects"][0]));
        self.retain(&AUTOMATED, |host| !idle.contains(host));
        if self.ledger.certified.is_empty()
            && let Some(Value::Object(authorities)) = self.find(&AUTHORITIES)
        {
            authorities.retain(|_, authority| !is_ours(authority));
        }
    }

    pub(super) fn add_certificates(&mut self, owner: &Owner, site: &Site) -> Result<()> {
        if let Some(mut pair) = site.pair.clone() {
            pair["@id"] = format!("{}certificate", owner.route).into();
            add_first(self.list(&PAIRS)?, pair);
        }
        site.certified.iter().try_for_each(|host| self.certify(host, &site.issuer, owner))
    }

    fn policies(&self) -> impl Iterator<Item = &Value> {
        items(&self.root["apps"]["tls"]["automation"]["policies"])
    }

    fn certify(&mut self, host: &str, issuer: &Value, owner: &Owner) -> Result<()> {
        let id = format!("delonix-certificate:{host}");
        let policy = json!({ "@id": id, "subjects": [host], "issuers": [issuer] });
        let is_automated = self.list(&AUTOMATED)?.iter().any(|it| it == host);
        let present =
            self.policies().find(|it| items(&it["subjects"]).any(|it| it == host)).cloned();
        match present {
            Some(present) if present == policy => {}
            None if !is_automated => add_first(self.list(&POLICIES)?, policy),
            _ => {
                return Err(Error::conflict(format!("Caddy gets the certificate of {host} in another way"))
                    .field("tls")
                    .help("all that share a host need the same `tls`; to change it, `delete` the others first"));
            }
        }
        self.ledger.certified.entry(host.into()).or_default().insert(owner.route.clone());
        let ours: Vec<_> = self.ledger.certified.keys().map(|host| json!(host)).collect();
        let automated = self.list(&AUTOMATED)?;
        automated.retain(|host| !ours.contains(host));
        automated.extend(ours);
        // Left to itself, Caddy's own authority adds its root to the system's trust store.
        let authority = json!({ "@id": "delonix-authority", "install_trust": false });
        self.object(&AUTHORITIES)?.entry("local").or_insert(authority);
        Ok(())
    }
}

/// Ours stand in a fixed order, before any policy that takes every host. Caddy uses the first
/// policy that matches, so our wildcards go after those that name a host.
fn add_first(list: &mut Vec<Value>, object: Value) {
    list.push(object);
    list.sort_by_cached_key(|it| (!is_ours(it), is_ours(it).then(|| id(it).to_owned())));
    let is_wide =
        |it: &mut Value| is_ours(it) && it["subjects"][0].as_str().is_some_and(is_wildcard);
    let wide = Vec::from_iter(list.extract_if(.., is_wide));
    let at = list.iter().take_while(|it| items(&it["subjects"]).next().is_some()).count();
    let rest = list.split_off(at);
    list.extend(wide.into_iter().chain(rest));
}

//! Loading the stock Kinds, with their default grants.

use std::borrow::Cow;
use std::sync::Arc;

use delonix_local::Grant;
use delonix_local::capabilities::http::Http;
use delonix_model::{Code, Diagnostic, Errors, StockKind};
use delonix_runtime::Component;
use futures::future::join_all;

use super::listing::{Listing, is_folder_of};
use super::{Catalogue, Entry, refusal};

impl Catalogue {
    /// The endpoints that the stock Kinds' default grants name.
    pub fn default_endpoints(&self) -> Vec<String> {
        let stock = self.project.options.stock.kinds.iter().filter(|it| it.grant.contains("http"));
        let regranted =
            |it: &StockKind| self.project.config.grants.keys().any(|kind| is_folder_of(it, kind));
        let grants =
            stock.filter(|it| !regranted(it)).flat_map(|it| default_grant(it.folder, it.grant));
        grants.flat_map(|grant| Vec::from_iter(grant.of::<Http>().endpoints())).collect()
    }

    pub(super) async fn load_stock(
        &mut self,
        wanted: impl Fn(Option<&Listing>) -> bool,
    ) -> Result<(), Errors> {
        let due: Vec<_> =
            self.unloaded.extract_if(.., |stock| wanted(self.listed.get(stock.folder))).collect();
        let loaded = join_all(due.into_iter().map(|stock| self.load_one_stock(stock))).await;
        self.entries.extend(all(loaded)?.into_iter().map(Arc::new));
        Ok(())
    }

    async fn load_one_stock(&self, stock: &StockKind) -> Result<Entry, Diagnostic> {
        let name = format!("the stock Kind {}", stock.folder);
        let loaded = Component::load(&self.runtime, Cow::Borrowed(stock.component)).await;
        let component = loaded.map_err(|fault| refusal(&name, fault))?;
        let written = self.project.config.grants.get(&component.facts().kind);
        let grant = match written {
            Some(grant) => grant.clone(),
            None => default_grant(&name, stock.grant)?,
        };
        Ok(Entry {
            component,
            grant,
            has_default_grant: written.is_none(),
            file: None,
            package: None,
            source: "stock".into(),
        })
    }
}

fn default_grant(name: &str, text: &str) -> Result<Grant, Diagnostic> {
    let source = delonix_yaml::Source::decode(name, text.into())?;
    match delonix_yaml::parse(&source, &Default::default()).next().transpose()? {
        Some(document) => serde_json::from_value(document.value)
            .map_err(|error| Diagnostic::new(Code::BadFacts, format!("{name}'s grant: {error}"))),
        None => Ok(Grant::default()),
    }
}

/// Every value, or every error.
fn all<T>(results: Vec<Result<T, Diagnostic>>) -> Result<Vec<T>, Errors> {
    let mut errors = Vec::new();
    let values =
        results.into_iter().filter_map(|one| one.map_err(|e| errors.push(e)).ok()).collect();
    if errors.is_empty() { Ok(values) } else { Err(errors) }
}

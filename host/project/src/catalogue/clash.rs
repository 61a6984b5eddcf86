//! Two Kinds that claim one name.
//!
//! A stock Kind keeps only the names that it had in the first release. Any other yields to a
//! project's Kind, which may have had it first.

use std::sync::Arc;

use delonix_model::{Code, Diagnostic, Errors};

use super::{Catalogue, Entry, Listing};

impl Catalogue {
    /// Adds the project's Kinds, and loads the stock ones that they may clash with.
    pub(super) async fn admit(&mut self, own: Vec<Arc<Entry>>) -> Result<(), Errors> {
        self.load_rivals(&own).await?;
        for (entry, listing) in own.iter().map(|entry| (entry, entry.listing())) {
            self.entries.retain(|stock| !entry.overrides(stock));
            for stock in self.entries.clone().into_iter().filter(|it| it.file.is_none()) {
                let mut shared = listing.shared_with(&stock.listing()).into_iter();
                let Some((what, word)) = shared.find(|(_, word)| !self.is_reserved(word)) else {
                    continue;
                };
                let (stock_kind, own_kind) = (stock.describe(), entry.describe());
                let message = format!("{stock_kind} yields the {what} `{word}` to {own_kind}");
                self.yielded.push(Diagnostic::new(Code::NameClash, message));
                let kind = &stock.facts().kind;
                if listing.is_named(kind) && !self.is_reserved(kind) {
                    self.entries.retain(|other| !Arc::ptr_eq(other, &stock));
                }
            }
        }
        self.entries.extend(own);
        Ok(())
    }

    pub(super) async fn load_rivals(&mut self, own: &[Arc<Entry>]) -> Result<(), Errors> {
        let listings: Vec<_> = own.iter().map(|entry| entry.listing()).collect();
        let is_rival =
            |stock: &Listing| listings.iter().any(|it| !it.shared_with(stock).is_empty());
        self.load_stock(|stock| stock.is_some_and(is_rival)).await
    }

    /// One error for each Kind that claims a word of an earlier one.
    pub(super) fn clashes(&self, entries: &[Arc<Entry>]) -> Errors {
        let listed: Vec<_> = entries.iter().map(|entry| (entry, entry.listing())).collect();
        let clash = |(index, (entry, listing)): (usize, &(&Arc<Entry>, Listing))| {
            listed[..index].iter().find_map(|(first, earlier)| {
                let holds = |word| first.file.is_some() || self.is_reserved(word);
                let (what, word) =
                    listing.shared_with(earlier).into_iter().find(|it| holds(it.1))?;
                Some(refusal(first, entry, &format!("{what} `{word}`")))
            })
        };
        listed.iter().enumerate().filter_map(clash).collect()
    }

    fn is_reserved(&self, word: &str) -> bool {
        self.reserved.split_whitespace().any(|reserved| reserved.eq_ignore_ascii_case(word))
    }
}

fn refusal(first: &Entry, second: &Entry, claimed: &str) -> Diagnostic {
    let (one, other, kind) = (first.describe(), second.describe(), &second.facts().kind);
    let help = match first.file.is_none() && first.facts().kind == *kind {
        true => format!(
            "give yours another name; or, to replace the stock Kind, add to delonix.yaml\n\
             grants:\n  {kind}:\n    override: true"
        ),
        false => "keep only one of them, or rebuild one under another name".into(),
    };
    Diagnostic::new(Code::NameClash, format!("{one} and {other} both claim the {claimed}"))
        .help(help)
}
#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Options, Project};

    #[tokio::test]
    async fn a_stock_name_of_a_later_release_yields_to_the_projects_with_a_warning() {
        let dir = tempfile::tempdir().unwrap();
        let options =
            Options { dir: dir.path().into(), stock: delonix_stock::STOCK, ..Options::default() };
        let mut project = Project::open(options).unwrap();
        project.cache_dir = Some(dir.path().join("cache"));
        let stock = Catalogue::stock(project.into()).unwrap();
        let bytes =
            delonix_stock::STOCK.kinds.iter().find(|it| it.folder == "file").unwrap().component;
        let own = Arc::new(stock.load_bytes("own.wasm", bytes.into()).await.unwrap().remove(0));

        let mut today = stock.clone();
        today.admit(vec![own.clone()]).await.unwrap();
        assert_eq!((today.clashes(&today.entries).len(), today.yielded.len()), (1, 0));

        let mut had_no_file = Catalogue { reserved: "directory", ..stock };
        had_no_file.admit(vec![own]).await.unwrap();
        assert!(had_no_file.clashes(&had_no_file.entries).is_empty());
        assert_eq!(had_no_file.find("files").await.unwrap().unwrap().source, "own.wasm");
        assert_eq!(had_no_file.summary().matches(r#""kind":"File""#).count(), 1);
        assert_eq!(
            had_no_file.warnings().await.unwrap()[0].message,
            "the stock Kind File yields the name `File` to own.wasm (File)"
        );
    }
}

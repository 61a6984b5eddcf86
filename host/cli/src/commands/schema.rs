//! `schema`.

use clap::Args;
use delonix_model::Errors;
use delonix_project::editors;

use super::{Context, Exit, named_kind};
use crate::render;

#[derive(Args)]
pub struct SchemaArgs {
    /// Of manifests, of delonix.yaml, of a Kind written in YAML, or of one Kind's documents
    #[arg(value_name = "manifests|config|kind|KIND", default_value = "manifests")]
    subject: String,
}

pub async fn run(context: &Context, SchemaArgs { subject }: SchemaArgs) -> Result<Exit, Errors> {
    // The first two open no project: they are wanted most when its files are wrong.
    let schema = match subject.as_str() {
        "config" => editors::config(),
        "kind" => editors::definition()?,
        "manifests" => {
            let all = context.catalogue().await?.all().await?.to_vec();
            editors::manifests(&all, &all)?
        }
        name => {
            let mut catalogue = context.catalogue().await?;
            let entry = named_kind(&mut catalogue, name).await?;
            editors::manifests(catalogue.all().await?, &[entry])?
        }
    };
    render::print_json(&schema);
    Ok(Exit::Done)
}

//! `image ls` and `image prune`.

use bytesize::ByteSize;
use clap::Subcommand;
use delonix_linux::LinuxHost;
use delonix_local::capabilities::containers::{list_images, prune_images};
use delonix_model::{Code, Diagnostic, Errors};
use delonix_project::own_directories;
use serde_json::json;

use super::{Context, Exit};
use crate::render::{self, tr};

#[derive(Subcommand)]
pub enum ImageCommand {
    /// List the images in this machine's cache
    Ls,
    /// Delete the images that no container of any stack uses, and the layers that pulls and builds have kept
    Prune,
}

pub fn run(context: &Context, command: &ImageCommand) -> Result<Exit, Errors> {
    let node = LinuxHost::new(&own_directories()?.1);
    let images = match command {
        ImageCommand::Ls => list_images(&node),
        ImageCommand::Prune => prune_images(&node),
    };
    let images = images.map_err(|it| Diagnostic {
        help: it.help,
        ..Diagnostic::new(it.code.unwrap_or(Code::NodeFailed), it.message)
    })?;
    if !context.print_items(images.iter().map(|it| json!(it))) {
        let rows = images.into_iter().map(|it| {
            vec![
                it.names.join(", "),
                format!("{:.19}", it.digest),
                ByteSize(it.bytes).to_string(),
                it.containers.to_string(),
            ]
        });
        let name = if matches!(command, ImageCommand::Ls) { tr("NAME") } else { tr("DELETED") };
        render::print_rows(&[name, tr("DIGEST"), tr("SIZE"), tr("CONTAINERS")], rows.collect());
    }
    Ok(Exit::Done)
}

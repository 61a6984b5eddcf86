//! `graph`.

use clap::Args;
use delonix_engine::SpecForm;
use delonix_model::{Errors, Key};
use serde_json::json;

use super::{Context, Exit, documents};
use crate::args::{FileArgs, Format};
use crate::render;
use crate::render::graph::DrawnGraph;

#[derive(Args)]
pub struct GraphArgs {
    #[command(flatten)]
    files: FileArgs,
    /// The same as -o
    #[arg(long, value_enum, value_name = "FORM", hide_possible_values = true)]
    pub format: Option<Format>,
}

pub async fn run(context: &mut Context, args: GraphArgs) -> Result<Exit, Errors> {
    let plan = documents::check(context, &args.files).await?;
    let mut views = plan.views(SpecForm::Written);
    let keys = Vec::from_iter(views.iter().map(|view| view.key.clone()));
    for view in views.iter_mut().filter(|view| !view.after_kinds.is_empty()) {
        let named = std::collections::HashSet::<_>::from_iter(view.edges.clone());
        let is_meant =
            |key: &&Key| view.after_kinds.contains(&key.family().into()) && !named.contains(key);
        view.edges.extend(keys.iter().filter(is_meant).cloned());
    }
    let names = |keys: &[Key]| Vec::from_iter(keys.iter().map(Key::to_string));
    let items = views.iter().map(|view| {
        let mut item = json!(view.key);
        item["dependsOn"] = json!(names(&view.edges));
        item["origins"] = json!(names(&view.origins));
        item
    });
    if !context.print_items(items) {
        let graph = DrawnGraph::new(
            views.iter().map(|it| (it.key.to_string(), names(&it.edges))).collect(),
        );
        render::print(&match context.global.output {
            Format::Dot => graph.dot(),
            Format::Mermaid => graph.mermaid(),
            _ => graph.tree(),
        });
    }
    render::diagnostics(&plan.report());
    Ok(Exit::Done)
}

//! Printing a report in the form that was asked for.

use delonix_engine::Report;

use super::{Context, Exit};
use crate::args::Format;
use crate::render;

pub fn show_plan(context: &Context, report: &Report) {
    match context.global.output {
        Format::Json => {}
        Format::Markdown => render::print(&render::markdown::report(report)),
        _ => render::print(&render::plan::text(report, context.global.verbose > 0)),
    }
}

pub fn conclude(context: &Context, report: &Report) -> Exit {
    if context.wants_json() {
        render::print_json(&render::json::report(report));
    }
    render::diagnostics(report);
    Exit::of(&report.errors)
}

//! The dependency graph, as SVG.

use delonix_engine::watch::Health;

use super::excerpt::Node;
use super::html::{Html, html, shorten};
use super::layers::{BOX_ROOM, Layout, Slot};
use super::word;

const BOX_WIDTH: f64 = 176.0;
const BOX_HEIGHT: f64 = 46.0;
/// From one column to the next.
const STRIDE: f64 = 224.0;
/// Of the grid of resources that have no edge.
const GRID_COLUMNS: usize = 5;

/// Its sign, so that colour is never the only one.
pub fn sign(health: Health) -> Html {
    let path = match health {
        Health::Held => "M4 2v8M8 2v8",
        Health::Failing => "M2.5 2.5l7 7m0-7l-7 7",
        Health::Drifted => "M2 4.3h8M2 7.7h8M8 1.5l-4 9",
        Health::Waiting => "M3 1.5h6l-6 9h6z",
        Health::Orphan => "M6 1l5 5-5 5-5-5z",
        Health::Pending => "M2 6h.1M6 6h.1M10 6h.1",
        Health::Synced => "M2 6.5l3 3 5-7",
    };
    html!(
        r#"<svg class="sign" width="12" height="12" aria-hidden="true"><path d="{}"/></svg>"#,
        path
    )
}

pub fn draw(nodes: &[Node]) -> Html {
    let layout = Layout::of(&Vec::from_iter(nodes.iter().map(|it| it.needs.as_slice())));
    let linked = layout.columns.iter().filter_map(|(&place, &column)| {
        Some(boxed(nodes.get(place)?, column, layout.y((place, column))))
    });
    let lone = nodes.iter().enumerate().filter(|(place, _)| !layout.columns.contains_key(place));
    let mut lone = Vec::from_iter(lone.map(|(_, node)| node));
    lone.sort_by_key(|node| node.health);
    let row_top = |row: usize| layout.height() + row as f64 * BOX_ROOM;
    let grid = lone.iter().enumerate().map(|(place, node)| {
        boxed(node, place % GRID_COLUMNS, row_top(place / GRID_COLUMNS) + BOX_ROOM / 2.0)
    });
    let columns = layout.width().max(lone.len().min(GRID_COLUMNS));
    html!(
        r#"<div class="graph"><svg width="{}" height="{}" aria-label="Dependency graph">
<g transform="translate(1)">{}{}</g></svg></div>"#,
        (left(columns.saturating_sub(1)) + BOX_WIDTH + 2.0),
        row_top(lone.len().div_ceil(GRID_COLUMNS)),
        Html::from_iter(layout.links.iter().map(|&(from, to)| link(&layout, from, to))),
        Html::from_iter(linked.chain(grid)),
    )
}

fn left(column: usize) -> f64 {
    column as f64 * STRIDE
}

fn link(layout: &Layout, from: Slot, to: Slot) -> Html {
    let (start, end) = (left(from.1) + BOX_WIDTH, left(to.1) - 6.0);
    let tip =
        if layout.is_box(to) { "h5m-4-3l4 3-4 3".into() } else { format!("h{}", BOX_WIDTH + 6.0) };
    html!(
        r#"<path class="edge" d="M{0} {1}C{2} {1} {2} {3} {4} {3}{5}"/>"#,
        start,
        layout.y(from),
        start.midpoint(end),
        layout.y(to),
        end,
        tip
    )
}

fn boxed(node: &Node, column: usize, middle: f64) -> Html {
    let (key, health) = (&node.key, word(node.health));
    let namespace = key.namespace.as_ref().filter(|it| *it != delonix_plan::Key::DEFAULT_NAMESPACE);
    let name = namespace.map_or_else(|| key.name.clone(), |it| format!("{it}/{}", key.name));
    let said = if node.health == Health::Synced { "" } else { &health };
    html!(
        r#"<g class="node {0}" transform="translate({1} {2})"><title>{3}: {0}</title>
<rect width="{4}" height="{5}" rx="7"/><g transform="translate(11 17)">{6}</g>
<text class="kind" x="32" y="18">{7}</text><text class="said" x="167" y="18">{8}</text>
<text x="32" y="35">{9}</text></g>"#,
        health,
        left(column),
        (middle - BOX_HEIGHT / 2.0),
        key,
        BOX_WIDTH,
        BOX_HEIGHT,
        sign(node.health),
        shorten(&key.kind, 21 - said.len()),
        said,
        shorten(&name, 19),
    )
}

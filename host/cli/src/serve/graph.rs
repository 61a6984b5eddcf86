//! The dependency graph, as SVG.

use delonix_model::Key;
use delonix_watch::Health;

use super::excerpt::ShownResource;
use super::html::{Html, html, shorten, shorten_beside};
use super::layers::{BOX_ROOM, GraphLayout, Slot};
use super::query::resource_link;
use super::word;

const BOX_HEIGHT: f64 = 46.0;
/// So many roomy columns fill the page. Resources that have no edge go in a grid of that width.
const GRID_COLUMNS: usize = 5;

#[derive(Clone, Copy)]
struct BoxSize {
    width: f64,
    /// From one column to the next.
    stride: f64,
    characters: usize,
}

const ROOMY: BoxSize = BoxSize { width: 176.0, stride: 224.0, characters: 19 };
const TIGHT: BoxSize = BoxSize { width: 142.0, stride: 172.0, characters: 14 };

impl BoxSize {
    fn left(self, column: usize) -> f64 {
        column as f64 * self.stride
    }
}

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

pub fn draw(stack: &str, nodes: &[ShownResource]) -> Html {
    let layout = GraphLayout::of(&Vec::from_iter(nodes.iter().map(|it| it.needs.as_slice())));
    let size = if layout.width() > GRID_COLUMNS { TIGHT } else { ROOMY };
    let boxed = |node: &ShownResource, column, middle| {
        let shape = boxed(size, node, &label(node, nodes, size.characters), column, middle);
        html!(r#"<a href="{}">{}</a>"#, resource_link(stack, &node.key), shape)
    };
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
        r#"<div class="graph"><svg width="{0}" height="{1}" viewBox="-1 0 {0} {1}"
aria-label="Dependency graph">{2}{3}</svg></div>"#,
        (size.left(columns.saturating_sub(1)) + size.width + 2.0),
        row_top(lone.len().div_ceil(GRID_COLUMNS)),
        Html::from_iter(layout.links.iter().map(|&(from, to)| link(size, &layout, from, to))),
        Html::from_iter(linked.chain(grid)),
    )
}

fn link(size: BoxSize, layout: &GraphLayout, from: Slot, to: Slot) -> Html {
    let (start, end) = (size.left(from.1) + size.width, size.left(to.1) - 6.0);
    let tip =
        if layout.is_box(to) { "h5m-4-3l4 3-4 3".into() } else { format!("h{}", size.width + 6.0) };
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

/// A long name keeps the part that tells it from the one most like it.
fn label(node: &ShownResource, all: &[ShownResource], most: usize) -> String {
    let name = |ShownResource { key, .. }: &ShownResource| {
        let namespace = key.namespace.as_ref().filter(|it| *it != Key::DEFAULT_NAMESPACE);
        namespace.map_or_else(|| key.name.clone(), |it| format!("{it}/{}", key.name))
    };
    let own = name(node);
    let others = all.iter().filter(|it| it.key.kind == node.key.kind && it.key != node.key);
    let shared =
        |other: &String| own.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    shorten_beside(&own, &others.map(name).max_by_key(shared).unwrap_or_default(), most)
}

fn boxed(size: BoxSize, node: &ShownResource, label: &str, column: usize, middle: f64) -> Html {
    let (key, health) = (&node.key, word(node.health));
    let has_room = key.kind.len() + health.len() <= size.characters + 2;
    let said = if has_room && node.health != Health::Synced { &health } else { "" };
    html!(
        r#"<g class="node {0}" transform="translate({1} {2})"><title>{3}: {0}</title>
<rect width="{4}" height="{5}" rx="7"/><g transform="translate(11 17)">{6}</g>
<text class="kind" x="32" y="18">{7}</text><text class="said" x="{10}" y="18">{8}</text>
<text x="32" y="35">{9}</text></g>"#,
        health,
        size.left(column),
        (middle - BOX_HEIGHT / 2.0),
        key,
        size.width,
        BOX_HEIGHT,
        sign(node.health),
        shorten(&key.kind, size.characters + 2),
        said,
        label,
        (size.width - 9.0),
    )
}

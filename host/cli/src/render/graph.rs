//! A dependency graph as a tree, DOT or Mermaid. Each is linear in its nodes and edges.

use std::collections::{BTreeSet, HashMap, VecDeque};

use super::style::{FAINT, paint};
use super::{clean, tr};

/// A deeper branch goes on as a tree of its own, or a long chain would be all indentation.
const DEEPEST: usize = 12;

pub struct DrawnGraph {
    names: Vec<String>,
    /// For each node, those that it depends on.
    needs: Vec<BTreeSet<usize>>,
}

impl DrawnGraph {
    /// Each node comes with the names of those that it depends on. There is no cycle.
    pub fn new(mut nodes: Vec<(String, Vec<String>)>) -> Self {
        nodes.sort();
        let index: HashMap<_, _> = nodes.iter().map(|it| &it.0).zip(0..).collect();
        let needs = nodes
            .iter()
            .map(|it| it.1.iter().filter_map(|name| index.get(name).copied()).collect());
        Self { needs: needs.collect(), names: nodes.iter().map(|it| clean(&it.0).into()).collect() }
    }

    /// Below each resource stands what it depends on. That is written out once.
    pub fn tree(&self) -> String {
        let needed: BTreeSet<_> = self.needs.iter().flatten().collect();
        let roots = (0..self.names.len()).filter(|node| !needed.contains(node)).collect();
        let states = vec![NodeState::New; self.names.len()];
        let mut tree = TextTree { graph: self, roots, states, text: String::new() };
        while let Some(root) = tree.roots.pop_front() {
            tree.text += &format!("{}\n", self.names[root]);
            tree.branches(root, "", 1);
        }
        tree.text
    }

    pub fn dot(&self) -> String {
        // Graphviz reads entities in a label, too.
        let quoted =
            |name: &str| name.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;");
        let body = self.lines(
            |node, name| format!("  n{node} [label=\"{}\"];\n", quoted(name)),
            "->",
            ";",
        );
        format!("digraph {{\n  rankdir=LR;\n  node [shape=box];\n{body}}}\n")
    }

    pub fn mermaid(&self) -> String {
        let escape = |c: char| match c.is_alphanumeric() || "/.-".contains(c) {
            true => c.to_string(),
            false => format!("#{};", u32::from(c)),
        };
        let label = |name: &str| name.chars().map(escape).collect::<String>();
        let body = self.lines(|node, name| format!("  n{node}[\"{}\"]\n", label(name)), "-->", "");
        format!("flowchart LR\n{body}")
    }

    /// The nodes, and an arrow from each to what it depends on.
    fn lines(&self, node: impl Fn(usize, &str) -> String, arrow: &str, end: &str) -> String {
        let nodes = self.names.iter().enumerate().map(|(index, name)| node(index, name));
        let edges = self.needs.iter().enumerate().flat_map(|(from, needs)| {
            needs.iter().map(move |to| format!("  n{from} {arrow} n{to}{end}\n"))
        });
        nodes.chain(edges).collect()
    }
}

#[derive(Clone, Copy)]
enum NodeState {
    New,
    PutOff,
    Written,
}

struct TextTree<'a> {
    graph: &'a DrawnGraph,
    roots: VecDeque<usize>,
    states: Vec<NodeState>,
    text: String,
}

impl TextTree<'_> {
    fn branches(&mut self, parent: usize, indent: &str, depth: usize) {
        self.states[parent] = NodeState::Written;
        let DrawnGraph { names, needs } = self.graph;
        for &node in &needs[parent] {
            let is_last = needs[parent].last() == Some(&node);
            let (twig, below) =
                if is_last { ("└── ", "    ") } else { ("├── ", "│   ") };
            if depth == DEEPEST
                && !needs[node].is_empty()
                && matches!(self.states[node], NodeState::New)
            {
                self.states[node] = NodeState::PutOff;
                self.roots.push_front(node);
            }
            let elsewhere = match self.states[node] {
                _ if needs[node].is_empty() => None,
                NodeState::New => None,
                NodeState::PutOff => Some(tr("see below")),
                NodeState::Written => Some(tr("see above")),
            };
            let note = elsewhere.map(|word| paint(FAINT, format!(" ({word})"))).unwrap_or_default();
            self.text += &format!("{indent}{twig}{}{note}\n", names[node]);
            if elsewhere.is_none() {
                self.branches(node, &format!("{indent}{below}"), depth + 1);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_of_chained_diamonds_has_each_edge_once_and_no_long_line() {
        let (count, name) = (20_000, |index: usize| format!("File/{index}"));
        let node = |index: usize| (name(index), (index + 1..count).take(2).map(name).collect());
        let tree = DrawnGraph::new((0..count).map(node).collect()).tree();
        assert_eq!(tree.lines().filter(|line| line.contains("── ")).count(), 2 * count - 3);
        assert!(tree.lines().count() < 3 * count);
        assert!(tree.lines().all(|line| line.chars().count() < 100));
    }

    #[test]
    fn a_name_cannot_leave_its_label() {
        let graph = DrawnGraph::new(vec![("a\\\"]; x -> y\n<b>`&lt;\u{1b}".into(), Vec::new())]);
        let dot = r#"  n0 [label="a\\\"]; x -> y\\n<b>`&amp;lt;\\u{1b}"];"#;
        assert_eq!(graph.dot().lines().nth(3), Some(dot));
        let mermaid = graph.mermaid();
        let label =
            mermaid.strip_prefix("flowchart LR\n  n0[\"").unwrap().strip_suffix("\"]\n").unwrap();
        assert!(label.chars().all(|c| c.is_ascii_alphanumeric() || "#;-".contains(c)), "{label}");
    }
}

//! Texts with references. The fields: a text, a template that it may include, and two values.

use std::cell::RefCell;
use std::collections::BTreeSet;

use delonix_expr::{
    Failure, Output, Part, Problem, Reference, Resolved, Segment, Template, expand,
};
use serde_json::{Value, json};

use crate::{Target, fields, input, seeds};

pub const TARGET: Target = Target {
    name: "references",
    check,
    seeds: || {
        let seed = |text: &String| input(&[text, "<${var.a}${ref.a}", "${var.a}$", "{ref.a}"]);
        seeds::texts(|_, text| text.contains("${")).iter().map(seed).collect()
    },
    words: r#"${ $${ ${"$"} ${""} ${var.a} ${ref.a} ${template.t} ${item} ${var.a~ref.a} |default( |length ${var. ${ref[ [" "] [' '] \" \\ [0] é"#,
    longest: 256,
};

const ROOTS: &[&str] = &["var", "template", "item", "spec", "ref"];

fn check(input: &[u8]) {
    let [text, template, early, late] = fields(input);
    let world =
        World { template: &template, early: &early, late: &late, asked: RefCell::default() };

    let parsed = Template::parse(&text, ROOTS);
    if let Ok(parsed) = &parsed {
        assert_eq!(Template::parse(&parsed.to_string(), ROOTS).as_ref(), Ok(parsed), "it prints");
    }

    let at_once = world.stages(&text, &[(true, Output::Text)]);
    let in_steps = world.stages(&text, STEPS);
    let problems = [&at_once, &in_steps].into_iter().filter_map(|it| it.as_ref().err());
    if !problems.flatten().any(|problem| problem.too_large) && world.is_consistent() {
        assert_eq!(in_steps.as_ref().ok(), at_once.as_ref().ok(), "several stages equal one");
    }
    if let Ok(value) = at_once {
        let parts = world.flattened(parsed.unwrap());
        let as_text = |part: &Value| part.as_str().map_or_else(|| part.to_string(), String::from);
        let expected = match &parts[..] {
            [alone] => alone.clone(),
            _ => parts.iter().map(as_text).collect::<String>().into(),
        };
        assert_eq!(value, expected, "it is its parts, one after another");
    }

    let joined = world.stages("${var.a}${ref.a}${var.a}", STEPS);
    assert_eq!(joined, Ok(json!(format!("{early}{late}{early}"))), "values stay text");
}

/// Whether `ref` is known in each stage, and what the stage writes.
const STEPS: &[(bool, Output)] = &[
    (false, Output::Template),
    (false, Output::Template),
    (true, Output::Template),
    (true, Output::Text),
];

struct World<'a> {
    template: &'a str,
    early: &'a str,
    late: &'a str,
    asked: RefCell<BTreeSet<Reference>>,
}

impl World<'_> {
    fn stages(&self, text: &str, stages: &[(bool, Output)]) -> Result<Value, Vec<Problem>> {
        let mut value = json!(text);
        for &(is_late, output) in stages {
            let mut resolve = |reference: &Reference, _: &str| self.resolve(reference, is_late);
            let problems = expand(&mut value, ROOTS, output, 1 << 13, &mut resolve);
            if !problems.is_empty() {
                return Err(problems);
            }
        }
        Ok(value)
    }

    /// A path's value does not hold those of longer paths, so it must not be asked for both. A key
    /// that is computed late does that.
    fn is_consistent(&self) -> bool {
        let asked = self.asked.borrow();
        let mut neighbours = asked.iter().zip(asked.iter().skip(1));
        !neighbours.any(|(one, next)| one.root == next.root && next.path.starts_with(&one.path))
    }

    fn resolve(&self, reference: &Reference, is_late: bool) -> Result<Resolved, Failure> {
        self.asked.borrow_mut().insert(reference.clone());
        let text = match &*reference.root {
            "template" => return Ok(Resolved::Template(Template::parse(self.template, ROOTS)?)),
            "ref" if !is_late => return Ok(Resolved::Later),
            "ref" => self.late,
            _ => self.early,
        };
        Ok(Resolved::Value(match reference.path.last() {
            Some(Segment::Index(0)) => json!({ text: [text] }),
            Some(Segment::Index(1)) => Value::Null,
            Some(Segment::Index(2)) => return Err("there is none".into()),
            Some(Segment::Index(number)) => json!(number),
            _ => json!(text),
        }))
    }

    /// The values that a template is made of. It must be one that expands.
    fn flattened(&self, template: Template) -> Vec<Value> {
        let values = |part| match part {
            Part::Text(text) => vec![json!(text)],
            Part::Reference(reference) => match self.resolve(&reference, true).unwrap() {
                Resolved::Value(value) => vec![value],
                Resolved::Template(inner) => self.flattened(inner),
                Resolved::Later | Resolved::Deferred(_) => unreachable!(),
            },
            whole => vec![self.stages(&whole.to_string(), &[(true, Output::Text)]).unwrap()],
        };
        match template.parts.is_empty() {
            true => vec![json!("")],
            false => template.parts.into_iter().flat_map(values).collect(),
        }
    }
}

//! Operators that MiniJinja has otherwise than Python, or where both would hide a mistake.

use minijinja::machinery::Token;
use minijinja::value::{Value, ValueKind};
use minijinja::{Environment, Error, State};

use super::edit::{Edit, Lexemes, after, before};
use super::{boolean, refusal};

/// MiniJinja refuses what nests deeper.
const DEEPEST: usize = 200;

pub(super) fn add(jinja: &mut Environment) {
    jinja.add_function("_order", order);
    jinja.add_function("_truth", truth);
}

/// MiniJinja puts every text after every number.
fn order(state: &mut State, left: &Value, sign: &str, right: &Value) -> Result<bool, Error> {
    let mut kind = |value: &Value| match value.kind() {
        ValueKind::Bool => Ok(ValueKind::Number),
        ValueKind::Iterable => Ok(ValueKind::Seq),
        ValueKind::Undefined => state.format(value.clone()).map(|_| ValueKind::None),
        other => Ok(other),
    };
    match (kind(left)?, kind(right)?) {
        (one, other) if one == other => state.perform_test(sign, &[left.clone(), right.clone()]),
        (one, other) => Err(refusal(format!(
            "a {one} and a {other} have no order; `| int` makes a number of a text"
        ))),
    }
}

/// To Jinja any text is true. But `no` is text here where it was a boolean to Ansible, and so is
/// every `--var`.
pub(super) fn truth(value: Value) -> Result<Value, Error> {
    match value.as_str() {
        Some(text) if boolean(&text.into()) == Some(false) => Ok(false.into()),
        Some(text) if ["no", "off"].iter().any(|it| it.eq_ignore_ascii_case(text)) => Err(refusal(
            "a condition is text that reads as false; write the value as `false`, or test it with `| bool` or `| length`",
        )),
        _ => Ok(value),
    }
}

/// Those that put the functions above, and the filter `format`, in the places of their operators.
pub(super) fn edits(tokens: Lexemes) -> Vec<Edit> {
    let mut edits = Vec::new();
    walk(tokens, false, 0, &mut edits);
    edits
}

/// Goes through the clauses: what stands between `and`, `or`, `if`, commas and the like.
fn walk(tokens: Lexemes, mut is_condition: bool, depth: usize, edits: &mut Vec<Edit>) {
    use Token::*;
    let mut start = 0;
    for at in outermost(tokens).into_iter().filter(|_| depth < DEEPEST) {
        let is_attribute = at > 0 && matches!(tokens[at - 1].0, Dot);
        let next_is_condition = match tokens[at].0 {
            _ if is_attribute => continue,
            Ident("if" | "elif") => true,
            Ident("and" | "or") => is_condition,
            Ident("recursive") if at > start => false,
            Ident("else") | Comma | Colon | Assign | TemplateData(_) => false,
            VariableStart | VariableEnd | BlockStart | BlockEnd => false,
            _ => continue,
        };
        clause(&tokens[start..at], is_condition, depth, edits);
        (start, is_condition) = (at + 1, next_is_condition);
    }
    if depth < DEEPEST {
        clause(&tokens[start..], is_condition, depth, edits);
    }
}

fn clause(mut tokens: Lexemes, mut is_condition: bool, depth: usize, edits: &mut Vec<Edit>) {
    use Token::*;
    while let [(Ident("not"), _), rest @ ..] = tokens {
        (tokens, is_condition) = (rest, true);
    }
    let (Some((_, first)), Some((_, last))) = (tokens.first(), tokens.last()) else { return };
    let top = outermost(tokens);
    if let ([_, _], [(ParenOpen, _), inner @ .., (ParenClose, _)]) = (&top[..], tokens) {
        return walk(inner, is_condition, depth + 1, edits);
    }
    let compares =
        |token: &&(Token, _)| matches!(token.0, Eq | Ne | Lt | Lte | Gt | Gte | Ident("in"));
    let function = match Vec::from_iter(top.iter().map(|&at| &tokens[at]).filter(compares))[..] {
        [(sign @ (Lt | Lte | Gt | Gte), span)] => {
            edits.push((*span, format!(",'{}',", sign.to_string().trim_matches('`'))));
            Some(" _order(")
        }
        [] => is_condition.then_some(" _truth("),
        _ => None,
    };
    edits.extend(function.map(|it| before(*first, it)));
    for (place, &at) in top.iter().enumerate() {
        match (&tokens[at..], top.get(place + 1)) {
            ([(ParenOpen | BracketOpen | BraceOpen, _), ..], Some(&end)) => {
                walk(&tokens[at + 1..end], false, depth + 1, edits);
            }
            ([(Str(_) | String(_), _), (Mod, sign), (ParenOpen, _), ..], _) => {
                edits.push((*sign, "|format".into()));
            }
            ([(Str(_) | String(_), _), (Mod, sign), ..], _) => {
                let is_operator = |token: &Token| {
                    matches!(
                        token,
                        Plus | Minus
                            | Mul
                            | Div
                            | Tilde
                            | Eq
                            | Ne
                            | Lt
                            | Lte
                            | Gt
                            | Gte
                            | Ident("in" | "not")
                    )
                };
                let end = top[place + 1..]
                    .iter()
                    .map(|&it| &tokens[it])
                    .take_while(|it| !is_operator(&it.0))
                    .last();
                edits.extend(
                    end.into_iter().flat_map(|end| [(*sign, "|format(".into()), after(end.1, ")")]),
                );
            }
            _ => {}
        }
    }
    edits.extend(function.map(|_| after(*last, ")")));
}

/// The places of the tokens that no brackets enclose. The outer brackets are among them.
fn outermost(tokens: Lexemes) -> Vec<usize> {
    use Token::*;
    let mut depth = 0_usize;
    let is_outermost = |&at: &usize| {
        let earlier = depth;
        match tokens[at].0 {
            ParenOpen | BracketOpen | BraceOpen => depth += 1,
            ParenClose | BracketClose | BraceClose => depth = depth.saturating_sub(1),
            _ => {}
        }
        earlier.min(depth) == 0
    };
    (0..tokens.len()).filter(is_outermost).collect()
}

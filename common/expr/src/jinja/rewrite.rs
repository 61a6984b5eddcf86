//! Edits to Jinja source, for what MiniJinja's settings cannot change. Every line keeps its number.

use minijinja::machinery::{Span, Token, tokenize};

use super::edit::{Edit, Lexemes, apply, before};
use super::operators;

pub fn template(text: &str, tokens: Lexemes) -> String {
    let mut edits = [operators::edits(tokens), arguments(tokens)].concat();
    for at in 0..tokens.len() {
        edits.extend(lenient_path(tokens.split_at(at)));
        edits.extend(builtin_collection(&tokens[at..]));
    }
    let mutates = tokens.windows(2).any(|pair| {
        matches!(pair, [(Token::Dot, _), (Token::Ident("append" | "extend" | "update"), _)])
    });
    let tags = tokens.split_inclusive(|it| matches!(it.0, Token::BlockEnd));
    edits.extend(tags.filter_map(|tag| assignment(tag, mutates)).flatten());
    apply(text, edits)
}

pub(crate) fn expression(text: &str) -> String {
    // What is wrong with the rest shows when it is compiled.
    let tokens = Vec::from_iter(tokenize(text, true, Default::default()).map_while(Result::ok));
    apply(text, [operators::edits(&tokens), arguments(&tokens)].concat())
}

/// Has `_defined` check the arguments of filters, tests and built-in functions. MiniJinja takes an
/// undefined one for one that is left out.
fn arguments(tokens: Lexemes) -> Vec<Edit> {
    let (mut edits, mut unclosed) = (Vec::new(), Vec::new());
    for (at, (token, span)) in tokens.iter().enumerate() {
        match token {
            Token::ParenOpen => unclosed.push(needs_values(&tokens[..at]).then_some(*span)),
            Token::ParenClose if let Some(Some(open)) = unclosed.pop() => {
                edits.extend([(open, "(*_defined(".into()), (*span, "))".into())]);
            }
            _ => {}
        }
    }
    edits
}

/// Whether these end in the name of such a one. A macro may ask whether its argument is defined.
fn needs_values(mut tokens: Lexemes) -> bool {
    use Token::{BlockStart, Dot, Ident, Pipe};
    let Some((Ident(name), _)) = tokens.last() else { return false };
    while let [.., (Ident(_), _), (Dot, _), (Ident(_), _)] = tokens {
        tokens = &tokens[..tokens.len() - 2];
    }
    match tokens {
        _ if ["default", "d", "ternary", "not"].contains(name) => false,
        [.., (Pipe | Ident("is"), _), _]
        | [.., (Ident("is"), _), (Ident("not"), _), _]
        | [.., (BlockStart, _), (Ident("filter"), _), _] => true,
        [.., (Ident("macro"), _), _] => false,
        _ => matches!(tokens, [.., (Ident("range" | "joiner"), _)]),
    }
}

/// Takes `ansible.builtin.` off the name of a filter or a test.
fn builtin_collection(tokens: Lexemes) -> Vec<Edit> {
    use Token::{Dot, Ident, Pipe};
    match tokens {
        [
            (Pipe | Ident("is" | "not"), _),
            (Ident("ansible"), _),
            (Dot, _),
            (Ident("builtin"), _),
            (Dot, _),
            ..,
        ] => tokens[1..5].iter().map(|(_, span)| (*span, String::new())).collect(),
        _ => Vec::new(),
    }
}

/// Puts the value of a `{% set %}` through a filter. Through a namespace a loop could nest a value
/// until walking it overflows the stack. And a list or a map that is written out may be added to.
fn assignment(tag: Lexemes, mutates: bool) -> Option<[Edit; 2]> {
    use Token::{Assign, BlockStart, BraceOpen, BracketOpen, Dot, Ident};
    let start = tag.iter().position(|it| matches!(it.0, BlockStart))?;
    let (sign, end, filter) = match &tag[start + 1..] {
        [(Ident("set"), _), _, (Dot, _), _, (Assign, sign), .., (_, end)] => {
            (sign, end, "_shallow")
        }
        [(Ident("set"), _), _, (Assign, sign), (BracketOpen | BraceOpen, _), .., (_, end)]
            if mutates =>
        {
            (sign, end, "_mutable")
        }
        _ => return None,
    };
    Some([(*sign, "=(".into()), before(*end, &format!(")|{filter} "))])
}

/// In Ansible `a.b.c | default(…)` and `a.b.c is defined` hold even if `a` is undefined, where a
/// strict MiniJinja stops at `.b`. So if `after` starts with one of those, this gives the edits that
/// make the path before it a chain of filters.
fn lenient_path((mut before, after): (Lexemes, Lexemes)) -> Vec<Edit> {
    use Token::{BracketClose, BracketOpen, Dot, Ident, ParenClose, Pipe, Str};
    let asks = matches!(
        after,
        [(Pipe, _), (Ident("default" | "d"), _), ..]
            | [(Ident("is"), _), (Ident("defined" | "undefined"), _), ..]
            | [(Ident("is"), _), (Ident("not"), _), (Ident("defined" | "undefined"), _), ..]
    );
    let mut edits = Vec::new();
    if !asks {
        return edits;
    }
    loop {
        before = match before {
            [rest @ .., (Dot, dot), (Ident(name), span)] => {
                edits.extend([(*dot, "|_at(".into()), (*span, format!("'{name}')"))]);
                rest
            }
            [.., (BracketClose, close)] => {
                // Only a plain key, such as `[name]`, `["a"]` or `[item.name]`.
                let is_plain =
                    |it: &&(Token, Span)| matches!(it.0, Ident(_) | Str(_) | Dot | Token::Int(_));
                let length = before.iter().rev().skip(1).take_while(is_plain).count();
                let is_word = |name| ["in", "if", "else", "and", "or", "not"].contains(&name);
                match &before[..before.len() - length - 1] {
                    [.., (Ident(name), _), (BracketOpen, _)] if is_word(*name) => break,
                    [rest @ .., (BracketOpen, open)]
                        if matches!(
                            rest.last(),
                            Some((Ident(_) | BracketClose | ParenClose, _))
                        ) =>
                    {
                        edits.extend([(*open, "|_at(".into()), (*close, ")".into())]);
                        rest
                    }
                    _ => break,
                }
            }
            // The name of a filter or a test may hold dots too.
            [.., (Pipe | Ident("is"), _), (Ident(_), _)] => return Vec::new(),
            _ => break,
        };
    }
    edits
}

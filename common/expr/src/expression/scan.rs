//! Finds where an expression ends, and lifts out its references. The rest is MiniJinja's to parse.

use super::{Expression, Operand, Token};
use crate::failure::Failure;
use crate::reference::{Reference, read_quoted, read_segment, split_bare};

const DEEPEST: usize = 32;
/// MiniJinja walks a chain of operators by recursion.
const MOST_WORDS: usize = 1000;

type Scanned<T> = Result<T, String>;

impl Expression {
    /// Reads the expression that `text` starts with, and gives the text after it.
    pub(crate) fn read<'a>(text: &'a str, roots: &[&str]) -> Scanned<(Self, &'a str)> {
        let mut scanner =
            Scanner { rest: text.get(2..).unwrap_or_default(), roots, depth: 0, words: 0 };
        let tokens = scanner.until('}').map_err(|why| {
            // What follows one that was never closed may be a secret.
            let end = text.find(['}', '\n', ':', '@', '=', ',']).map_or(text.len(), |end| end + 1);
            let shown: String = text[..end].trim_end().chars().take(60).collect();
            format!("`{shown}` is not a reference: {why}; to keep it as text, write `$${{`")
        })?;
        let written = &text[..text.len() - scanner.rest.len()];
        Ok((Self { text: written.into(), tokens }, scanner.rest))
    }
}

struct Scanner<'a, 'r> {
    rest: &'a str,
    roots: &'r [&'r str],
    depth: usize,
    words: usize,
}

impl<'a> Scanner<'a, '_> {
    /// Up to the bracket that closes, which is taken and left out.
    fn until(&mut self, close: char) -> Scanned<Vec<Token>> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(format!("it nests more than {DEEPEST} deep"));
        }
        // After these a word is an attribute, a filter or a test.
        let (mut tokens, mut is_name) = (Vec::new(), false);
        loop {
            let next = self.rest.chars().next().ok_or(format!("it lacks its closing `{close}`"))?;
            self.words += usize::from(!next.is_whitespace());
            if self.words > MOST_WORDS {
                return Err(format!("it has more than the limit of {MOST_WORDS} words and signs"));
            }
            let before = self.rest;
            match next {
                '"' | '\'' => tokens.push(self.quoted()?),
                '(' | '[' | '{' => {
                    let close = if next == '(' {
                        ')'
                    } else if next == '[' {
                        ']'
                    } else {
                        '}'
                    };
                    tokens.push(Token::code(self.take(1)));
                    tokens.extend(self.until(close)?);
                    tokens.push(Token::Code(close.into()));
                }
                ')' | ']' | '}' if next != close => return Err(format!("`{next}` closes nothing")),
                ')' | ']' | '}' => {
                    self.take(1);
                    self.depth -= 1;
                    return Ok(tokens);
                }
                _ if is_of_word(next) => {
                    let word = self.take(before.find(|c| !is_of_word(c)).unwrap_or(before.len()));
                    let after = self.rest.trim_start();
                    let is_keyword = after.starts_with('=') && !after.starts_with("==");
                    tokens.push(match self.roots.contains(&word) && !is_name && !is_keyword {
                        true => self.reference(word)?,
                        false => Token::code(word),
                    });
                }
                _ => tokens.push(Token::code(self.take(next.len_utf8()))),
            }
            if !next.is_whitespace() {
                is_name = [".", "|", "is"].contains(&&before[..before.len() - self.rest.len()]);
            }
        }
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }

    fn quoted(&mut self) -> Scanned<Token> {
        let (text, after) = read_quoted(self.rest).ok_or("a quote is not closed")?;
        let written = self.take(self.rest.len() - after.len());
        let json = || serde_json::from_str(&text).map_err(|_| "it is not JSON".to_owned());
        let (suffix, rest) = after.strip_prefix('.').map_or(("", after), split_bare);
        let operand = match suffix {
            "json" => Operand::Data(json()?),
            "later" => Operand::Open(json()?),
            "unset" => Operand::Unset(Failure::unset(text)),
            _ => return Ok(Token::Code(keep_groups(written))),
        };
        self.rest = rest;
        Ok(Token::Operand(operand))
    }

    fn reference(&mut self, root: &str) -> Scanned<Token> {
        let (mut reference, mut keys) = (Reference::new(root, &[]), Vec::new());
        if self.rest.starts_with('(') {
            self.take(1);
            keys.push(self.until(')')?);
        }
        loop {
            let (name, after) = self.rest.strip_prefix('.').map_or(("", ""), split_bare);
            if after.starts_with("${") {
                keys.push(self.name()?);
            } else if self.rest.starts_with('.') && name.is_empty() {
                return Err("a name must follow `.`".into());
            } else if after.starts_with('(') {
                break;
            } else if let Some((segment, after)) = read_segment(self.rest) {
                self.rest = after;
                match keys.is_empty() {
                    true => reference.path.push(segment),
                    false => keys.push(Token::key(&segment)),
                }
            } else if self.rest.starts_with('[') && !is_slice(self.rest) {
                self.take(1);
                keys.push(self.until(']')?);
            } else {
                break;
            }
        }
        Ok(match keys.is_empty() {
            true => Token::Operand(Operand::Reference(reference)),
            false => Token::Computed(reference, keys),
        })
    }

    /// `.File/site-${each.key}`
    fn name(&mut self) -> Scanned<Vec<Token>> {
        self.take(1);
        let mut tokens = Vec::new();
        loop {
            tokens.push(Token::data(self.take(split_bare(self.rest).0.len())));
            let Some(inner) = self.rest.strip_prefix("${") else { return Ok(tokens) };
            self.rest = inner;
            tokens.push(Token::code("~("));
            tokens.extend(self.until('}')?);
            tokens.push(Token::code(")~"));
        }
    }
}

fn is_of_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Whether a `:` comes before any quote or `]`.
fn is_slice(text: &str) -> bool {
    text.find([':', ']', '"', '\'']).is_some_and(|at| text[at..].starts_with(':'))
}

/// As in an Ansible playbook, `\1` stays for `regex_replace`, and is no octal escape.
fn keep_groups(quoted: &str) -> String {
    let (mut kept, mut is_escaped) = (String::new(), false);
    for letter in quoted.chars() {
        kept.extend((is_escaped && matches!(letter, '1'..='9')).then_some('\\'));
        kept.push(letter);
        is_escaped = letter == '\\' && !is_escaped;
    }
    kept
}

//! Has MiniJinja work out an expression whose operands have been looked up.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use minijinja::value::{Object, Value};
use minijinja::{Environment, Error, ErrorKind, State};

use super::{Operand, Token};
use crate::failure::Failure;
use crate::jinja::{self, Json};

const MOST_COMPILED: usize = 256;

type Compiled = minijinja::Expression<'static, 'static>;

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = jinja::environment();
    jinja::add_comparisons(&mut environment);
    jinja::refuse_nulls(&mut environment);
    environment.add_function("_answer", |state: &mut State, value: &Value| {
        jinja::to_json(state, value).map(|json| Value::from_object(Evaluated(json)))
    });
    environment
});

#[derive(Debug)]
struct Evaluated(Json);

impl Object for Evaluated {}

/// The variables `_0`, `_1` and so on.
#[derive(Debug)]
struct Operands {
    /// `None` for one that is not known yet.
    values: Vec<Option<Value>>,
    /// The last that was read and had no value.
    lacking: AtomicUsize,
}

impl Object for Operands {
    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        let index: usize = name.strip_prefix('_')?.parse().ok()?;
        let value = self.values.get(index)?.clone();
        if value.as_ref().is_none_or(Value::is_undefined) {
            self.lacking.store(index, Relaxed);
        }
        // Reading an invalid value ends the run.
        Some(value.unwrap_or_else(|| Error::from(ErrorKind::UndefinedError).into()))
    }
}

/// The text for MiniJinja, and the tokens that its variables stand for.
fn source(tokens: &[Token]) -> (String, Vec<&Token>) {
    let (mut source, mut operands) = ("_answer((".to_owned(), Vec::new());
    for token in tokens {
        if let Token::Code(code) = token {
            source += code;
        } else {
            source += &format!(" _{} ", operands.len());
            operands.push(token);
        }
    }
    (source + "))", operands)
}

/// The copies of a document have the same source, whatever their values.
fn compiled(source: String, tokens: &[Token]) -> Result<Rc<Compiled>, Failure> {
    thread_local! {
        static RECENT: RefCell<BTreeMap<String, Rc<Compiled>>> = RefCell::default();
    }
    RECENT.with_borrow_mut(|recent| {
        if let Some(known) = recent.get(&source) {
            return Ok(known.clone());
        } else if recent.len() == MOST_COMPILED {
            recent.clear();
        }
        let compiled = compile(&source, tokens)?;
        Ok(recent.entry(source).or_insert(compiled.into()).clone())
    })
}

fn allows_unset(token: &Token) -> bool {
    matches!(token, Token::Code(word) if ["default", "d", "is"].contains(&word.as_str()))
}

/// `None` if it reads an operand that is not known yet.
pub fn run(tokens: &[Token]) -> Result<Option<Json>, Failure> {
    if let [Token::Operand(Operand::Data(value))] = tokens {
        return Ok(Some(value.clone()));
    }
    let (source, operands) = source(tokens);
    let value = |token: &&Token| match token {
        Token::Operand(Operand::Data(value)) => Some(jinja::from_json(value)),
        Token::Operand(Operand::Unset(_)) => Some(Value::UNDEFINED),
        _ => None,
    };
    let values = operands.iter().map(value).collect();
    let context = Arc::new(Operands { values, lacking: usize::MAX.into() });
    let answer = compiled(source, tokens)?.eval(Value::from_dyn_object(context.clone()));
    match (answer, operands.get(context.lacking.load(Relaxed))) {
        (Ok(answer), _) => Ok(answer.downcast_object_ref::<Evaluated>().map(|it| it.0.clone())),
        // Arithmetic on what is undefined fails as on any wrong type.
        (Err(error), Some(Token::Operand(Operand::Unset(why))))
            if jinja::is_undefined(&error) || !tokens.iter().any(allows_unset) =>
        {
            Err(why.clone())
        }
        (Err(error), None | Some(Token::Operand(Operand::Unset(_)))) => Err(jinja::failure(&error)),
        (Err(_), Some(_)) => Ok(None),
    }
}

pub fn check(tokens: &[Token]) -> Result<(), Failure> {
    compiled(source(tokens).0, tokens)?;
    let computed = tokens.iter().filter_map(|it| match it {
        Token::Computed(_, keys) => Some(keys),
        _ => None,
    });
    computed.flatten().try_for_each(|key| check(key))
}

/// Refuses a mistake even where today's values would not lead to it.
fn compile(source: &str, tokens: &[Token]) -> Result<Compiled, Failure> {
    if tokens.iter().any(|it| matches!(it, Token::Code(sign) if sign == "?")) {
        return Err("there is no `?`; write `A if CONDITION else B`".into());
    }
    let compiled = ENVIRONMENT
        .compile_expression_owned(jinja::rewrite::expression(source))
        .map_err(|error| jinja::failure(&error))?;
    let names = compiled.undeclared_variables(false);
    let code =
        |token: &Token| if let Token::Code(code) = token { code.clone() } else { " ".into() };
    let words = Vec::from_iter(tokens.iter().map(code).filter(|it| !it.trim().is_empty()));
    // Ours for the operands start with `_`, and stand in no token.
    let written = BTreeSet::from_iter(words.windows(2).filter(|it| it[0] != ".").map(|it| &it[1]));
    let is_stray = |name: &&String| {
        (!name.starts_with('_') || written.contains(name))
            && ENVIRONMENT.globals().all(|(known, _)| known != *name)
    };
    if let Some(name) = names.iter().filter(is_stray).min() {
        return Err(format!("`{name}` is undefined; text needs quotes").into());
    }
    for (at, _) in words.iter().enumerate().filter(|(_, word)| *word == "|") {
        let is_part = |(place, word): &(usize, &String)| place % 2 == 0 || *word == ".";
        let name: String =
            words[at + 1..].iter().enumerate().take_while(is_part).map(|it| &**it.1).collect();
        if !ENVIRONMENT
            .empty_state()
            .perform_test("filter", &[name.as_str().into()])
            .unwrap_or(true)
        {
            return Err(format!("there is no filter `{name}`").into());
        }
    }
    Ok(compiled)
}

//! Jinja files, read once and set up as Ansible has them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use delonix_expr::jinja::rewrite;
use delonix_expr::{Failure, Reference, jinja};
use delonix_model::locked;
use delonix_yaml::{Place, Source};
use minijinja::Environment;
use minijinja::machinery::{Span, Token, tokenize};
use minijinja::syntax::SyntaxConfig;

use crate::project_files::ProjectFiles;

/// MiniJinja walks a chain of operators by recursion.
const LONGEST_TAG: usize = 10_000;

/// The Jinja files of a run. A plan and its apply see the same text.
#[derive(Clone, Default)]
pub struct Templates {
    files: Arc<Mutex<HashMap<String, Arc<TemplateFile>>>>,
}

pub(crate) struct TemplateFile {
    source: Arc<Source>,
    /// What MiniJinja is given. It has the same lines.
    text: String,
    syntax: SyntaxConfig,
    /// Made when it is first rendered.
    pub environment: OnceLock<Environment<'static>>,
    /// Others may not read it.
    pub is_private: bool,
    /// Each `ref("…").NAME` and `secret("…").NAME` that is written out.
    pub mentions: Vec<Reference>,
    /// Every name in the tags that may give one a value.
    pub assigned: HashSet<String>,
    /// The texts in its `include`, `import`, `from` and `extends` tags.
    included: Vec<String>,
}

impl Templates {
    pub(crate) fn get(
        &self,
        files: &ProjectFiles,
        name: &str,
    ) -> Result<Arc<TemplateFile>, Failure> {
        if let Some(known) = locked(&self.files).get(name) {
            return Ok(known.clone());
        }
        let (bytes, is_private) = files.read(name)?;
        let source =
            Source::decode(name, bytes).map_err(|why| format!("in {name}: {}", why.message))?;
        let file =
            TemplateFile::new(source, is_private).map_err(|why| format!("in {name}: {why}"))?;
        Ok(locked(&self.files).entry(name.into()).or_insert(file.into()).clone())
    }

    /// Those that have been read, and all that they name, even in a branch that was not taken.
    pub(crate) fn reachable(&self, files: &ProjectFiles) -> BTreeMap<String, Arc<TemplateFile>> {
        let mut pending = Vec::from_iter(locked(&self.files).keys().cloned());
        let mut found = BTreeMap::new();
        while let Some(name) = pending.pop() {
            if !found.contains_key(&name)
                && let Ok(file) = self.get(files, &name)
            {
                pending.extend(file.included.iter().map(|it| locate(files, it, &name)));
                found.insert(name, file);
            }
        }
        found
    }

    /// One in which `first`, and whatever it includes, can be rendered.
    pub(crate) fn environment(
        &self,
        files: &ProjectFiles,
        first_name: &str,
        first: &TemplateFile,
    ) -> Environment<'static> {
        let mut environment = jinja::environment();
        environment.set_syntax(first.syntax.clone());
        environment.set_formatter(|out, state, value| match value.is_none() {
            true => Ok(()),
            false => jinja::shallow(state, value)
                .and_then(|it| minijinja::escape_formatter(out, state, &it)),
        });
        environment.add_global("ansible_managed", "Ansible managed");
        let first_name = first_name.to_owned();
        // Weak, since one of those files keeps the environment.
        let (known, files) = (Arc::downgrade(&self.files), files.clone());
        environment.set_loader(move |name| {
            match (Self { files: known.upgrade().unwrap_or_default() }).get(&files, name) {
                // Its last line end is added afterwards, if the text lacks it.
                Ok(file) if name == first_name => {
                    let text = file.text.strip_suffix('\n').map(|it| it.trim_end_matches('\r'));
                    Ok(Some(text.unwrap_or(&file.text).into()))
                }
                Ok(file) => Ok(Some(file.text.clone())),
                Err(why) if why.is_unset => Ok(None),
                Err(why) => Err(jinja::refusal(why)),
            }
        });
        environment
    }
}

/// Where an included file is: beside the one that names it, in `templates/`, or from the top.
pub(crate) fn locate(files: &ProjectFiles, name: &str, parent: &str) -> String {
    let folders = Path::new(parent).ancestors().skip(1).chain([Path::new("templates")]);
    let mut places = folders.map(|folder| folder.join(name).to_string_lossy().into_owned());
    places.find(|it| files.exists(it)).unwrap_or_else(|| name.into())
}

impl TemplateFile {
    fn new(source: Arc<Source>, is_private: bool) -> Result<Self, String> {
        let (mut text, mut syntax) = (source.text().to_owned(), SyntaxConfig::builder());
        syntax.trim_blocks(true).keep_trailing_newline(true);
        if let Some((header, rest)) =
            source.text().strip_prefix("#jinja2:").and_then(|it| it.split_once('\n'))
        {
            let mut trims = true;
            for (name, value) in header.split(',').filter_map(|it| it.split_once(':')) {
                let is_on = value.trim().trim_matches(['"', '\'']).eq_ignore_ascii_case("true");
                match name.trim() {
                    "trim_blocks" => {
                        trims = is_on;
                        syntax.trim_blocks(is_on)
                    }
                    "lstrip_blocks" => syntax.lstrip_blocks(is_on),
                    "keep_trailing_newline" => &mut syntax,
                    other => return Err(format!("`#jinja2:` cannot set `{other}` here")),
                };
            }
            // A line that renders as nothing.
            text = [if trims { "{##}\n" } else { "{#\n#}" }, rest].concat();
        }
        let syntax = syntax.build().map_err(|why| why.to_string())?;
        // What is wrong with the rest shows when it is compiled.
        let tokens = Vec::from_iter(tokenize(&text, false, syntax.clone()).map_while(Result::ok));
        let is_end = |it: &(Token, Span)| matches!(it.0, Token::VariableEnd | Token::BlockEnd);
        if tokens.split(is_end).any(|tag| tag.len() > LONGEST_TAG) {
            return Err(format!("a tag has more than the limit of {LONGEST_TAG} words and signs"));
        }
        let mentions = tokens.windows(6).filter_map(mention).collect();
        let assigned = tokens.split(is_end).flat_map(assigned).map(Into::into).collect();
        Ok(Self {
            included: tokens.split(is_end).flat_map(included).collect(),
            assigned,
            source,
            text: rewrite::template(&text, &tokens),
            syntax,
            environment: OnceLock::new(),
            is_private,
            mentions,
        })
    }

    pub fn text(&self) -> &str {
        self.source.text()
    }

    pub fn holds(&self, word: &str) -> bool {
        self.source.text().contains(word)
    }

    /// As in Ansible, a rendered text ends in at least as many line ends as its file.
    pub fn with_last_line_ends(&self, rendered: String) -> String {
        let count =
            |text: &str| text[text.trim_end_matches(['\r', '\n']).len()..].matches('\n').count();
        let lacking = count(self.source.text()).saturating_sub(count(&rendered));
        rendered + &"\n".repeat(lacking)
    }

    /// Counted from 1.
    pub fn line(&self, number: usize) -> Place {
        let mut lines = self.source.text().split_inclusive('\n');
        let start: usize = lines.by_ref().take(number.saturating_sub(1)).map(str::len).sum();
        let line = lines.next().unwrap_or_default();
        self.source.place(start + line.len() - line.trim_start().len(), line.trim().len())
    }
}

fn assigned<'a>(tag: &[(Token<'a>, Span)]) -> Vec<&'a str> {
    let name = |(token, _): &(Token<'a>, Span)| match token {
        Token::Ident(name) => Some(*name),
        _ => None,
    };
    let names = Vec::from_iter(tag.iter().filter_map(name));
    let assigns = matches!(names.first(), Some(&("set" | "macro" | "import" | "from")));
    if assigns { names } else { Vec::new() }
}

fn included(tag: &[(Token, Span)]) -> impl Iterator<Item = String> {
    let includes = |it: &(Token, Span)| {
        matches!(it.0, Token::Ident("include" | "import" | "from" | "extends"))
    };
    tag.iter().skip_while(move |it| !includes(it)).filter_map(|(token, _)| match token {
        Token::Str(name) => Some((*name).into()),
        _ => None,
    })
}

fn mention(tokens: &[(Token, Span)]) -> Option<Reference> {
    use Token::{Dot, Ident, ParenClose, ParenOpen, Str};
    match tokens {
        [
            (Ident(root @ ("ref" | "secret")), _),
            (ParenOpen, _),
            (Str(name), _),
            (ParenClose, _),
            (Dot, _),
            (Ident(field), _),
        ] => Some(Reference::new(root, &[name, field])),
        _ => None,
    }
}

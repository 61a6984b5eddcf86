//! Whether some bytes are a Kind for this host, and if not, why.

use delonix_model::{Code, Facts, Fault, Operation, clip};
use semver::Version;
use wasmtime::component::Component;

const PACKAGE: &str = "delonix:kind/";
const CONTRACT: Version = Version::new(1, 0, 0);
/// What a component imports and exports.
#[derive(Default)]
pub struct Surface {
    pub capabilities: Vec<String>,
    pub wasi: bool,
    pub reconciles: bool,
    pub lowers: bool,
    pub upgrades: bool,
    pub admits: bool,
    pub operations: Vec<String>,
    pub lists: bool,
}

fn refuse(message: impl AsRef<str>) -> Fault {
    Fault::failed(Code::BadComponent, clip(message.as_ref()))
}

pub fn check_header(bytes: &[u8]) -> Result<(), Fault> {
    match bytes {
        [] => Err(refuse("is empty")),
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => {
            Err(refuse("is a core WebAssembly module, not a component")
                .with_help("turn it into one, for instance with `wasm-tools component new`"))
        }
        [0, b'a', b's', b'm', ..] => Ok(()),
        _ => Err(refuse("is not a WebAssembly file")),
    }
}

pub fn invalid(error: &wasmtime::Error) -> Fault {
    refuse(format!("is cut short or damaged, and no valid component: {}", error.root_cause()))
}

pub fn misfit(error: &wasmtime::Error) -> Fault {
    refuse(format!("does not fit the contract delonix:kind@{CONTRACT}: {error:#}"))
}

/// `is_offered` says which interfaces of the contract the host has, beside `context`.
pub fn surface(component: &Component, is_offered: impl Fn(&str) -> bool) -> Result<Surface, Fault> {
    let (engine, shape) = (component.engine(), component.component_type());
    let exports = shape.exports(engine).map(|(name, _)| interface(name));
    let exports: Vec<_> = exports.filter_map(Result::transpose).collect::<Result<_, _>>()?;
    if !exports.contains(&"about") {
        return Err(refuse(format!("is not a Kind: it does not export {PACKAGE}about")));
    }
    let mut surface = Surface {
        reconciles: exports.contains(&"reconcile"),
        lowers: exports.contains(&"lower"),
        upgrades: exports.contains(&"upgrade"),
        admits: exports.contains(&"admit"),
        operations: Operation::INTERFACES
            .into_iter()
            .filter(|it| exports.contains(it))
            .map(Into::into)
            .collect(),
        lists: exports.contains(&"discover"),
        ..Surface::default()
    };
    for (name, _) in shape.imports(engine) {
        match interface(name)? {
            Some("types") => {}
            Some(known) if known == "context" || is_offered(known) => {
                surface.capabilities.push(known.into())
            }
            None if is_offered_wasi(name) => surface.wasi = true,
            _ => return Err(refuse(format!("imports {name}, which this host does not offer"))),
        }
    }
    surface.capabilities.sort();
    Ok(surface)
}

/// The short name of one of the contract's interfaces.
fn interface(name: &str) -> Result<Option<&str>, Fault> {
    let Some(name) = name.strip_prefix(PACKAGE) else { return Ok(None) };
    let (interface, version) = name.split_once('@').unwrap_or((name, "no version"));
    match Version::parse(version) {
        Ok(version) if version > CONTRACT => Err(refuse(format!(
            "was built for contract {version}, which is newer than this host's {CONTRACT}"
        ))
        .with_help("upgrade delonix-host")),
        Ok(version) if version.major == CONTRACT.major => Ok(Some(interface)),
        _ => Err(refuse(format!("was built for an unknown contract ({version})"))),
    }
}

fn is_offered_wasi(name: &str) -> bool {
    let package = name.strip_prefix("wasi:").and_then(|name| name.split_once('/'));
    matches!(
        package,
        Some(("cli" | "clocks" | "filesystem" | "io" | "random" | "sockets", rest))
            if rest.contains("@0.2.")
    )
}

pub fn check_facts(facts: &Facts, surface: &Surface) -> Result<(), Fault> {
    let mut problems = facts.problems();
    let (form, reconciles) = (facts.form.name(), facts.form.behaviour().is_some());
    for (export, needed, present) in
        [("reconcile", reconciles, surface.reconciles), ("lower", !reconciles, surface.lowers)]
    {
        if needed != present {
            let does = if present { "exports" } else { "does not export" };
            problems.push(format!("its form is {form}, and it {does} `{export}`"));
        }
    }
    let stored = facts.extras.stored_version;
    if stored != Default::default() && !surface.upgrades {
        problems.push(format!("its storedVersion is {stored}, and it does not export `upgrade`"));
    }
    if problems.is_empty() { Ok(()) } else { Err(bad_facts(&problems.join("; "))) }
}

pub fn bad_facts(problem: &str) -> Fault {
    Fault::failed(Code::BadFacts, clip(&format!("describes itself wrongly: {problem}")))
}

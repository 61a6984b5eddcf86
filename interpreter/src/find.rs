//! `find`, for many runs at once: by one listing where that is cheaper, else by a request for each.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use delonix_plugin::{Call, Expr, Find, as_text, normalise};
use delonix_sdk::prelude::*;

use crate::answer::{Answer, is_not_found};
use crate::execute::{Mode, Runs, guard};
use crate::fetch::{send_once_each, take};
use crate::paging::{self, NoValues};
use crate::request::Request;
use crate::run::Run;
use crate::unanswered;

/// So many resources make it worth trying the whole listing.
const MANY: usize = 8;
/// One request costs about as much as so many items of a listing.
const ITEMS_PER_REQUEST: usize = 20;

/// The texts that say which object is meant. `None` is a value that is not set.
type ObjectKey = Vec<Option<String>>;

pub fn find(find: &Find, mut runs: Runs, mode: Mode) {
    // With neither an id nor a key, there is nothing to ask.
    for run in
        runs.extract_if(.., |run| find.id.is_some() && run.id().is_none() && find.key.is_empty())
    {
        run.latest = Some(Rc::new(Value::Null));
    }
    if let Some(list) = &find.list {
        runs = by_listing(find, list, runs, mode);
    }
    let (gettable, filtered): (Runs, Runs) = runs.into_iter().partition(|run| can_get(find, run));
    if let Some(get) = &find.get {
        for (run, answer) in ask(get, &Expr::Unset, gettable, mode) {
            guard(run, |run| take_one(find, get, answer, run, mode));
        }
    }
    match &find.list {
        Some(list) => {
            for (run, answer) in ask(list, &find.filter, filtered, mode) {
                guard(run, |run| {
                    take_listed(find, list, &answer, &Index::of(find, &answer), run, mode)
                });
            }
        }
        None => filtered.into_iter().for_each(|run| run.latest = Some(Rc::new(Value::Null))),
    }
}

fn can_get(find: &Find, run: &Run) -> bool {
    find.get.as_ref().is_some_and(|get| !get.needs_id || run.id().is_some())
}

fn goes_by_id(find: &Find, run: &Run) -> bool {
    find.id.is_some() && run.id().is_some()
}

/// Gives back the runs that are to make a request each.
fn by_listing<'r, 'a>(find: &Find, list: &Call, runs: Runs<'r, 'a>, mode: Mode) -> Runs<'r, 'a> {
    let has_own_request =
        |run: &Run| can_get(find, run) || find.filter != Expr::Unset && !goes_by_id(find, run);
    let (mut groups, mut left) = (BTreeMap::<_, Runs>::new(), Vec::new());
    for run in runs {
        if let Some(request) =
            guard(run, |run| Request::new(list, run).map_err(|why| run.failure(&why)))
        {
            groups.entry(request).or_default().push(run);
        }
    }
    let mut worth = Vec::new();
    for (request, group) in groups {
        match group.iter().all(|run| has_own_request(run))
            && paging::remembered(list, &request).is_none()
        {
            true if group.len() < MANY => left.extend(group),
            true => worth.push((request, group.len() * ITEMS_PER_REQUEST, group)),
            false => worth.push((request, usize::MAX, group)),
        }
    }
    let requests = worth.iter().map(|(request, most, _)| (request, *most));
    let answers =
        list.paging.as_ref().map(|it| paging::read_all(list, it, requests)).unwrap_or_default();
    for ((_, _, group), answer) in worth.into_iter().zip(answers) {
        let index = Index::of(find, &answer);
        for run in group {
            // A page may have shifted while it was read, so what we made is not gone on a listing's word.
            let is_missed =
                run.target.applied.is_some() && index.search(find, run).is_ok_and(<[_]>::is_empty);
            if has_own_request(run) && (answer.result.is_err() || is_missed) {
                left.push(run);
            } else {
                guard(run, |run| take_listed(find, list, &answer, &index, run, mode));
            }
        }
    }
    left
}

fn ask<'r, 'a>(
    call: &Call,
    query: &Expr,
    runs: Runs<'r, 'a>,
    mode: Mode,
) -> Vec<(&'r mut Run<'a>, Answer)> {
    let build = |run: &mut Run| {
        Request::new(call, run)
            .and_then(|it| it.narrowed(query, run))
            .map_err(|why| run.failure(&why))
    };
    let asking = Vec::from_iter(runs.into_iter().filter_map(|run| Some((guard(run, build)?, run))));
    let answers = send_once_each(call, asking.iter().map(|(request, _)| request), mode);
    let answer = |request| answers.get(&request).cloned().unwrap_or(Answer::failed(unanswered()));
    asking.into_iter().map(|(request, run)| (run, answer(request))).collect()
}

fn take_one(find: &Find, get: &Call, answer: Answer, run: &mut Run, mode: Mode) -> Result<()> {
    let is_absent =
        answer.status.is_some_and(|it| is_not_found(it) || find.absent.contains(&it.into()));
    if is_absent {
        run.responses.requests += 1;
        run.latest = Some(Rc::new(Value::Null));
        return Ok(());
    }
    answer.refusal.clone().map_or(Ok(()), Err)?;
    take(get, answer, Duration::ZERO, run, mode)?;
    let result = run.latest.take().unwrap_or_default();
    let object = match &find.at {
        Some(path) => {
            path.select(&result["body"], &NoValues).map_err(Error::failed)?.first().copied()
        }
        None => Some(&result["body"]),
    };
    let object = object.filter(|it| it.is_object() && has_identity(find, it));
    let object = object.ok_or_else(|| {
        run.responses
            .error_in_body
            .clone()
            .unwrap_or(Error::failed("the server answered with something else than the object"))
    })?;
    let fits = match goes_by_id(find, run) {
        true => [run.id(), run.local_id()].contains(&id_of(find, object).as_deref()),
        false => key_of(find, object) == wanted_key(find, run)?,
    };
    accept(find, Some(object).filter(|_| fits), run)
}

fn take_listed(
    find: &Find,
    list: &Call,
    answer: &Answer,
    index: &Index,
    run: &mut Run,
    mode: Mode,
) -> Result<()> {
    take(list, answer.clone(), Duration::ZERO, run, mode)?;
    if !index.has_identity {
        return Err(Error::failed("no item of the listing has what `match` and `id` look at"));
    }
    let found = index.search(find, run)?;
    // No document could say which of two it means.
    let twins = match found {
        [only] if run.target.key.name.is_empty() && !find.key.is_empty() => {
            index.by_key.get(&key_of(find, only)).map_or(1, Vec::len)
        }
        _ => found.len(),
    };
    if twins > 1 {
        let error =
            Error::failed(format!("{twins} objects on the server have its {}", key_names(find)));
        return Err(error.help("rename all but one there, or choose one with `import`"));
    }
    accept(find, found.first().copied(), run)
}

/// A server that was restored or installed again may have given our id to another object.
fn accept(find: &Find, object: Option<&Value>, run: &mut Run) -> Result<()> {
    if let (Some(object), Some(applied)) =
        (object.filter(|_| goes_by_id(find, run)), &run.target.applied)
    {
        let key = key_of(find, object);
        if key != wanted_key(find, run)? {
            let mut as_applied = run.clone();
            as_applied.spec = applied.clone().into();
            if key != wanted_key(find, &as_applied)? {
                let (names, now) =
                    (key_names(find), Vec::from_iter(key.into_iter().flatten()).join(", "));
                let Key { kind, name, .. } = &run.target.key;
                return Err(Error::failed(format!("what has its id on the server has another {names}: {now}")).help(format!(
                    "if that is still ours, write that value in its document; if not, `forget {kind}/{name}`"
                )));
            }
        }
    }
    run.latest = Some(Rc::new(object.cloned().unwrap_or_default()));
    Ok(())
}

/// The items of a listing, by their ids and by their keys.
struct Index<'a> {
    by_id: BTreeMap<String, Vec<&'a Value>>,
    by_key: BTreeMap<ObjectKey, Vec<&'a Value>>,
    has_identity: bool,
}

impl<'a> Index<'a> {
    fn of(find: &Find, answer: &'a Answer) -> Self {
        let items = answer
            .result
            .as_ref()
            .ok()
            .and_then(|it| it["body"].as_array())
            .map_or(&[][..], Vec::as_slice);
        let has_identity = items.is_empty() || items.iter().any(|it| has_identity(find, it));
        let mut index = Self { by_id: BTreeMap::new(), by_key: BTreeMap::new(), has_identity };
        for item in items {
            let id = id_of(find, item);
            // Two pages may overlap.
            if id.as_ref().is_none_or(|id| !index.by_id.contains_key(id)) {
                index.by_id.extend(id.map(|id| (id, vec![item])));
                index.by_key.entry(key_of(find, item)).or_default().push(item);
            }
        }
        index
    }

    fn search(&self, find: &Find, run: &Run) -> Result<&[&'a Value]> {
        let found = match run.id().filter(|_| find.id.is_some()) {
            Some(id) => self.by_id.get(id).or_else(|| self.by_id.get(run.local_id()?)),
            None => self.by_key.get(&wanted_key(find, run)?),
        };
        Ok(found.map_or(&[], Vec::as_slice))
    }
}

/// Whether an object has any of the values that tell which it is.
fn has_identity(find: &Find, object: &Value) -> bool {
    let mut pointers = find.key.iter().map(|part| &part.pointer).chain(&find.id).peekable();
    pointers.peek().is_none() || pointers.any(|pointer| object.pointer(pointer).is_some())
}

fn id_of(find: &Find, object: &Value) -> Option<String> {
    text(object.pointer(find.id.as_ref()?)?)
}

fn key_of(find: &Find, object: &Value) -> ObjectKey {
    find.key
        .iter()
        .map(|part| text(&normalise(object.pointer(&part.pointer)?, &part.normal)))
        .collect()
}

fn wanted_key(find: &Find, run: &Run) -> Result<ObjectKey> {
    let values = find
        .key
        .iter()
        .map(|part| Ok(part.value.owned(run)?.and_then(|it| text(&normalise(&it, &part.normal)))));
    values.collect::<Result<_, String>>().map_err(Error::failed)
}

fn key_names(find: &Find) -> String {
    let name = |pointer: &str| format!("`{}`", pointer.trim_start_matches('/').replace('/', "."));
    Vec::from_iter(find.key.iter().map(|part| name(&part.pointer))).join(" and ")
}

/// Servers show a value that is not set as empty text too.
fn text(value: &Value) -> Option<String> {
    as_text("", value).unwrap_or_else(|_| Some(value.to_string())).filter(|text| !text.is_empty())
}

//! Seeded histories of renames, modules, a lookup, `createFirst` and machines, in which runs are
//! killed and edits go on. The model knows only which file must then be on which machine.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

use super::Fleet;
use super::faults::{agent_of, await_end};
use crate::crashes::setting;
use crate::crashes::tracer::Trace;
use crate::model::dice::Dice;
use crate::support::document;

const MACHINES: [&str; 2] = ["web1", "web2"];
const APPLY: &str = "apply --prune --replace of=model";
const PAGE: &str = "
plugin: { type: page, version: 1, apiVersion: example.org/v1 }
spec: { fields: { path: { type: string }, content: { type: string } } }
resources:
  - { apiVersion: delonix.io/v1, kind: File, metadata: { name: it }, spec: { path: '${spec.path}', content: '${spec.content}' } }
";

/// Names, paths and texts are numbers that are used once.
#[derive(Clone, Debug, Default)]
struct Page {
    name: usize,
    path: usize,
    /// Without one, it has what the lookup finds.
    text: Option<usize>,
    machines: &'static str,
    is_instance: bool,
    creates_first: bool,
}

#[derive(Clone, Debug, Default)]
struct Site {
    pages: Vec<Page>,
    looked_up: usize,
    numbers: usize,
}

/// By machine and name.
type Files<T> = BTreeMap<(&'static str, String), T>;

impl Page {
    fn places(&self) -> impl Iterator<Item = (&'static str, String)> {
        let machines = MACHINES.into_iter().filter(|it| [it, "all"].contains(&self.machines));
        machines.map(|machine| (machine, format!("f{}", self.path)))
    }

    fn document(&self) -> String {
        let Self { name, path, machines, creates_first, .. } = self;
        let content =
            self.text.map_or("${ref.File/source.content}".into(), |it| format!("text {it}"));
        document(
            if self.is_instance { "Page" } else { "File" },
            &format!(
                "n{name}, labels: {{ of: model }}, machines: {machines}, lifecycle: {{ createFirst: {creates_first} }}"
            ),
            &format!("path: /srv/f{path}, content: '{content}'"),
        )
    }
}

impl Site {
    fn edit(&mut self, dice: &mut Dice) {
        self.numbers += 1;
        let (new, machines) = (self.numbers, ["all", "web1", "web2"][dice.below(3)]);
        if self.pages.len() < 3 || dice.one_in(8) {
            let (text, is_instance, creates_first) =
                (dice.one_in(2).then_some(new), dice.one_in(2), dice.one_in(2));
            return self.pages.push(Page {
                name: new,
                path: new,
                text,
                machines,
                is_instance,
                creates_first,
            });
        }
        let at = dice.below(self.pages.len());
        let page = &mut self.pages[at];
        match dice.below(9) {
            0 => page.name = new,
            1 => page.is_instance ^= true,
            2 | 3 => page.path = new,
            4 => page.machines = machines,
            5 => page.text = dice.one_in(2).then_some(new),
            6 => self.looked_up = new,
            7 => {
                (self.pages[0].name, self.pages[at].name) =
                    (self.pages[at].name, self.pages[0].name)
            }
            _ => _ = self.pages.remove(at),
        }
    }

    fn declare(&self, fleet: &Fleet) {
        fleet.write("source", format!("text {}", self.looked_up));
        let lookup = document("File", "source, lifecycle: { observe: true }", "path: source");
        fleet.declare(&Vec::from_iter(self.pages.iter().map(Page::document).chain([lookup])));
    }

    fn files(&self) -> Files<String> {
        let text = |page: &Page| format!("text {}", page.text.unwrap_or(self.looked_up));
        self.pages.iter().flat_map(|page| page.places().map(|place| (place, text(page)))).collect()
    }
}

/// Each file's text, and a stamp that differs once it has been written again.
fn look(fleet: &Fleet) -> Files<(String, (u64, i64))> {
    let mut files = Files::new();
    for machine in MACHINES {
        let folder = format!("../machines/{machine}/srv");
        for name in fleet.tree(&folder).into_iter().filter(|it| it != "theirs") {
            let metadata = fleet.path(&format!("{folder}/{name}")).metadata().unwrap();
            let found =
                (fleet.on(machine, &name).unwrap(), (metadata.ino(), metadata.mtime_nsec()));
            files.insert((machine, name), found);
        }
    }
    files
}

/// A page that keeps its name, and is made first, is on each machine that it stays on at any instant.
fn check_no_gap(fleet: &Fleet, old: &Site, new: &Site) {
    let files = look(fleet);
    for page in new.pages.iter().filter(|it| it.creates_first) {
        let is_it = |it: &&Page| (it.name, it.is_instance) == (page.name, page.is_instance);
        let is_taken_over = |it: &Page| new.pages.iter().any(|other| other.path == it.path);
        let Some(before) = old.pages.iter().find(is_it).filter(|it| !is_taken_over(it)) else {
            continue;
        };
        for (was, is) in before
            .places()
            .filter_map(|was| Some((was.clone(), page.places().find(|is| is.0 == was.0)?)))
        {
            assert!(
                files.contains_key(&was) || files.contains_key(&is),
                "neither {was:?} nor {is:?} is there"
            );
        }
    }
}

/// Gives the number of its kills.
fn play(seed: usize) -> usize {
    let (fleet, mut dice, mut site) = (Fleet::of(&MACHINES), Dice::new(seed), Site::default());
    fleet.write("modules/page.yaml", PAGE);
    let mut kills = 0;
    for turn in 0..6 {
        let (before, old) = (look(&fleet), site.clone());
        let mut untouched = old.files();
        for attempt in 0..=dice.below(3) {
            if attempt > 0 {
                let instant = 8 + dice.below(40);
                println!("killed at {instant}");
                kills += usize::from(Trace::of(&fleet, APPLY, instant).was_killed);
                let started =
                    MACHINES.iter().filter(|it| fleet.has(&format!("../machines/{it}/pid")));
                started.for_each(|it| await_end(agent_of(&fleet, it)));
                if attempt == 1 {
                    check_no_gap(&fleet, &old, &site);
                }
            }
            (0..=dice.below(3)).for_each(|_| site.edit(&mut dice));
            site.declare(&fleet);
            println!("DELONIX_MODEL_SEED={seed}, turn {turn}: {site:?}");
            untouched.retain(|place, text| site.files().get(place) == Some(text));
        }
        fleet.run(APPLY).exits(0);
        fleet.run("plan --prune --detailed-exitcode").exits(0);
        let now = look(&fleet);
        assert_eq!(
            Files::from_iter(now.iter().map(|(place, it)| (place.clone(), it.0.clone()))),
            site.files()
        );
        for place in untouched.keys() {
            assert_eq!(now[place], before[place], "{place:?} was made again");
        }
    }
    fleet.run("destroy --yes").exits(0);
    assert_eq!((look(&fleet), fleet.has("source")), (Files::new(), true));
    kills
}

#[test]
fn each_machine_ends_with_its_files_through_random_histories() {
    let (first, histories) =
        (setting("DELONIX_MODEL_SEED", 0), setting("DELONIX_MODEL_HISTORIES", 1));
    let kills: usize = (first..first + histories).map(play).sum();
    assert!(kills > 0 || first > 0, "no kill has landed");
    println!("{kills} kills");
}

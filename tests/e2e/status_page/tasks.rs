//! An operator's everyday tasks, in a browser.

use std::fs;

use super::Served;
use crate::support::browser::Browser;
use crate::support::{Project, document, file};

#[track_caller]
fn holds(page: &str, texts: &[&str]) {
    texts.iter().for_each(|text| assert!(page.contains(text), "no {text:?} in\n{page}"));
}

/// Nothing can be scrolled sideways, so a refresh has nothing to undo.
#[track_caller]
fn fits_a_phone(browser: &mut Browser) {
    let scrolls =
        "it => it.scrollWidth > it.clientWidth + 1 && getComputedStyle(it).overflowX != 'visible'";
    let found = browser.evaluate(&format!(
        "[document.documentElement.scrollWidth, [...document.querySelectorAll('*')].filter({scrolls}).length]"
    ));
    assert_eq!(found, serde_json::json!([375, 0]));
}

#[test]
fn among_ten_thousand_any_resource_is_found_and_a_failure_is_at_the_top() {
    let project = Project::new();
    let name =
        |number: usize| format!("configuration-of-the-tenant-{number:05}-in-the-first-region");
    // An existing file costs no write to the disk.
    (0..10_000).for_each(|it| project.write(&format!("out/{it}"), "x"));
    project
        .declare(&Vec::from_iter((0..10_000).map(|it| file(&name(it), &format!("out/{it}"), "x"))));
    fs::remove_file(project.path("out/9998")).unwrap();
    project.write("out/9998/inside", "");
    let (mut served, mut browser) =
        (Served::with(&project, "--adopt --listen 0"), Browser::start());
    served.shows("/", &["<b>9999</b> synced"]);

    let page = browser.open(&served.url());
    holds(
        &page,
        &["1 of 10000 resources not as declared", "DX-6201", "is a directory", "move it away"],
    );
    let bottom = browser.evaluate("document.querySelector('.help').getBoundingClientRect().bottom");
    assert!(bottom.as_f64().unwrap() < 400.0, "{bottom}");
    let labels = "new Set([...document.querySelectorAll('.node text:last-child')].map(it => it.textContent)).size";
    assert_eq!(browser.evaluate(labels), 48);

    holds(&browser.click("List and search all 10000"), &["1 to 100 of 10000", &name(9998)]);
    holds(&browser.click("Last"), &["9901 to 10000 of 10000", &name(9999)]);
    holds(&browser.submit(&[("health", "failing")]), &["1 to 1 of 1", &name(9998)]);
    holds(&browser.submit(&[("q", "TENANT-0731")]), &["No resource fits"]);
    holds(&browser.submit(&[("health", ""), ("kind", "File")]), &["1 to 10 of 10"]);
    holds(&browser.click(&name(7315)), &[&format!("File/{}", name(7315)), "synced", "Last tried"]);
    browser.open(&format!(
        "{}resources?q=%22%3E%3Cimg+src=x%3E&page=99999999999999999999",
        served.url()
    ));
    assert_eq!(
        browser.evaluate("document.forms[0].q.value + document.images.length"),
        "\"><img src=x>0"
    );

    browser.resize(375);
    for path in ["resources", &format!("resource?name=File/{}", name(9998)), ""] {
        browser.open(&format!("{}{path}", served.url()));
        fits_a_phone(&mut browser);
    }
    browser.click("Open the graph");
    let swipes = "(it => (it.scrollLeft = 200, it.scrollLeft))(document.querySelector('.graph'))";
    assert_eq!(browser.evaluate(swipes), 200);
    assert_eq!(browser.evaluate("document.querySelector('[http-equiv]')"), serde_json::Value::Null);
    assert_eq!(Vec::from_iter(browser.log.iter().filter(|it| it.contains("Policy"))), [""; 0]);
}

#[test]
fn the_page_says_what_is_wrong_what_blocks_what_and_when_it_will_try() {
    let long = String::from_iter((0..200).map(|it| format!("declared line {it}\n")));
    let wide = format!("{}end=one\n", "same ".repeat(300));
    let documents = [
        file("base", "out/base", "x"),
        file("user, dependsOn: [File/base]", "out/user", "declared\n"),
        file("long", "out/long", &long),
        file("wide", "out/wide", &wide),
        file("lost", "out/lost", "x"),
        document("Stack", "shop", ""),
    ];
    let project = Project::with(&documents);
    let (mut served, mut browser) = (Served::start(&project, "0"), Browser::start());
    served.shows("/", &["5 resources as declared"]);
    let mut page = |served: &mut Served, marker: &str| {
        served.shows("/", &[marker]);
        browser.open(&served.url())
    };

    // Each goes in whole, so that no look finds it half written.
    let replace = |path: &str, text: String| {
        project.write("draft", text);
        fs::rename(project.path("draft"), project.path(path)).unwrap();
    };
    replace("out/long", long.replace("declared", "found"));
    replace("out/wide", wide.replace("one", "two"));
    fs::remove_file(project.path("out/lost")).unwrap();
    served.shows("/", &["found line 0", "end=two"]);
    let drift = page(&mut served, "It was missing, and has been made again");
    holds(
        &drift,
        &["− declared line 0", "+ found line 0", "and 192 more lines", "end=one", "end=two"],
    );

    fs::create_dir_all(project.path("obstacle/inside")).unwrap();
    let exchange = rustix::fs::RenameFlags::EXCHANGE;
    let cwd = rustix::fs::CWD;
    rustix::fs::renameat_with(
        cwd,
        project.path("obstacle"),
        cwd,
        project.path("out/base"),
        exchange,
    )
    .unwrap();
    served.0.expect("failed File/base");
    replace("out/user", "edited\n".into());
    served.shows("/", &["Blocked by", "+ edited"]);
    let blocked = page(&mut served, "3 in a row");
    holds(&blocked, &["cannot be put right before File/base is", "Last tried", "Next try"]);
    assert!(!blocked.contains("delonix-host release"), "{blocked}");
    fs::remove_dir_all(project.path("out/base")).unwrap();
    served.shows("/", &["5 resources as declared"]);

    project.write("site.yaml", documents.concat().replace("kind: Stack", "kind: Stak"));
    let slip = page(&mut served, "Stak");
    holds(&slip, &["site.yaml:28", "did you mean `Stack`?", "The last good ones are in force"]);
    project.declare(&documents);
    served.shows("/", &["5 resources as declared"]);

    fs::rename(project.path(".delonix"), project.root.join("away")).unwrap();
    served.shows("/", &["DX-6410", "exists already"]);
    let lost = browser.open(&served.url());
    assert!(lost.find("DX-6410") < lost.find("exists already"), "{lost}");
    holds(&lost, &["DX-6410", "put the newest backup in its place", "The same goes for"]);
}

//! `examples/webapp`, as its README runs it.

use std::path::PathBuf;
use std::process::Command;

use super::{config, empty_caddy, get_trusting, root_of, trusts_nothing_new};
use crate::support::image::Image;
use crate::support::node::{BUSYBOX, Node};
use crate::support::servers::program;
use crate::support::{Project, Run, eventually};

/// The tests' own PostgreSQL and its libraries, each where it is on this machine.
fn postgres() -> Image {
    let prefix =
        PathBuf::from(program("postgres").get_program()).ancestors().nth(2).unwrap().to_owned();
    let script = r#"
        programs=$(printf "$0/bin/%s\n" postgres initdb psql pg_isready)
        libraries=$(ldd $programs | grep -o '/[^ ]* (' | tr -d '(' | sed 's|/bin/\.\./|/|' | sort -u)
        above=$(dir=$0; while [ "$dir" != / ]; do echo "$dir"; dir=$(dirname "$dir"); done | sort)
        tar -ch --hard-dereference --mode a+rX --no-recursion $above --recursion $programs $libraries "$0"/lib/plpgsql.so "$0"/lib/dict_snowball.so \
            "$0"/share/*.bki "$0"/share/*.sql "$0"/share/*.sample "$0"/share/sql_features.txt "$0"/share/extension/plpgsql* \
            "$0"/share/timezonesets "$0"/share/tsearch_data"#;
    let layer = Command::new("sh").args(["-ec", script]).arg(&prefix).output().unwrap();
    assert!(layer.status.success(), "{}", String::from_utf8_lossy(&layer.stderr));
    let prefix = prefix.display();
    let launchers = ["postgres", "initdb", "psql", "pg_isready"].map(|it| {
        (
            format!("bin/{it}"),
            format!("#!/bin/sh\nLD_LIBRARY_PATH={prefix}/lib exec {prefix}/bin/{it} \"$@\"\n"),
        )
    });
    let files = Vec::from_iter(
        launchers
            .iter()
            .map(|(path, text)| (&**path, &**text))
            .chain([("etc/passwd", "root:x:0:0::/:\npostgres:x:70:70::/:\n")]),
    );
    Image::busybox().with_layer(&layer.stdout).with_files(&files)
}

#[test]
fn it_comes_up_from_one_apply_and_serves_through_a_good_image_and_a_bad_one() {
    let Some(node) = Node::with_busybox() else { return };
    let caddy = empty_caddy(&node);
    let postgres = node.serve("postgres:17", &postgres());
    let good = node.serve("busybox:2", &Image::busybox().with_files(&[("version", "2")]));
    let bad = node.serve(
        "busybox:3",
        &Image::busybox().with_files(&[("bin/httpd", "#!/bin/sh\necho no httpd here; exit 127\n")]),
    );
    let before = node.snapshot();
    let project = node.adopt(Project::example("webapp"));
    let with = |image: &str| format!("--var postgres={postgres} --var image={image}");
    let page = || get_trusting(&node, &root_of(&caddy), "https://shop.localhost/");

    project.run(&format!("apply --wait {}", with(BUSYBOX))).exits(0);
    assert_eq!(page(), "3 teapots in stock\n");
    project.run("drift").exits(0);
    trusts_nothing_new(&node);

    let answers = node.net().under_load(&["127.0.0.1:80"; 2], || {
        project.converge(&with(&good)).changes(&["update web done"]);
        project.run(&format!("apply {}", with(&bad))).exits(1).says("no httpd here");
    });
    let others =
        Vec::from_iter(answers.iter().filter(|it| it.as_deref() != Ok("3 teapots in stock")));
    assert!(answers.len() > 20 && others.is_empty(), "of {}: {others:?}", answers.len());
    project.run("exec Deployment/web -- cat /version").says("2");

    Run::of(project.command("exec Deployment/worker -- psql -c").arg("update stock set count = 9"))
        .exits(0);
    project.run("restart Deployment/database").exits(0);
    eventually("the new stock", || page() == "9 teapots in stock\n");

    project.run("destroy --yes").exits(0);
    node.is_as(&before);
    assert!(config(&node).is_null());
}

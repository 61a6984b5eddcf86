//! The spellings that scripts rely on, and what the commands that list things print.

use serde_json::json;

use crate::support::node::Node;
use crate::support::{Project, document, file};

#[test]
fn every_released_flag_is_still_there() {
    let everywhere = "-C --stack --state --env --kinds --var --var-file -o --lang -v";
    let wishes = "-f -R --prune --adopt --replace --target --exclude";
    let apply = format!("{wishes} --dry-run --plan --wait --parallel");
    let plan = format!("{wishes} --out --detailed-exitcode --no-secrets --fields");
    let watch = format!("{wishes} --parallel --from-state --print-unit --listen");
    let verbs: [(&[&str], &str); 9] = [
        (&["apply"], &apply),
        (&["plan"], &plan),
        (&["watch"], &watch),
        (&["destroy"], "--yes"),
        (&["wait"], "-f --timeout"),
        (&["get", "describe"], "-f -n -A -l"),
        (&["delete"], "-n -A -l"),
        (&["drift", "ls", "import", "forget", "logs", "history", "cases", "release"], "-f"),
        (&["validate", "render", "graph"], "-f -R"),
    ];
    let others: [(&[&str], &str); 8] = [
        (&["schema", "explain", "api-resources", "grants", "completion"], ""),
        (&["manifest schema", "manifest render", "manifest validate"], ""),
        (&["kind inspect", "kind add", "kind push"], ""),
        (&["kind new"], "--dir"),
        (&["kind build"], "--out"),
        (&["kind test"], "--cases --upgrade-from --junit --endpoint --record --replay"),
        (&["operator"], "--only --node"),
        (&["export"], "--kustomize --adopt"),
    ];
    let project = Project::new();
    let plain = verbs.iter().chain(&others).map(|it| ("", it));
    for (group, (commands, flags)) in plain.chain(verbs.iter().map(|it| ("stack", it))) {
        for command in *commands {
            let help = project.run(&format!("{group} {command} -h")).exits(0).stdout;
            let lines = help.lines().map(str::trim).filter(|line| line.starts_with('-'));
            let has = Vec::from_iter(lines.flat_map(|it| it.split([' ', ',', '[', '.']).take(3)));
            for flag in everywhere.split(' ').chain(flags.split_whitespace()) {
                assert!(has.contains(&flag), "`{group} {command}` has no {flag}");
            }
        }
    }
}

#[test]
fn what_get_prints_as_yaml_loads_again_and_changes_nothing() {
    let stack = document("Stack", "site", "files: [{ name: b, spec: { path: b, content: no } }]");
    let copy = document("File", "c", "path: c, source: original");
    let project = Project::with(&[file("a, labels: { x: y }", "a", "$${var.kept}"), copy, stack]);
    project.write("original", "copied");
    project.converge("");
    for (kind, count) in [("files", 3), ("stacks", 1)] {
        project
            .write("again/all.yaml", project.run(&format!("get {kind} -o yaml")).exits(0).stdout);
        let plan = project.json("plan --stack site -f again").exits(0);
        assert_eq!(plan.stdout.matches("\"noop\"").count(), count, "{}", plan.stdout);
    }
}

#[test]
fn what_get_hides_is_never_applied_in_place_of_the_secret() {
    let secret = document("Secret", "s", "stringData: { key: Marked }");
    let project = Project::with(&[secret, file("a", "a", "${secret.s.key}")]).applied();
    for kind in ["files", "secrets"] {
        let printed = project.run(&format!("get {kind} -o yaml")).exits(0).never_says("Marked");
        project.write("again/all.yaml", printed.stdout);
        project.run("apply -f again").exits(1).says("put the real value back");
    }
    project.converge("").changes(&[]);
    assert_eq!(project.read("a"), "Marked");
}

#[test]
fn what_is_only_forgotten_is_not_counted_as_deleted() {
    let project =
        Project::with(&[file("a, lifecycle: { keep: true }", "a", ""), file("b", "b", "")]);
    project.converge("");
    let asked = project.json("destroy").exits(3).changes(&["delete a", "delete b"]);
    assert_eq!(["a", "b"].map(|it| asked.change(it)["forgets"].take()), [json!(true), json!(null)]);
    let done = project.run("destroy --yes").exits(0).says("1 to delete, 1 to forget.");
    done.says("forget File/a: done").never_says("delete File/a");
    project.run("history -v").says("1 delete, 1 forget").says("forget File/a");
    assert!(project.has("a") && !project.has("b"));
}

#[test]
fn ls_lists_all_although_one_clashes_with_the_machine() {
    let Some(node) = Node::new() else { return };
    let network = |name, subnet| document("Network", name, &format!("subnet: {subnet}"));
    let project = node.project(&[network("a", "10.8.0.0/24")]).applied();
    node.sh("ip link add theirs up type bridge; ip address add 10.7.0.1/16 dev theirs").exits(0);
    project.declare(&[network("a", "10.8.0.0/24"), network("b", "10.7.3.0/24")]);
    project.run("apply").exits(3);
    let listed = project.json("ls").exits(1).says("overlaps 10.7.0.0/16").value();
    assert_eq!([0, 1].map(|at| &listed["items"][at]["status"]), ["ready", "unknown"]);
}

#[test]
fn the_latest_200_runs_are_kept_whatever_their_numbers() {
    let project = Project::with(&[file("a", "a", "")]);
    project.run("apply").exits(0);
    // 198 more, with the gaps that killed runs leave.
    let more = "
        WITH RECURSIVE serials(n) AS (SELECT 3 UNION SELECT n + 2 FROM serials WHERE n < 397)
        INSERT INTO entries SELECT stack, space, printf('%020d', n), json_set(value, '$.serial', n)
        FROM entries, serials WHERE space = '/runs';
        UPDATE entries SET value = '397' WHERE key = 'serial'";
    project.state().execute_batch(more).unwrap();
    for (first, last) in [(1, 398), (3, 399)] {
        project.run("apply").exits(0);
        let listed = project.json("history").value();
        let runs = listed["items"].as_array().unwrap();
        assert_eq!(
            json!([runs.len(), runs[0]["serial"], runs[199]["serial"]]),
            json!([200, first, last])
        );
    }
}

//! What an object can reach, and where secrets end up.

use super::*;

#[test]
fn an_object_reaches_only_its_own_namespace_and_secrets_stay_in_secrets() {
    let fleet = Fleet::shared();
    let (trusted, other) = (fleet.namespace("trusted"), fleet.namespace("other"));
    let (project, password) = (&fleet.project, "correct-horse-battery");
    let banner = |path: &str| object("Banner", "motd", &format!("path: {path}, text: hello"));
    trusted.kubectl(&format!("create secret generic db --from-literal password={password}"));
    trusted.apply(&[
        banner("out/motd"),
        object("Secret", "made", "generate: { token: { length: 32 } }"),
        file("login", "out/login", "${secret.db.password} ${secret.made.token}"),
        object("GiteaOrg", "org", "name: sealed"),
        object("GiteaRepo", "repo", "org: sealed, name: repo"),
        object(
            "GiteaHook",
            "hook",
            "org: sealed, repo: repo, url: 'http://127.0.0.1:9/', secret: '${secret.db.password}'",
        ),
    ]);
    trusted.kubectl("wait --for=condition=Ready delonix --all --timeout 60s");
    assert_eq!(project.read("out/motd"), "hello");
    let login = project.read("out/login");
    let token = login.strip_prefix(&format!("{password} ")).unwrap();
    let decoded = "-o go-template={{range.items}}{{range.data}}{{.|base64decode}}{{end}}{{end}}";
    trusted
        .kubectl(&format!("get secrets --field-selector metadata.name=made {decoded}"))
        .says(token);
    trusted.kubectl(&format!("get secrets -l delonix.io/state {decoded}")).says(password);

    // This one fails with the value in its hands.
    trusted.apply(&[object(
        "GiteaRepo",
        "lost",
        "org: nowhere, name: lost, description: '${secret.db.password}'",
    )]);
    trusted.has_event("lost", "Failed");
    trusted
        .until("the record of its failures", || trusted.get("configmaps")["items"][0].is_object());
    for shown in
        [trusted.kubectl("get delonix,events,configmaps -o yaml"), fleet.operator.printed()]
    {
        shown.never_says(password).never_says(token).never_says(&fleet.gitea.token);
    }
    let state = format!(
        "delonix-state-{}",
        trusted.get("giteahook/hook")["metadata"]["uid"].as_str().unwrap()
    );
    assert_eq!(
        trusted.get(&format!("secret/{state}"))["metadata"]["ownerReferences"][0]["name"],
        "hook"
    );
    trusted.apply(&[file("state", "out/state", &format!("${{secret.{state}.any}}"))]);
    trusted.says("file/state", "Invalid", "is the operator's own");

    project.write("private.txt", "the project's own");
    let reaches = [
        ("${secret.db.password}", "no secret `db`"),
        ("${ref.File/login.path}", "needs File/login, which is not declared"),
        ("${ref.File/trusted/login.path}", "is not declared"),
        ("${var.hookSecret}", "is sensitive"),
        (r#"${template["private.txt"]}"#, "only the project's own manifests"),
    ];
    let files = reaches
        .iter()
        .zip(0..)
        .map(|(it, n)| file(&format!("f{n}"), &format!("out/reach{n}"), it.0));
    let taker = file("taker, annotations: { delonix.io/adopt: 'true' }", "out/login", "mine");
    other.apply(&Vec::from_iter(files.chain([banner("out/other"), taker])));
    for ((_, why), n) in reaches.iter().zip(0..) {
        other.says(&format!("file/f{n}"), "Invalid", why);
        assert!(!project.has(&format!("out/reach{n}")));
    }
    other.says("banner/motd", "Invalid", "does not cover the namespace other");
    other.says("file/taker", "Conflict", "forge.trusted");
    other.delete("delonix --all");
    assert!(project.read("out/login") == login && !project.has("out/other"));

    trusted.delete("delonix --all");
    trusted.until("only the person's Secret to be left", || {
        trusted.kubectl("get secrets -o name").stdout == "secret/db\n"
    });
}

#[test]
fn a_namespace_that_is_being_deleted_takes_no_new_record_and_its_objects_still_go() {
    let fleet = Fleet::shared();
    let (here, project) = (fleet.namespace("ending"), &fleet.project);
    here.apply(&[object("Directory", "full", "path: ending")]);
    here.becomes("directory/full", "Synced");
    // The removal then leaves the directory, with a record to prune it by.
    project.write("ending/theirs", "kept");
    here.kubectl("delete namespace ending --wait=false");
    here.delete("directory/full");
    assert_eq!(project.read("ending/theirs"), "kept");
}

#[test]
fn a_state_secret_that_cannot_be_read_holds_up_only_its_own_namespace() {
    let (cluster, project) = (Cluster::start(), Project::new());
    install(&cluster, &project, "--profile monolith");
    let [closed, open] = ["closed", "open"].map(|name| Namespace::create(&cluster, name));
    closed.kubectl("create secret generic db --from-literal password=correct-horse");
    closed.apply(&[file("login", "login", "${secret.db.password}")]);
    let first = operator(&cluster, &project, MONOLITH, "");
    closed.becomes("file/login", "Synced");
    first.stop();

    let rights = project.run("operator install --plain --profile monolith").stdout;
    let (theirs, others) = ("- secrets\n    verbs:\n      - get\n", "- secrets\n    verbs:\n");
    assert!(rights.contains(theirs), "{rights}");
    cluster.kubectl_with("apply -f -", &rights.replace(theirs, others)).exits(0);
    open.kubectl("create role reader --verb get --resource secrets");
    open.kubectl(&format!(
        "create rolebinding reader --role reader --serviceaccount {HOME}:{MONOLITH}"
    ));
    let _second = operator(&cluster, &project, MONOLITH, "");
    closed.apply(&[file("later", "later", "x")]);
    open.apply(&[file("a", "a", "x")]);
    open.becomes("file/a", "Synced");
    assert!(!project.has("later"));

    install(&cluster, &project, "--profile monolith");
    closed.becomes("file/later", "Synced");
    assert_eq!(project.read("login"), "correct-horse");
}

#[test]
fn an_operator_has_only_the_secrets_of_the_namespaces_that_it_serves() {
    let (cluster, project) = (Cluster::start(), Project::new());
    let [shop, bank] = ["shop", "bank"].map(|name| Namespace::create(&cluster, name));
    install(&cluster, &project, "--profile monolith --serve shop");
    let may_read = |namespace: &str| {
        let account = format!("system:serviceaccount:{HOME}:{MONOLITH}");
        cluster.kubectl(&format!("auth can-i get secrets -n {namespace} --as {account}")).code
            == Some(0)
    };
    assert_eq!(["shop", "bank", HOME].map(may_read), [true, false, false]);
    let deployment = cluster.get(&format!("deployment {MONOLITH} -n {HOME}"));
    let arguments = &deployment["spec"]["template"]["spec"]["containers"][0]["args"];
    assert_eq!(*arguments, serde_json::json!(["operator", "--serve", "shop"]));

    bank.apply(&[file("other", "other", "x")]);
    shop.kubectl("create secret generic db --from-literal password=correct-horse");
    shop.apply(&[file("login", "deep/login", "${secret.db.password}")]);
    let first = operator(&cluster, &project, MONOLITH, "--serve shop");
    shop.becomes("file/login", "Synced");
    assert_eq!(project.read("deep/login"), "correct-horse");
    assert!(bank.get("file/other")["status"].is_null() && !project.has("other"));
    first.stop();

    // As the controller manager would, for a namespace that is deleted.
    shop.kubectl("delete namespace shop --wait=false");
    shop.kubectl("delete rolebindings,roles,secrets,configmaps --all");
    let _second = operator(&cluster, &project, MONOLITH, "--serve shop");
    shop.delete("file/login");
    assert!(!project.has("deep/login"));
}

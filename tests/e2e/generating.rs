//! `kind generate` and `--suggest`, on a conventional API. Real ones are in `packages/catalogue.rs`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::scripted::{Reply, Request, Scripted};
use crate::support::{Project, document};

/// Shelves, and widgets on them. `version` is that of the format.
fn spec(version: &str) -> Value {
    let is_old = version == "2.0";
    let named = |name: &str| json!({ "$ref": format!("#/{}/{name}", if is_old { "definitions" } else { "components/schemas" }) });
    let holding = |schema: Value| match is_old {
        true => json!({ "description": "", "schema": schema }),
        false => {
            json!({ "description": "", "content": { "application/json": { "schema": schema } } })
        }
    };
    let write = |name: &str| {
        let mut operation = json!({ "responses": { "200": holding(named(name)) } });
        match is_old {
            true => {
                operation["parameters"] =
                    json!([{ "in": "body", "name": "body", "schema": named(name) }])
            }
            false => operation["requestBody"] = holding(named(name)),
        }
        operation
    };
    let mut paths = json!({});
    for (collection, item, name) in
        [("/shelves", "{shelf_id}", "Shelf"), ("/shelves/{shelf_id}/widgets", "{id}", "Widget")]
    {
        let page = json!({ "type": "object", "properties": { "items": { "type": "array", "items": named(name) } } });
        let paging = ["offset", "limit"].map(|it| json!({ "in": "query", "name": it, "type": "integer", "schema": { "type": "integer" } }));
        paths[collection] = json!({ "get": { "parameters": paging, "responses": { "200": holding(page) } }, "post": write(name) });
        paths[format!("{collection}/{item}")] = json!({
            "get": { "responses": { "200": holding(named(name)) } },
            "patch": write(name),
            "delete": { "responses": { "204": { "description": "" } } },
        });
    }
    paths["/shelves/{shelf_id}/dust"] = json!({ "post": { "responses": {} } });
    let nullable = match version {
        "2.0" => json!({ "type": "integer", "x-nullable": true }),
        "3.0.3" => json!({ "type": "integer", "nullable": true }),
        _ => json!({ "type": ["integer", "null"] }),
    };
    let schemas = json!({
        "Shelf": { "type": "object", "required": ["name"], "properties": {
            "id": { "type": "integer", "readOnly": true }, "name": { "type": "string" },
        } },
        "Widget": { "allOf": [named("Shelf"), { "type": "object", "properties": {
            "weight": nullable, "label": { "type": "string" }, "password": { "type": "string" },
        } }] },
    });
    match is_old {
        true => json!({ "swagger": version, "paths": paths, "definitions": schemas }),
        false => {
            json!({ "openapi": version, "paths": paths, "components": { "schemas": schemas } })
        }
    }
}

type Objects = Arc<Mutex<BTreeMap<String, Value>>>;

/// Its pages hold two items, and it keeps a label in lower case, which its description does not say.
fn shop() -> (Scripted, Objects) {
    let (objects, made) = (Objects::default(), Mutex::new(0));
    let kept = objects.clone();
    let answer = move |request: &Request| {
        let (mut objects, mut made) = (kept.lock().unwrap(), made.lock().unwrap());
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let mut body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        if let Some(label) = body["label"].as_str() {
            body["label"] = label.to_lowercase().into();
        }
        match request.method.as_str() {
            "GET" if path == "/openapi.json" => Some(spec("3.1.0")),
            "GET" if path.ends_with('s') => {
                let offset =
                    query.split('&').find_map(|it| it.strip_prefix("offset=")?.parse().ok());
                let inside =
                    objects.iter().filter(|(at, _)| at.rsplit_once('/').unwrap().0 == path);
                Some(
                    json!({ "items": Vec::from_iter(inside.skip(offset.unwrap_or(0)).take(2).map(|it| it.1)) }),
                )
            }
            "GET" => objects.get(path).cloned(),
            "DELETE" => objects.remove(path),
            "POST" => {
                *made += 1;
                body["id"] = (*made).into();
                objects.insert(format!("{path}/{made}"), body.clone());
                Some(body)
            }
            _ => objects.get_mut(path).map(|object| {
                object.as_object_mut().unwrap().append(body.as_object_mut().unwrap());
                object.clone()
            }),
        }
    };
    let script =
        move |it: &Request| answer(it).map_or(Reply::status(404), |it| Reply::json(200, &it));
    (Scripted::start(script), objects)
}

fn generated(server: &Scripted) -> Project {
    let project = Project::new();
    project.configure(format!(
        "endpoints: {{ shop: {{ url: '{}' }} }}\ngrants: {{ shop: {{ http: [shop] }} }}",
        server.url
    ));
    let run = project.run("kind generate shop:/openapi.json --name shop --out kinds/shop").exits(0);
    run.says("found ShopWidget").says("guessed: `name`").says("/shelves/{shelf_id}/dust");
    project
}

fn declared(kind: &str, name: &str, spec: &str) -> String {
    document(kind, name, spec).replace("example.org/v1", "plugins.delonix.io/v1alpha1")
}

#[test]
fn each_format_gives_the_same_bytes_and_an_edited_file_stays() {
    let project = generated(&shop().0);
    let files = || {
        Vec::from_iter(
            project.tree("kinds/shop").iter().map(|it| project.read(&format!("kinds/shop/{it}"))),
        )
    };
    let first = files();
    for version in ["2.0", "3.0.3", "3.1.0"] {
        std::fs::remove_dir_all(project.path("kinds")).unwrap();
        // JSON under a comment is YAML alone.
        project.write("../spec.yaml", format!("# a shop\n{:#}", spec(version)));
        project.run("kind generate ../spec.yaml --name shop --out kinds/shop").exits(0);
        assert_eq!(files(), first, "{version}");
    }
    let edited = project.read("kinds/shop/shop-shelf.yaml") + "# mine\n";
    project.write("kinds/shop/shop-shelf.yaml", &edited);
    project
        .run("kind generate ../spec.yaml --name shop --out kinds/shop")
        .exits(0)
        .says("shop-shelf.yaml");
    assert_eq!(project.read("kinds/shop/shop-shelf.yaml"), edited);
}

#[test]
fn a_listing_whose_pages_are_not_understood_is_left_out_and_the_base_is_the_endpoints() {
    let project = Project::new();
    project.configure("endpoints: { shop: { url: 'http://127.0.0.1:9/api/v1' } }");
    let text = spec("3.1.0").to_string().replace("\"/shelves", "\"/api/v1/shelves");
    project.write("../spec.json", text.replace("offset", "starting_after"));
    project
        .run("kind generate ../spec.json --name shop")
        .exits(1)
        .says("a hint can give `paginate`");
    project.write("../spec.json", text);
    project.run("kind generate ../spec.json --name shop").exits(0).says("ShopShelf at /shelves/");
}

#[test]
fn a_setting_never_deletes_the_owner_of_its_path() {
    let (server, _) = shop();
    let project = generated(&server);
    let hint = "{ path: '/shelves/{shelf_id}', setting: true, fields: { name: { required: false, clearWith: none } } }";
    project.write("kinds/shop/hints.yaml", format!("resources: {{ ShelfName: {hint} }}"));
    project.run("kind generate shop:/openapi.json --name shop").exits(0);
    assert!(!project.read("kinds/shop/shop-shelf-name.yaml").contains("DELETE"));
}

#[test]
fn what_is_made_with_no_hints_is_discovered_with_its_parents_and_without_its_secrets() {
    let (server, objects) = shop();
    let (first, second) = (generated(&server), generated(&server));
    let widget = |name: &str, more: &str| {
        declared(
            "ShopWidget",
            name,
            &format!("shelf_id: '${{ref.ShopShelf/top.id}}', name: {name}, {more}"),
        )
    };
    let mut documents = vec![declared("ShopShelf", "top", "name: Top shelf")];
    documents
        .extend(["a", "b", "c"].map(|name| widget(name, "weight: 3, password: a-long-secret")));
    first.converge_to(&documents);
    documents[3] = widget("c", "password: a-long-secret");
    first.converge_to(&documents).changes(&["update c done"]);
    // The id of a parent that is updated stays known.
    first.declare(&[&[documents[0].replace("Top shelf", "Other")], &documents[1..]].concat());
    first.json("plan").exits(0).changes(&["update top"]);
    first.declare(&documents);
    assert_eq!(objects.lock().unwrap().values().filter(|it| it["weight"] == 3).count(), 2);

    let stranger = json!({ "id": 9, "name": "d", "label": "pg://ann:a-long-secret@db" });
    objects.lock().unwrap().insert("/shelves/1/widgets/9".into(), stranger);
    second.run("discover shop").never_says("a-long-secret").says("`label` seems to hold a secret");
    objects.lock().unwrap().remove("/shelves/1/widgets/9");
    let found = second.run("discover shop").exits(0).never_says("a-long-secret");
    let found = found.says("name: top-shelf-c\n").says("${ref.ShopShelf/top-shelf.id}").stdout;
    let (before, writes) =
        (objects.lock().unwrap().clone(), server.count("PATCH") + server.count("POST"));
    second.write("site.yaml", found);
    let adopted =
        ["top-shelf", "top-shelf-a", "top-shelf-b", "top-shelf-c"].map(|it| format!("adopt {it}"));
    second.json("plan --adopt").exits(0).changes(&adopted.each_ref().map(String::as_str));
    second.run("apply --adopt").exits(0);
    second.run("plan --detailed-exitcode").exits(0);
    assert_eq!(
        (&*objects.lock().unwrap(), server.count("PATCH") + server.count("POST")),
        (&before, writes)
    );
    assert_eq!(first.run("discover shop").exits(0).stdout, "");

    first.run("kind remove shop").exits(1);
    first.run("destroy --yes").exits(0);
    assert!(objects.lock().unwrap().is_empty());
}

#[test]
fn suggest_finds_the_hint_with_which_the_laws_pass() {
    let (server, objects) = shop();
    let project = generated(&server);
    let test = format!("kind test kinds/shop --endpoint shop={}", server.url);
    let hints =
        project.run(&format!("{test} --suggest")).exits(2).says("label: { normal: case }").stdout;
    assert!(objects.lock().unwrap().is_empty());
    project.write("kinds/shop/hints.found.yaml", hints);
    project.run("kind generate shop:/openapi.json --name shop").exits(0);
    project.run(&format!("{test} --suggest")).exits(0);
    project.run(&test).exits(0).says("ShopWidget");
    assert!(objects.lock().unwrap().is_empty());
}

//! `operator install`: the operator as a Suite of its own Kinds.

use std::collections::BTreeMap;
use std::sync::Arc;

use clap::Args;
use delonix_expr::escaped;
use delonix_model::{Code, Diagnostic, Errors, Key};
use delonix_operator::definition::{self, Served};
use delonix_operator::{Share, access};
use delonix_project::discovery::slug;
use delonix_project::export::of_stock;
use serde_json::{Value, json};

use crate::commands::{Context, Exit};
use crate::render;

const API_VERSION: &str = "kubernetes.delonix.io/v1alpha1";
const RBAC: &str = "rbac.authorization.k8s.io";
const SUITE: &str = "delonix";

#[derive(Args)]
pub struct InstallArgs {
    /// One process in all, for each domain, for each Kind, or for each --group
    #[arg(long, default_value = "realm", value_parser = ["monolith", "realm", "namespace", "group"])]
    profile: String,
    /// A process of the profile `group`, and its Kinds
    #[arg(long, value_name = "NAME=KIND,…", value_parser = group, required_if_eq("profile", "group"))]
    group: Vec<(String, Vec<String>)>,
    /// Run these Kinds, and no others
    #[arg(long, value_name = "KIND", value_delimiter = ',', conflicts_with = "group")]
    only: Vec<String>,
    /// Serve these namespaces, and have no right to the Secrets of any other
    #[arg(long, value_name = "NAMESPACE", value_delimiter = ',', value_parser = super::namespace)]
    serve: Vec<String>,
    /// Add an account for `operator --node NAME`, which runs outside the cluster
    #[arg(long, value_name = "NAME")]
    node: Vec<String>,
    /// The Kubernetes namespace to run in
    #[arg(long, default_value = "delonix-system", value_name = "NAME")]
    namespace: String,
    /// The operator's image, with your project in /project
    #[arg(long, default_value = concat!("delonix-host:", env!("CARGO_PKG_VERSION")))]
    image: String,
    /// Print plain objects, for `kubectl apply -f -`
    #[arg(long)]
    plain: bool,
}

fn group(text: &str) -> Result<(String, Vec<String>), String> {
    let (name, kinds) = text.split_once('=').ok_or("write NAME=KIND,KIND")?;
    Ok((name.into(), kinds.split(',').map(Into::into).collect()))
}

pub async fn run(context: &mut Context, args: InstallArgs) -> Result<Exit, Errors> {
    if args.profile != "group" && !args.group.is_empty() {
        return Err(Diagnostic::new(Code::Usage, "--group needs --profile group").into());
    }
    let mut catalogue = context.catalogue().await?;
    let served = definition::served(&mut catalogue).await?;
    let (mut all, mut groups) =
        (Share::new(&mut catalogue, &args.only, None, &[]).await?, BTreeMap::<_, Vec<_>>::new());
    for (name, kinds) in &args.group {
        let kinds = Share::new(&mut catalogue, kinds, None, &[]).await?.only;
        groups.entry(name).or_default().extend(kinds.iter().map(|it| slug(it)));
        all.only.extend(kinds);
    }
    let takes_all = args.profile == "monolith" && all.only.is_empty();
    let mut suite = args.suite(served.iter().filter(|it| all.has_kind(&it.facts.kind)), takes_all);
    if !groups.is_empty() {
        suite["spec"]["groups"] = groups
            .into_iter()
            .map(|(name, kinds)| (name, json!({ "namespaces": kinds })))
            .collect();
    }

    // The Suite itself says which processes there are, and what each one takes.
    let given = [(Key::new("Suite", None, SUITE), suite.clone())];
    let lowered = of_stock(context.global.options(), &given).await?;
    let (processes, derived): (Vec<_>, Vec<_>) =
        lowered.into_iter().map(|it| it.body).partition(|it| it["kind"] == "Deployment");

    let mut added = Vec::from_iter(served.iter().map(|it| it.definition()));
    for process in &processes {
        let kinds = if takes_all { Vec::new() } else { kinds_of(process) };
        let share = Share::new(&mut catalogue, &kinds, None, &args.serve).await?;
        added.extend(args.rights(
            process["metadata"]["name"].as_str().unwrap_or_default(),
            &served,
            &share,
        ));
    }
    for node in &args.node {
        let share = Share::new(&mut catalogue, &args.only, Some(node.clone()), &args.serve).await?;
        let name = format!("{SUITE}-node-{}", slug(node));
        let metadata = json!({ "name": name, "namespace": args.namespace });
        added.push(json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata }));
        added.extend(args.rights(&name, &served, &share));
    }

    let documents = match args.plain {
        true => {
            // kubectl goes from the top.
            let mut objects = [derived, added, processes].concat();
            objects.sort_by_key(|it| it["kind"] != "Namespace");
            objects
        }
        false => [suite].into_iter().chain(added.into_iter().map(as_document)).collect(),
    };
    if context.wants_json() {
        render::print_json(&json!({ "apiVersion": "v1", "kind": "List", "items": documents }));
    } else {
        render::print_documents(documents);
    }
    Ok(Exit::Done)
}

impl InstallArgs {
    /// A domain is a realm, and a Kind is one of its namespaces.
    fn suite<'a>(&self, kinds: impl Iterator<Item = &'a Arc<Served>>, takes_all: bool) -> Value {
        let mut realms = BTreeMap::<_, Vec<_>>::new();
        kinds.for_each(|it| {
            realms.entry(slug(&it.facts.domain)).or_default().push(slug(&it.facts.kind))
        });
        let realms = realms.into_iter().map(|(name, kinds)| (name, json!({ "namespaces": kinds })));
        let mut args = vec!["operator"];
        if !takes_all {
            args.extend(["--only", "$(SUITE_NAMESPACES)"]);
        }
        args.extend(self.serve.iter().flat_map(|namespace| ["--serve", namespace]));
        let spec = json!({
            "registry": { "realms": Value::from_iter(realms) },
            "profile": self.profile,
            "namespace": self.namespace,
            "image": self.image,
            "args": args,
            "port": 0,
            "serviceAccounts": true,
            "credentials": { "secret": format!("{SUITE}-credentials") },
            "securityContext": {
                "runAsNonRoot": true,
                "allowPrivilegeEscalation": false,
                "capabilities": { "drop": ["ALL"] },
                "seccompProfile": { "type": "RuntimeDefault" },
            },
        });
        json!({ "apiVersion": API_VERSION, "kind": "Suite", "metadata": { "name": SUITE }, "spec": escaped(spec) })
    }

    /// The roles of one account, and their bindings.
    fn rights(&self, account: &str, served: &[Arc<Served>], share: &Share) -> Vec<Value> {
        let rules = access::rules(served, share);
        let (version, namespace) = (format!("{RBAC}/v1"), &self.namespace);
        let mut scopes = vec![
            ("ClusterRole", json!({ "name": format!("{namespace}.{account}") }), rules.cluster),
            ("Role", json!({ "name": account, "namespace": namespace }), rules.home),
        ];
        for served in &share.namespaces {
            let name = format!("{namespace}.{account}.{served}");
            scopes.push((
                "Role",
                json!({ "name": name, "namespace": served }),
                rules.served.clone(),
            ));
        }
        let pair = |(role, metadata, rules): (&str, Value, Vec<Value>)| {
            let binding = json!({
                "apiVersion": version,
                "kind": format!("{role}Binding"),
                "metadata": metadata,
                "roleRef": { "apiGroup": RBAC, "kind": role, "name": metadata["name"] },
                "subjects": [{ "kind": "ServiceAccount", "name": account, "namespace": namespace }],
            });
            [
                json!({ "apiVersion": version, "kind": role, "metadata": metadata, "rules": rules }),
                binding,
            ]
        };
        scopes.into_iter().flat_map(pair).collect()
    }
}

fn kinds_of(deployment: &Value) -> Vec<String> {
    let variables = deployment["spec"]["template"]["spec"]["containers"][0]["env"].as_array();
    let listed = variables.into_iter().flatten().filter(|it| it["name"] == "SUITE_NAMESPACES");
    listed
        .filter_map(|it| it["value"].as_str())
        .flat_map(|it| it.split(','))
        .map(Into::into)
        .collect()
}

fn as_document(object: Value) -> Value {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_lowercase();
    let mut metadata = json!({ "name": format!("{}.{}", text(&object["kind"]), text(&object["metadata"]["name"])) });
    if object["kind"] == "CustomResourceDefinition" {
        // Deleting it would delete every object of its Kind.
        metadata["lifecycle"] = json!({ "keep": true });
    }
    json!({ "apiVersion": API_VERSION, "kind": "KubernetesObject", "metadata": metadata, "spec": escaped(object) })
}

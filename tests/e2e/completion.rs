//! Completion, in real shells.

use std::process::Command;

use crate::support::{Project, Run, binary, document, file, servers};

/// Calls the function that the script registers, as readline does.
const BASH: &str = r#"
    source <(delonix-host completion bash)
    read -ra COMP_WORDS <<<"$LINE"
    [[ $LINE == *' ' ]] && COMP_WORDS+=('')
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    [[ $(complete -p delonix-host) =~ -F\ ([^ ]+) ]]
    "${BASH_REMATCH[1]}" delonix-host "${COMP_WORDS[COMP_CWORD]}"
    printf '%s\n' "${COMPREPLY[@]}""#;

const FISH: &str = "delonix-host completion fish | source; complete --do-complete $LINE";

/// Presses Tab in an interactive zsh, then runs the finished line with `print` before it.
const ZSH: &str = r#"
    zmodload zsh/zpty
    zpty shell $ZSH_PROGRAM -f
    zpty -w shell 'autoload compinit; compinit -u -D; bindkey -e; source <(delonix-host completion zsh)'
    zpty -w shell "$LINE"$'\t\001print >finished '
    zpty -w shell exit
    zpty -r shell >/dev/null
    cat finished"#;

/// Runs a script beside the project, with the words after `delonix-host` in `$LINE`.
fn complete(shell: &mut Command, script: &str, project: &Project, words: &str) -> Vec<String> {
    let own = project.command("");
    shell.envs(own.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let path =
        format!("{}:{}", binary().parent().unwrap().display(), std::env::var("PATH").unwrap());
    shell.env("PATH", path).env("HOME", &project.root).env("LINE", format!("delonix-host {words}"));
    let run = Run::of(shell.args(["-c", script]).current_dir(&project.root)).exits(0);
    assert_eq!(run.stderr, "");
    let lines = run.stdout.lines().filter(|line| !line.is_empty());
    lines.map(|line| line.split('\t').next().unwrap().into()).collect()
}

fn bash(project: &Project, words: &str) -> Vec<String> {
    complete(&mut Command::new("bash"), BASH, project, words)
}

/// `File/old` is only in the state, and `File/new` only in a manifest.
fn project() -> Project {
    let volume = document("Volume", "data, namespace: team", "");
    let project = Project::with(&[file("old", "out/old", ""), volume.clone()]).applied();
    project.declare(&[file("new", "out/new", ""), volume]);
    project
}

#[test]
fn bash_completes_commands_flags_kinds_and_fields() {
    let project = Project::new().with_kind("banner");
    project.configure("environments: { production: {} }\nmachines: { web: { ssh: web } }\nendpoints: { api: { url: 'http://127.0.0.1' } }");
    project.write("site.yaml", "");
    for (words, expected) in [
        ("expl", &["explain"][..]),
        ("apply --pru", &["--prune"]),
        ("get vol", &["vol", "volume", "volumes"]),
        ("get ban", &[]),
        ("-C project get ban", &["banner", "banners"]),
        ("grants -C ~/project Ban", &["Banner"]),
        ("-C project explain Banner.t", &["Banner.text"]),
        ("explain File.metadata.lifecycle.pro", &["File.metadata.lifecycle.protect"]),
        ("schema conf", &["config", "configmap", "configmaps"]),
        ("-C project plan -f si", &["site.yaml"]),
        ("-C project plan --env ", &["production"]),
        ("-C project plan --machine ", &["web"]),
        ("-C project discover Ban", &["Banner"]),
        ("-C project discover Banner --endpoint ", &["api"]),
        ("-C project kind test Banner --endpoint ", &["api"]),
        ("kind add gi", &["gitea"]),
        ("kind test project/si", &["project/site.yaml"]),
    ] {
        assert_eq!(bash(&project, words), expected, "{words}");
    }
}

#[test]
fn bash_completes_names_from_the_state_and_the_manifests() {
    let project = project();
    for (words, expected) in [
        ("get files o", &["old"][..]),
        ("describe file old n", &["new"]),
        ("get file/", &["file/new", "file/old"]),
        ("get vol d", &[]),
        ("get vol -n team d", &["data"]),
        ("get vol -n ", &["default", "team"]),
        ("apply --target ", &["File/new", "File/old", "Volume/team/data"]),
        ("apply -f - --replace File/n", &["File/new"]),
        ("output File/o", &["File/old"]),
        ("--stack other forget F", &["File/new"]),
    ] {
        assert_eq!(bash(&project, &format!("-C project {words}")), expected, "{words}");
    }
}

#[test]
fn a_broken_project_gives_fewer_candidates_and_no_message() {
    let project = project();
    project.write("site.yaml", "{ not yaml");
    assert_eq!(bash(&project, "-C project forget F"), ["File/old"]);
    project.configure("stak: blog");
    assert_eq!(bash(&project, "-C project forget F"), [""; 0]);
    assert_eq!(bash(&project, "-C nowhere get vol"), [""; 0]);
}

#[test]
fn fish_completes_names() {
    let mut fish = servers::program("fish");
    let found =
        complete(fish.arg("--no-config"), FISH, &project(), "-C project apply --target File/");
    assert_eq!(found, ["File/new", "File/old"]);
}

#[test]
fn zsh_completes_names() {
    let mut zsh = servers::program("zsh");
    let program = zsh.get_program().to_owned();
    let found =
        complete(zsh.env("ZSH_PROGRAM", program), ZSH, &project(), "-C project get files ol");
    assert_eq!(found, ["delonix-host -C project get files old"]);
}

//! `--lang pt`, and the dictionary of codes.

use crate::support::{Project, document, file};

#[test]
fn the_flag_beats_the_variable_and_the_locale_has_no_say() {
    let project = Project::with(&[file("a", "a", "1")]).with_variable("LC_ALL", "pt_PT.UTF-8");
    project.run("plan").exits(0).says("1 to create");
    project.run("plan --lang PT").exits(0).says("1 a criar");
    project.run("plan --lang fr").exits(1).says("en, pt");
    let project = project.with_variable("DELONIX_LANG", "pt_AO");
    project.run("plan").exits(0).says("1 a criar");
    project.run("plan --lang en").exits(0).says("1 to create");
    project.with_variable("DELONIX_LANG", "").run("plan").exits(0).says("1 to create");
}

#[test]
fn progress_results_and_tables_are_translated() {
    let project = Project::with(&[file("a", "a", "1")]).with_variable("DELONIX_LANG", "pt");
    project
        .run("apply")
        .exits(0)
        .says("[1/1] criar File/a: com êxito")
        .says("Resultado: 1 com êxito.");
    project.run("ls").exits(0).says("RECURSO").says("ESTADO");
    project.run("history").exits(0).says("UTILIZADOR").says("1 criar");
    project.write("a", "2");
    project.run("drift").exits(2).says("Desvio da stack default: 1 com alterações.");
}

#[test]
fn json_is_the_same_in_every_language() {
    let project = Project::with(&[file("a", "a", "1"), file("b", "b", "1")]).applied();
    project.declare(&[file("a", "moved", "1"), file("c", "c", "${ref.File/a.digest}")]);
    for command in ["plan", "apply", "ls", "get files", "api-resources", "explain DX-1203"] {
        let [en, pt] =
            ["en", "pt"].map(|it| project.json(&format!("{command} --lang {it}")).value());
        assert_eq!(en, pt, "{command}");
    }
    assert_eq!(project.json("plan --lang pt").change("b")["reason"], "it is no longer declared");
}

#[test]
fn an_error_keeps_its_message_and_gains_its_meaning() {
    let project = Project::with(&[document("File", "a", "path: a, contnet: x")]);
    let run = project.run("plan --lang pt").exits(1).says("erro[DX-1203]: File/a: unknown field");
    run.says("= significado: Um campo é desconhecido").says("= solução: Corrija o campo");
    project.run("plan").exits(1).never_says("meaning");
}

#[test]
fn a_code_is_explained_however_it_is_written() {
    let project = Project::new();
    project.configure("a broken project: [");
    for code in ["DX-1203", "dx-1203", "Dx1203", "1203"] {
        project
            .run(&format!("explain {code}"))
            .exits(0)
            .says("DX-1203: A field is unknown")
            .says("Remedy: ");
    }
    project.run("explain DX-1203 --lang pt").exits(0).says("Causa: O esquema");
    let entry = project.json("explain 1203").exits(0).value();
    assert_eq!([&entry["code"], &entry["pt"]["title"]], ["DX-1203", "Um campo é desconhecido"]);
    project.run("explain DX").exits(0).says("DX-1001").says("The state is locked");
    project.run("explain DX-1200").exits(1).says("did you mean `DX-1201`?");
    project.run("explain DX-99999999999999999999").exits(1).says("there is no code");
}

//! The `containers` capability, through the stock Pod and Container and the real runc.

mod guards;
mod mending;

use std::fs;

use serde_json::json;

use crate::support::image::Image;
use crate::support::node::{BUSYBOX, Node};
use crate::support::{Project, Run, document, eventually};

/// A Container that runs a script, says `done`, and then sleeps.
fn scripted(name: &str, script: &str, more: &str) -> String {
    let command = json!(["sh", "-c", format!("exec 2>&1\n{script}\necho done\nexec sleep 86400")]);
    document("Container", name, &format!("image: '{BUSYBOX}', command: {command}, {more}"))
}

/// What such a script printed.
fn output(project: &Project, resource: &str) -> String {
    let logs = || project.run(&format!("logs {resource}")).exits(0).stdout;
    eventually("the script's end", || logs().ends_with("done\n"));
    logs().trim_end_matches("done\n").into()
}

fn grant(project: &Project, containers: &str, more: &str) {
    let containers = format!("{{ registries: ['127.0.0.1:*'], run: true, {containers} }}");
    project.configure(format!("grants:\n  Container: {{ containers: {containers}, {more} }}\n"));
}

#[test]
fn a_pods_containers_share_its_network_names_and_scratch_but_no_root_or_processes() {
    let Some(node) = Node::with_busybox() else { return };
    let member = |name: &str, script: &str| {
        let mounts = [json!({"name": "work", "mountPath": "/work"})];
        json!({"name": name, "image": BUSYBOX, "command": ["sh", "-c", script], "volumeMounts": mounts})
    };
    let server =
        "echo page >/work/page; echo shared >/dev/shm/it; touch /own; exec httpd -f -h /work";
    let client = "exec 2>&1; until wget -qO- localhost/page 2>/dev/null; do sleep 0.05; done
        cat /work/page /dev/shm/it; hostname; grep legacy /etc/hosts; ls /own; pidof httpd
        echo done; exec sleep 86400";
    let spec = format!(
        "hostname: shop, hostAliases: [{{ ip: 10.0.0.9, hostnames: [legacy] }}], \
         volumes: [{{ name: work, emptyDir: {{}} }}], containers: [{}, {}]",
        member("server", server),
        member("z", client),
    );
    let before = node.snapshot();
    let project = node.project(&[document("Pod", "web", &spec)]).applied();
    let said = output(&project, "Pod/web").replace("[z] ", "");
    assert_eq!(
        said,
        "page\npage\nshared\nshop\n10.0.0.9 legacy\nls: /own: No such file or directory\n"
    );
    assert!(!node.net().reaches("127.0.0.1:80"));
    let mounts = |lines: &[String]| lines.iter().filter(|it| it.starts_with("mount ")).count();
    assert_eq!(mounts(&node.snapshot()), mounts(&before));

    project.run("destroy --yes").exits(0);
    node.is_as(&before);
    assert_eq!(fs::read_dir(node.data.join(".node/pods")).unwrap().count(), 0);
}

#[test]
fn limits_are_the_kernels_and_change_under_a_running_process() {
    let Some(node) = Node::with_busybox() else { return };
    let limited = |limits| [scripted("app", "", limits)];
    let project = node.project(&limited("memory: 64M, cpus: '0.5'")).applied();
    output(&project, "Container/app");
    let pid = node.container("sleep").unwrap().pid;
    let knobs = "cd /sys/fs/cgroup; set -- delonix-*/memory.max delonix-*/cpu.max
        [ -e $1 ] || set -- memory/delonix-*/memory.limit_in_bytes cpu/delonix-*/cpu.cfs_quota_us";
    let limits = || node.sh(&format!("{knobs}; cut -d' ' -f1 $1 $2")).exits(0).stdout;
    assert_eq!(limits(), "67108864\n50000\n");

    project.converge_to(&limited("memory: 128M, cpus: '2'"));
    node.sh(&format!("{knobs}; echo 33554432 >$1")).exits(0);
    project.converge("").changes(&["update app done"]);
    assert_eq!(limits(), "134217728\n200000\n");
    assert_eq!(node.container("sleep").unwrap().pid, pid);
}

#[test]
fn a_container_runs_and_leaves_nothing_under_each_layout_of_cgroups() {
    // Only a hybrid machine can pass for the other two. On any other, these leave it as it is.
    for layout in ["umount unified; rmdir unified", "mount --bind unified /sys/fs/cgroup"] {
        let Some(node) = Node::with_busybox() else { return };
        node.sh(&format!("cd /sys/fs/cgroup; if [ -e unified ]; then {layout}; fi")).exits(0);
        let before = node.snapshot();
        let project = node.project(&[scripted("app", "echo up", "")]).applied();
        assert_eq!(output(&project, "Container/app"), "up\n");
        assert!(node.snapshot().iter().any(|line| line.contains("/delonix-")), "{layout}");
        project.run("destroy --yes").exits(0);
        node.is_as(&before);
    }
}

#[test]
fn signals_arrive_whatever_the_run_ignored_and_nothing_of_the_run_stays_open() {
    let Some(node) = Node::with_busybox() else { return };
    let script =
        "trap 'echo hup >>/out/heard' HUP; trap 'sleep 0.2; echo term >>/out/heard; exit' TERM
        echo done; while :; do sleep 0.05; done";
    let app = |version| {
        [scripted(
            "app",
            script,
            &format!("volumes: ['./out:/out'], reloadOn: [{version}], reloadSignal: HUP"),
        )]
    };
    let project = node.project(&app(1));
    project.write("out/heard", "");
    grant(&project, "", "files: { write: [out] }");
    let apply = project.command("apply");
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", "trap '' HUP; exec 9>held; exec \"$@\"", "sh"]).arg(apply.get_program());
    shell.args(apply.get_args()).current_dir(project.path("."));
    shell.envs(apply.get_envs().filter_map(|(name, value)| Some((name, value?))));
    crate::support::Run::of(&mut shell).exits(0);
    output(&project, "Container/app");
    node.sh("ls -l /proc/[0-9]*/fd/ || :")
        .says("/containers/app/log")
        .never_says("/held")
        .never_says(".delonix/");

    project.converge_to(&app(2));
    eventually("the reload", || project.read("out/heard") == "hup\n");
    project.run("destroy --yes").exits(0);
    assert_eq!(project.read("out/heard"), "hup\nterm\n");
}

#[test]
fn an_image_gets_its_stop_signal_enosys_for_a_newer_call_and_a_limit_of_processes() {
    let Some(node) = Node::new() else { return };
    let project = node.project(&[]);
    // No kernel has this call yet.
    project.write(
        "newer.c",
        "#include <stdio.h>\n#include <unistd.h>\nint main() { syscall(4000); perror(0); }\n",
    );
    let mut compiler = std::process::Command::new("cc");
    Run::of(compiler.args(["-static", "-o", "newer", "newer.c"]).current_dir(project.path(".")))
        .exits(0);
    let mut layer = tar::Builder::new(Vec::new());
    layer.append_path_with_name(project.path("newer"), "bin/newer").unwrap();
    let mut image = Image::busybox().with_layer(&layer.into_inner().unwrap());
    image.config["StopSignal"] = "SIGRTMIN+3".into();

    let script = "trap 'echo 37 >/out/heard; exit' 37; newer
        cd /sys/fs/cgroup; cat pids.max 2>/dev/null || cat pids/pids.max
        echo done; while :; do sleep 0.05; done";
    let app = scripted("app", script, "volumes: ['./out:/out']");
    project.declare(&[app.replace(BUSYBOX, &node.serve("init:1", &image))]);
    project.write("out/heard", "");
    grant(&project, "", "files: { write: [out] }");
    project.converge("");
    assert_eq!(output(&project, "Container/app"), "Function not implemented\n8192\n");
    project.run("destroy --yes").exits(0);
    assert_eq!(project.read("out/heard"), "37\n");
}

#[test]
fn a_start_that_fails_says_why_and_a_missing_runc_is_found_by_the_plan() {
    let Some(node) = Node::with_busybox() else { return };
    let app = |spec| [document("Container", "app", &format!("image: '{BUSYBOX}', {spec}"))];
    let project = node.project(&app("command: [no-such-program]"));
    let before = node.snapshot();
    project.run("apply").exits(1).says("no-such-program").says("not found");
    assert!(
        !node.snapshot().iter().any(|line| line.contains("/delonix-") && !before.contains(line))
    );
    project.declare(&app("user: stranger"));
    project.run("apply").exits(1).says("the image has no user `stranger`");

    project.declare(&app(
        "user: nobody, workdir: /tmp, command: [sh, -c, 'id; pwd; echo done; sleep 86400']",
    ));
    project.converge("");
    assert!(
        output(&project, "Container/app")
            .ends_with("uid=65534(nobody) gid=65534(nogroup) groups=65534(nogroup)\n/tmp\n")
    );

    node.hide("runc");
    project.declare(&[scripted("other", "", "")]);
    project.run("plan").says("needs the program runc").says("apt-get install runc");
    project.run("destroy --yes").exits(0);
    assert!(node.container("sleep").is_none());
}

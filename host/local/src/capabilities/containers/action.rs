//! Doing a probe's or a hook's action, in a container or at its pod's address.

use std::fs;
use std::net::{Ipv4Addr, TcpStream, UdpSocket};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use delonix_linux::node::{self, invalid};
use delonix_linux::process::Process;
use delonix_model::Fault;
use delonix_net::tls::{Roots, Tls};
use rustix::process::Signal;

use super::extras::ProbeAction;
use super::helper;
use super::ledger::{Container, ContainerFolder, Pod};
use super::token::random;

/// For runc to start a command, which is not the command's own time.
const PATIENCE: Duration = Duration::from_secs(30);

/// The error says why it failed, and holds nothing that the container has said.
pub fn perform(
    action: &ProbeAction,
    (pod, folder, container): (&Pod, &ContainerFolder, &Container),
    timeout: Duration,
) -> Result<(), Fault> {
    match action {
        ProbeAction::Exec(words) => exec(words, folder, container, timeout),
        ProbeAction::Tcp(port) => connect(pod, *port, timeout),
        ProbeAction::Http { port, path, https, headers } => inside(pod, |address| {
            let (scheme, address) =
                (if *https { "https" } else { "http" }, address.unwrap_or(Ipv4Addr::LOCALHOST));
            let url =
                format!("{scheme}://{address}:{port}/{}", path.strip_prefix('/').unwrap_or(path));
            let problem = match get(&url, headers, timeout) {
                Ok(200..400) => return Ok(()),
                Ok(status) => format!("answers {status}"),
                Err(_) => "does not answer".into(),
            };
            Err(invalid(format!("{path} on port {port} {problem}")))
        }),
        ProbeAction::SleepMs(length) => {
            std::thread::sleep(timeout.min(Duration::from_millis(*length)));
            Ok(())
        }
    }
}

/// At loopback, or else at the pod's address.
pub fn connect(pod: &Pod, port: u16, timeout: Duration) -> Result<(), Fault> {
    let accepts = |it: Ipv4Addr| TcpStream::connect_timeout(&(it, port).into(), timeout).is_ok();
    inside(pod, |address| match accepts(Ipv4Addr::LOCALHOST) || address.is_some_and(accepts) {
        true => Ok(()),
        false => Err(invalid(format!("nothing listens on port {port}"))),
    })
}

/// The Kind supplied the address, so `work` gets it only if the pod really has it.
fn inside(
    pod: &Pod,
    work: impl FnOnce(Option<Ipv4Addr>) -> Result<(), Fault> + Send,
) -> Result<(), Fault> {
    let network = helper::namespace(&pod.holder, "net")?;
    node::within(&network, || {
        work(pod.address.filter(|address| UdpSocket::bind((*address, 0)).is_ok()))
    })
}

fn get(
    url: &str,
    headers: &[(String, String)],
    timeout: Duration,
) -> Result<u16, Box<dyn std::error::Error>> {
    let client = Tls { roots: Roots::Unchecked, ..Tls::default() }.http_client()?;
    let client =
        client.no_proxy().redirect(reqwest::redirect::Policy::none()).timeout(timeout).build()?;
    let request =
        headers.iter().fold(client.get(url), |request, (name, value)| request.header(name, value));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    Ok(runtime.block_on(async { request.send().await })?.status().as_u16())
}

/// The start of `runc exec`, whose state is in the supervisor's mount namespace.
pub fn exec_words(folder: &ContainerFolder, container: &Container) -> Result<[String; 6], Fault> {
    Ok([
        node::program("nsenter", "util-linux")?.display().to_string(),
        format!("--mount=/proc/{}/ns/mnt", container.supervisor.pid),
        "--".into(),
        node::program("runc", "runc")?.display().to_string(),
        format!("--root={}", folder.bundle().join("state").display()),
        "exec".into(),
    ])
}

/// A command that overruns is killed, and not runc, which has to reap it before the container can end.
fn exec(
    words: &[String],
    folder: &ContainerFolder,
    container: &Container,
    timeout: Duration,
) -> Result<(), Fault> {
    let cannot = |error| node::failed("run its command", error);
    let pid_file = folder.layer().join(format!("{}.pid", random::<8>()?));
    let [program, arguments @ ..] = exec_words(folder, container)?;
    let mut command = Command::new(program);
    command
        .args(arguments)
        .arg("--pid-file")
        .arg(&pid_file)
        .arg(&container.cgroup.name)
        .args(words);
    let mut runc = command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .map_err(cannot)?;
    let (began, waited) = (Instant::now(), runc.id().try_into().ok().and_then(Process::find));
    let ends_within = |patience| waited.as_ref().is_none_or(|it| it.ends_within(patience));
    while !pid_file.exists() && began.elapsed() < PATIENCE && !ends_within(Duration::from_millis(5))
    {
    }
    let first =
        fs::read_to_string(&pid_file).ok().and_then(|pid| Process::find(pid.trim().parse().ok()?));
    let is_late = !ends_within(timeout);
    if is_late && !(first.is_some_and(|it| it.signal(Signal::KILL)) && ends_within(PATIENCE)) {
        _ = runc.kill();
    }
    _ = fs::remove_file(pid_file);
    match runc.wait().map_err(cannot)?.code() {
        Some(0) => Ok(()),
        Some(code) if !is_late => Err(invalid(format!("its command exits with code {code}"))),
        _ => Err(invalid("its command does not end in time")),
    }
}

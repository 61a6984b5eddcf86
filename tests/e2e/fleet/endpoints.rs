//! A Kind on a machine that fetches from one of the project's endpoints.

use sha2::{Digest, Sha256};

use super::Fleet;
use crate::support::scripted::{Reply, Scripted};
use crate::support::stock;

#[test]
fn a_download_goes_through_the_controller_which_keeps_the_credential() {
    let (fleet, body) =
        (Fleet::of(&["web1", "web2"]), Vec::from_iter((0..=255).cycle().take(1 << 20)));
    let (sha256, served) = (hex::encode(Sha256::digest(&body)), body.clone());
    let server = Scripted::start(move |_| Reply::with(200, served.clone()));
    fleet.write("listen", "tee -a heard | sh enter web1 \"$@\"");
    fleet.configure(format!(
        "endpoints: {{ files: {{ url: '{}', auth: {{ bearer: t0ken-of-the-server }} }} }}
grants: {{ Download: {{ http: [files], files: {{ write: [/srv] }} }} }}
machines:
  web1: {{ connect: [sh, listen] }}
  web2: {{ connect: [sh, enter, web2], grants: {{ Download: {{ files: {{ write: [/srv] }} }} }} }}",
        server.url
    ));
    let spec = format!("endpoint: files, from: tool, sha256: '{sha256}', path: /srv/tool");
    fleet.declare(&[stock("Download", "tool, machines: all", &spec)]);
    fleet.run("apply").exits(1).says("Download/tool@web2").says("may not use the endpoint files");

    fleet.declare(&[stock("Download", "tool, machines: web1", &spec)]);
    fleet.converge("");
    assert!(std::fs::read(fleet.path("../machines/web1/srv/tool")).unwrap() == body);
    let [request] = &server.requests()[..] else { panic!("{:?}", server.lines()) };
    assert_eq!(request.header("authorization"), Some("Bearer t0ken-of-the-server"));
    let heard = std::fs::read(fleet.path("heard")).unwrap();
    let heard = String::from_utf8_lossy(&heard);
    assert!(heard.contains("/srv/tool") && !heard.contains("t0ken-of"));
    fleet.run("destroy --yes").exits(0);
    assert_eq!(fleet.tree("../machines/web1/srv"), ["theirs"]);
}

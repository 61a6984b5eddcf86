//! What cloud-init is told.

use delonix_sdk::prelude::*;
use delonix_sdk::vms::Seed;
use delonix_shared_workload::wiring::Wiring;
use sha2::{Digest, Sha256};

use crate::spec::VirtualMachine;

fn read(path: &str) -> Result<String> {
    // `validate` may run where it is not kept.
    let bytes =
        files::read(path)?.ok_or_else(|| Error::transient(format!("{path} does not exist")))?;
    let text = String::from_utf8(bytes)
        .map_err(|_| Error::invalid(format!("{path} is not UTF-8 text")))?;
    Ok(text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n"))
}

/// No error quotes the text, which may be a private key.
pub fn keys(written: &str) -> Result<Vec<String>> {
    let text = written.strip_prefix('@').map_or(Ok(written.into()), read)?;
    let keys = Vec::from_iter(
        text.lines()
            .map(str::trim)
            .filter(|it| !it.is_empty() && !it.starts_with('#'))
            .map(String::from),
    );
    match !keys.is_empty() && keys.iter().all(|key| body_of(key).is_some()) {
        true => Ok(keys),
        false => Err(Error::invalid("this is not a public key")
            .help("write `ssh-ed25519 AAAA…`, or `@PATH` of a .pub file")),
    }
}

fn body_of(key: &str) -> Option<&str> {
    key.split(' ').skip(1).find(|it| {
        it.starts_with("AAAA")
            && it.chars().all(|it| it.is_ascii_alphanumeric() || "+/=".contains(it))
    })
}

pub fn user_data(written: &str) -> Result<String> {
    let is_text = |text: &str| text.starts_with('#') || text.starts_with("Content-Type:");
    // What may be a secret is not taken for a path, which an error would show.
    let is_path = !is_text(written)
        && !written.contains('\n')
        && (written.starts_with(['@', '/', '.']) || written.ends_with(".yaml"));
    let text = if is_path { read(written.trim_start_matches('@'))? } else { written.into() };
    match is_text(&text) {
        true => Ok(text),
        false => Err(Error::invalid("cloud-init would ignore this")
            .help("start it with the line `#cloud-config`, or `#!/bin/sh`")),
    }
}

pub fn tag(at: usize) -> String {
    format!("volume{at}")
}

pub fn mac(wiring: &Wiring) -> String {
    let [a, b, c, d] = wiring.address().octets();
    format!("02:64:{a:02x}:{b:02x}:{c:02x}:{d:02x}")
}

pub fn seed(
    vm: &VirtualMachine,
    hostname: &str,
    search: &[String],
    wiring: Option<&Wiring>,
) -> Seed {
    let interface = wiring.map(|it| {
        let subnet = json!({
            "type": "static",
            "address": it.attachment().address.to_string(),
            "gateway": it.gateway(),
            "dns_nameservers": [it.gateway()],
            "dns_search": search,
        });
        json!({ "version": 1, "config": [{ "type": "physical", "name": "eth0", "mac_address": mac(it), "subnets": [subnet] }] })
    });
    let network_config = interface.unwrap_or(json!({ "config": "disabled" })).to_string();
    let keys = vm.flat_cloud_init.ssh_keys.clone().unwrap_or_default();
    let user_data = vm.flat_cloud_init.user_data.clone().unwrap_or("#cloud-config\n{}\n".into());
    // cloud-init sets a machine up once for each id.
    let id =
        hex::encode(Sha256::digest(json!([hostname, keys, user_data, network_config]).to_string()));
    let meta_data = json!({ "instance-id": format!("delonix-{id:.12}"), "local-hostname": hostname, "public-keys": keys }).to_string();

    let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let bodies = Vec::from_iter(keys.iter().filter_map(|key| body_of(key))).join(" ");
    let mut boot_script = format!(
        "#!/bin/sh\nkeys={}\n{}",
        quoted(&bodies),
        include_str!("keys.sh").trim_start_matches("#!/bin/sh\n")
    );
    for (at, share) in vm.volumes.iter().flatten().enumerate() {
        let (path, tag, access) = (
            quoted(&share.mount_path),
            tag(at),
            if share.read_only == Some(true) { "ro" } else { "rw" },
        );
        boot_script += &format!(
            "mkdir -p {path}\nmountpoint -q {path} || mount -t 9p -o trans=virtio,version=9p2000.L,{access} {tag} {path}\n"
        );
    }
    Seed { meta_data, user_data, network_config, boot_script }
}

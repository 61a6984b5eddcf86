//! A Container in its normal form, as a workload.

use std::net::Ipv4Addr;

use delonix_sdk::containers::ContainerSpec;
use delonix_sdk::prelude::*;
use delonix_shared_workload::values::{self, Size};
use delonix_shared_workload::{
    Member, Mounted, NO_NETWORK, Reader, Shape, Source, Store, StoreKind, Workload,
};

use crate::spec::{Container, Env, Network, Pairs};

const LONGEST_NAME: usize = 63;

impl Shape for Container {
    fn networks(&self) -> Vec<&str> {
        vec![self.network()]
    }

    fn sets(&mut self) -> Vec<&mut Option<Vec<String>>> {
        let security = &mut self.flat_security;
        vec![
            &mut self.common.ports,
            &mut self.network_alias,
            &mut security.cap_add,
            &mut security.cap_drop,
        ]
    }

    fn workload(&self, key: &Key, reader: &Reader) -> Result<Workload> {
        Ok(Workload {
            aliases: reader.list("networkAlias", items(&self.network_alias), values::dns_name)?,
            hosts: reader.list("addHost", items(&self.add_host), host)?,
            members: vec![self.member(key, reader)?],
            ..self.common.workload(self.network(), reader)?
        })
    }
}

impl Container {
    fn network(&self) -> &str {
        match &self.network {
            Some(Network::Name(name)) => name,
            _ => NO_NETWORK,
        }
    }

    fn member(&self, key: &Key, reader: &Reader) -> Result<Member> {
        let mut mounts = reader.list("volumes", items(&self.flat_storage.volumes), volume)?;
        mounts.extend(reader.list("tmpfs", items(&self.flat_storage.tmpfs), tmpfs)?);
        let secret = |name: &str| {
            Ok((
                Store { kind: StoreKind::Secret, name: values::name(name)?, optional: false },
                String::new(),
            ))
        };
        let mut env_from = reader.list("secrets", items(&self.secrets), secret)?;
        if self.secret_files == Some(true) {
            mounts.extend(env_from.drain(..).map(|(secret, _)| {
                let target = format!("/run/secrets/{}", secret.name);
                Mounted::new(Source::Files(secret, None, None), target, true)
            }));
        }
        Ok(Member { spec: self.spec(key, reader)?, mounts, env_from, ..Member::default() })
    }

    fn spec(&self, key: &Key, reader: &Reader) -> Result<ContainerSpec> {
        let image = self.image.clone().ok_or_else(|| {
            Error::invalid("it has no `image`").field("image").help("name one, as in nginx:1.27")
        })?;
        let mut env = self.secret_env.clone().unwrap_or_default();
        if let Some(Env::Pairs(Pairs::Map(plain))) = &self.env {
            env.extend(plain.clone());
        }
        let program = |text: &String| Vec::from_iter((!text.is_empty()).then(|| text.clone()));
        let security = &self.flat_security;
        let options = reader.list("securityOpt", items(&security.security_opt), unconfined)?;
        let name: String = key.name.chars().take(LONGEST_NAME).collect();
        let mut spec = ContainerSpec::new(name, image);
        spec.entrypoint = self.entrypoint.as_ref().map(program);
        spec.command = items(&self.command).into();
        spec.env = env;
        spec.user = self.user.clone();
        spec.workdir = self.workdir.clone();
        spec.limits = self.flat_resources.allowance.limits(reader)?;
        spec.security.read_only_root = security.read_only == Some(true);
        spec.security.add_capabilities = items(&security.cap_add).into();
        spec.security.drop_capabilities = items(&security.cap_drop).into();
        spec.security.unconfined = !options.is_empty();
        spec.security.privileged = security.privileged == Some(true);
        Ok(spec)
    }
}

fn items(list: &Option<Vec<String>>) -> &[String] {
    list.as_deref().unwrap_or_default()
}

fn host(text: &str) -> Result<(Ipv4Addr, Vec<String>)> {
    let (name, address) = text.split_once(':').ok_or_else(|| {
        Error::invalid(format!("{text:?} is not NAME:ADDRESS")).help("write it as in db:10.0.0.9")
    })?;
    Ok((values::address(address)?, vec![values::name(name)?]))
}

fn volume(text: &str) -> Result<Mounted> {
    let (source, target, read_only) = match text.split(':').collect::<Vec<_>>()[..] {
        [source, target] | [source, target, "rw"] => (source, target, false),
        [source, target, "ro"] => (source, target, true),
        _ => {
            return Err(Error::invalid(format!("{text:?} is not SOURCE:PATH[:ro]"))
                .help("write it as in data:/var/lib/app, or ./conf:/etc/app:ro"));
        }
    };
    let source = match source.starts_with(['/', '.']) {
        true => Source::Path(source.into(), None),
        false => Source::Volume(
            values::name(source)
                .map_err(|error| error.help("name a Volume, or start a path with `/` or `./`"))?,
        ),
    };
    Ok(Mounted::new(source, values::mount_point(target)?, read_only))
}

fn tmpfs(text: &str) -> Result<Mounted> {
    let (target, bytes) = match text.split_once(':') {
        None => (text, None),
        Some((target, option)) => {
            let size = option.strip_prefix("size=").ok_or_else(|| {
                Error::invalid(format!("the option {option:?} is not built yet"))
                    .help("write PATH, or PATH:size=64M")
            })?;
            (target, Some(size.parse::<Size>()?.0))
        }
    };
    let target = values::mount_point(target)?;
    Ok(Mounted::new(Source::Tmpfs(bytes), target, false))
}

fn unconfined(option: &str) -> Result<()> {
    match option {
        "seccomp=unconfined" => Ok(()),
        _ => Err(Error::invalid(format!("the option {option:?} is not built yet"))
            .help("only seccomp=unconfined is, and no-new-privileges for a container that is not privileged")),
    }
}

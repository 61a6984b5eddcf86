//! How a refusal reads: what was tried, and the lines that would allow it.

use std::path::Path;

use delonix_model::{Code, Fault, FaultClass};
use delonix_runtime::wit::files::Access;

use super::{Files, FilesGrant};
use crate::capability::Capability;
use crate::grantee::yaml_text;

fn denied(code: Code, message: String, help: String) -> Fault {
    Fault { class: FaultClass::Denied, ..Fault::failed(code, message).with_help(help) }
}

impl Files {
    /// `asked` is the path as written, and `real` where it leads.
    pub(super) fn not_granted(&self, asked: &Path, real: &Path, access: Access) -> Fault {
        let help = self.offer(real, self.root_for(real), access);
        denied(Code::PathDenied, self.attempt(asked, real, access), help)
    }

    /// The lines that allow `real`, by granting `root` unless it is a Kind's data.
    pub(super) fn offer(&self, real: &Path, root: &Path, access: Access) -> String {
        let root = match self.name(root) {
            name if name == "." || name.starts_with('/') => name,
            name => format!("./{name}"),
        };
        let mut grant = self.grant.clone();
        let stack_data = self.policy().data_root.join(&self.run.stack);
        let owner = real.strip_prefix(stack_data).ok().and_then(|rest| rest.iter().next());
        match (owner, access) {
            (Some(kind), _) => grant.data_of.push(kind.to_string_lossy().into_owned()),
            (None, Access::Read) => grant.read.push(root),
            (None, Access::Write) => grant.write.push(root),
        }
        self.lines_for(&grant)
    }

    pub(super) fn host_file(&self, asked: &Path, real: &Path, access: Access, is: &str) -> Fault {
        let message =
            format!("{}: it {is} the host's own files", self.attempt(asked, real, access));
        denied(Code::HostFile, message, "no grant reaches these; choose another path".into())
    }

    pub(super) fn not_privileged(&self, what: &str) -> Fault {
        let grant = FilesGrant { privileged: true, ..self.grant.clone() };
        denied(Code::NotPrivileged, format!("may not {what}"), self.lines_for(&grant))
    }

    fn attempt(&self, asked: &Path, real: &Path, access: Access) -> String {
        let verb = if access == Access::Read { "read" } else { "write" };
        let leads = (asked != real).then(|| format!(", which leads to {}", self.name(real)));
        format!("may not {verb} {}{}", self.name(asked), leads.unwrap_or_default())
    }

    /// The directory to grant for a path, unless that would be the whole machine.
    fn root_for<'a>(&self, path: &'a Path) -> &'a Path {
        let parent = path.parent().filter(|parent| parent.parent().is_some());
        let is_data = path == self.policy().data_root;
        parent.filter(|_| !is_data).unwrap_or(path)
    }

    /// The whole `files` grant, since an entry replaces a stock Kind's default.
    fn lines_for(&self, grant: &FilesGrant) -> String {
        let lists = [("write", &grant.write), ("read", &grant.read), ("dataOf", &grant.data_of)];
        let mut parts: Vec<String> = (lists.into_iter().filter(|(_, list)| !list.is_empty()))
            .map(|(key, list)| {
                let items: Vec<_> = list.iter().map(|item| yaml_text(item)).collect();
                format!("{key}: [{}]", items.join(", "))
            })
            .collect();
        parts.extend(grant.privileged.then(|| "privileged: true".into()));
        self.grantee.offer(Self::INTERFACE, format_args!("{{ {} }}", parts.join(", ")))
    }
}

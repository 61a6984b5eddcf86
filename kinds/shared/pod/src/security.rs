//! Who a container runs as, and how far it is confined.

use delonix_sdk::containers::ContainerSpec;
use delonix_sdk::prelude::*;
use delonix_shared_workload::{Reader, values};

use crate::normalise::{drop_empty, drop_false};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodSecurity {
    #[serde(flatten)]
    pub defaults: Inherited,
    /// A group that each container is in, and that is given its Volumes and Secrets.
    pub fs_group: Option<u32>,
    /// More groups that each container is in.
    pub supplemental_groups: Option<Vec<u32>>,
}

/// The normal form has these on each container.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Inherited {
    /// In place of the image's user.
    run_as_user: Option<u32>,
    /// In place of that user's group. It needs `runAsUser`.
    run_as_group: Option<u32>,
    /// Whether to refuse to start as root.
    run_as_non_root: Option<bool>,
    /// Its filter of system calls.
    seccomp_profile: Option<Seccomp>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Seccomp {
    /// `Unconfined` needs a grant.
    r#type: Profile,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
enum Profile {
    RuntimeDefault,
    Unconfined,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SecurityContext {
    #[serde(flatten)]
    own: Inherited,
    /// Every capability, and no seccomp filter. It needs a grant.
    privileged: Option<bool>,
    /// Only a privileged container can gain privileges.
    allow_privilege_escalation: Option<bool>,
    /// Whether only its mounts can be written to.
    read_only_root_filesystem: Option<bool>,
    /// Changes to the default capabilities.
    capabilities: Option<Capabilities>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Capabilities {
    /// One that is not a default needs a grant.
    add: Option<Vec<String>>,
    /// Taken away first; `ALL` for all.
    drop: Option<Vec<String>>,
}

impl SecurityContext {
    /// False if it asks to gain privileges, and would not.
    pub fn normalise(&mut self, defaults: &Inherited, reader: &Reader) -> bool {
        let own = &mut self.own;
        own.run_as_user = own.run_as_user.or(defaults.run_as_user);
        own.run_as_group = own.run_as_group.or(defaults.run_as_group);
        own.run_as_non_root = own.run_as_non_root.or(defaults.run_as_non_root);
        own.seccomp_profile = own
            .seccomp_profile
            .take()
            .or(defaults.seccomp_profile.clone())
            .filter(|it| it.r#type == Profile::Unconfined);
        [&mut own.run_as_non_root, &mut self.privileged, &mut self.read_only_root_filesystem]
            .into_iter()
            .for_each(drop_false);
        if let Some(capabilities) = &mut self.capabilities {
            for names in [&mut capabilities.add, &mut capabilities.drop] {
                names.iter_mut().for_each(|names| values::respell_capabilities(names, reader));
                drop_empty(names);
            }
        }
        self.capabilities.take_if(|it| *it == Capabilities::default());
        self.allow_privilege_escalation.take().is_none_or(|may| may == self.privileged.is_some())
    }

    pub fn apply(self, pod: PodSecurity, spec: &mut ContainerSpec) -> Result<()> {
        spec.user = match (self.own.run_as_user, self.own.run_as_group) {
            (Some(user), Some(group)) => Some(format!("{user}:{group}")),
            (user, None) => user.map(|user| user.to_string()),
            (None, Some(_)) => {
                return Err(Error::invalid("`runAsGroup` needs `runAsUser`")
                    .field("securityContext.runAsGroup"));
            }
        };
        let (security, capabilities) = (&mut spec.security, self.capabilities.unwrap_or_default());
        security.read_only_root = self.read_only_root_filesystem == Some(true);
        security.add_capabilities = capabilities.add.unwrap_or_default();
        security.drop_capabilities = capabilities.drop.unwrap_or_default();
        security.privileged = self.privileged == Some(true);
        security.unconfined = self.own.seccomp_profile.is_some();
        security.non_root = self.own.run_as_non_root == Some(true);
        (security.fs_group, security.groups) =
            (pod.fs_group, pod.supplemental_groups.unwrap_or_default());
        Ok(())
    }
}

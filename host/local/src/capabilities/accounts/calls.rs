//! The host calls, each on its way through the gate.

use delonix_runtime::HostCall;
use delonix_runtime::wit::Reply;
use delonix_runtime::wit::accounts::{Group, Host, User};

use super::Accounts;
use crate::capability::Calls;

impl Host for Calls<'_, Accounts> {
    fn check_user(&mut self, user: User) -> Reply<()> {
        self.call(HostCall::check("accounts.check-user", &user.name), |it| {
            it.grant.allow_user(&it.grantee, &user)
        })
    }

    fn check_group(&mut self, group: Group) -> Reply<()> {
        self.call(HostCall::check("accounts.check-group", &group.name), |it| {
            it.grant.allow_group(&it.grantee, &group)
        })
    }

    fn get_user(&mut self, name: String) -> Reply<Option<User>> {
        let export = self.gate.export();
        self.call(HostCall::observe("accounts.get-user", &name), |it| it.get_user(&name, export))
    }

    fn get_group(&mut self, name: String) -> Reply<Option<Group>> {
        let export = self.gate.export();
        self.call(HostCall::observe("accounts.get-group", &name), |it| {
            Ok(it.files(export)?.group(&name))
        })
    }

    fn users(&mut self) -> Reply<Vec<String>> {
        self.call(HostCall::observe("accounts.users", ""), |it| it.list(true))
    }

    fn groups(&mut self) -> Reply<Vec<String>> {
        self.call(HostCall::observe("accounts.groups", ""), |it| it.list(false))
    }

    fn put_user(&mut self, user: User, leave: Vec<String>) -> Reply<()> {
        self.call(HostCall::write("accounts.put-user", &user.name), |it| it.put_user(&user, &leave))
    }

    fn put_group(&mut self, group: Group) -> Reply<()> {
        self.call(HostCall::write("accounts.put-group", &group.name), |it| it.put_group(&group))
    }

    fn remove_user(&mut self, name: String, with_home: bool) -> Reply<()> {
        self.call(HostCall::write("accounts.remove-user", &name), |it| {
            it.remove_user(&name, with_home)
        })
    }

    fn remove_group(&mut self, name: String) -> Reply<()> {
        self.call(HostCall::write("accounts.remove-group", &name), |it| it.remove_group(&name))
    }

    fn authorized_keys(&mut self, user: String) -> Reply<String> {
        let (call, export) =
            (HostCall::observe("accounts.authorized-keys", &user), self.gate.export());
        self.call(call, |it| it.with_keys(&*it.files(export)?, &user, |file| file.read()))
    }

    fn are_keys_exposed(&mut self, user: String) -> Reply<bool> {
        let (call, export) =
            (HostCall::observe("accounts.are-keys-exposed", &user), self.gate.export());
        self.call(call, |it| it.with_keys(&*it.files(export)?, &user, |file| file.is_exposed()))
    }

    fn swap_authorized_keys(
        &mut self,
        user: String,
        expected: String,
        text: String,
    ) -> Reply<bool> {
        self.call(HostCall::write("accounts.swap-authorized-keys", &user), |it| {
            it.change(|files| {
                it.with_keys(files, &user, |file| match file.read()? == expected {
                    true => file.write(&text).map(|()| true),
                    false => Ok(false),
                })
            })
        })
    }
}

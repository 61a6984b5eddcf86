//! The Kinds of the package `postgres`, in one component.

mod catalog;
mod database;
mod default_privileges;
mod extension;
mod grant;
mod omissions;
mod password;
mod privileges;
mod role;
mod schema;

use delonix_sdk::prelude::*;

export_kinds!(
    role::Role,
    database::Database,
    schema::Schema,
    extension::Extension,
    grant::Grant,
    default_privileges::DefaultPrivileges;
    discover
);

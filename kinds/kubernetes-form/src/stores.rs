//! ConfigMap, Secret and PersistentVolumeClaim; and the Kinds that become nothing.

use base64::prelude::{BASE64_STANDARD, Engine};
use delonix_sdk::prelude::*;

use crate::object::Object;

pub fn convert(object: &mut Object) {
    match &*object.kind {
        "ConfigMap" | "Secret" => {
            let is_secret = object.kind == "Secret";
            let (coded, plain, field) = if is_secret {
                ("data", "stringData", "stringData")
            } else {
                ("binaryData", "data", "data")
            };
            let mut values = decode(object, coded);
            if let Value::Object(plain) = object.take(plain) {
                values.extend(plain);
            }
            object.spec[field] = values.into();
            object.take("immutable");
            // Any other type is only a promise about its keys.
            if is_secret && object.take("type") == "kubernetes.io/service-account-token" {
                object.refused.push("type".into());
            }
        }
        "PersistentVolumeClaim" => {
            object.kind = "Volume".into();
            object.carry("spec.resources.requests.storage", "quota");
            object.ignore("spec", &["accessModes", "storageClassName"]);
            object.accept("spec.volumeMode", &["Filesystem".into()]);
        }
        "Namespace" => {
            object.kind.clear();
            object.take("spec.finalizers");
        }
        "ServiceAccount" | "PodDisruptionBudget" => {
            // Its logins would be its Pods'.
            object.accept("imagePullSecrets", &[json!([])]);
            object.ignored.push(std::mem::take(&mut object.kind));
            object.written.take();
        }
        kind => {
            object.help = match kind {
                "CronJob" => "a Cron can run `delonix-host restart Job/NAME`",
                _ => "write a Deployment; with a claim, give it the strategy Recreate",
            };
            object.refused.push(format!("kind: {kind}"));
            object.written.take();
        }
    }
}

/// A value here is text, so one that is not is refused.
fn decode(object: &mut Object, field: &str) -> Fields {
    let mut values = Fields::new();
    for (key, value) in object.take(field).as_object().into_iter().flatten() {
        let bytes =
            value.as_str().and_then(|it| BASE64_STANDARD.decode(it.replace(['\r', '\n'], "")).ok());
        match bytes.and_then(|bytes| String::from_utf8(bytes).ok()) {
            // What it decodes to holds no references.
            Some(text) => drop(values.insert(key.clone(), text.replace("${", "$${").into())),
            None => object.refused.push(format!("{field}.{key} (not a text in base64)")),
        }
    }
    values
}

//! The few requests that the operator makes, on plain JSON.

use std::time::Duration;

use delonix_model::{Code, Diagnostic, Remedy, check_name};
use futures::{StreamExt, stream};
use kube::api::{
    DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, Preconditions,
};
use kube::core::Request;
use kube::{Client, Error};
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub const MANAGER: &str = "delonix-host";
/// How many writes of one batch are under way.
const AT_ONCE: usize = 16;
const TIMEOUT: Duration = Duration::from_secs(20);

pub type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone)]
pub struct Api(pub Client);

/// The objects of one type, in one namespace or in the cluster.
pub struct Collection {
    client: Client,
    request: Request,
    /// For Secrets and ConfigMaps, which Kubernetes deletes with their namespace.
    namespace: Option<String>,
}

/// A request as `kube` builds it, with the statuses that mean "no" and not a failure.
macro_rules! send {
    ($self:ident, $request:expr, $declined:pat) => {{
        let request = $request.map_err(|error| $self.failure(&error))?;
        match tokio::time::timeout(TIMEOUT, $self.client.request::<Value>(request)).await {
            Ok(Ok(answer)) => Result::Ok(Some(answer)),
            Ok(Err(Error::Api(status))) if matches!(status.code, $declined) => Ok(None),
            Ok(Err(Error::Api(status))) if is_terminating(&status) => {
                Err(Diagnostic { remedy: Some(Remedy::Wait), ..$self.failure(&status.message) })
            }
            Ok(Err(Error::Api(status)))
                if status.code == 403 && $self.is_namespace_terminating().await =>
            {
                let wait =
                    Diagnostic { remedy: Some(Remedy::Wait), ..$self.failure(&status.message) };
                if matches!(404, $declined) { Ok(None) } else { Err(wait) }
            }
            Ok(Err(error)) => Err($self.failure(&cause(&error))),
            Err(_) => Err($self.failure(&"there was no answer")),
        }
    }};
}

impl Api {
    pub fn collection(
        &self,
        api_version: &str,
        namespace: Option<&str>,
        plural: &str,
    ) -> Collection {
        let root = if api_version.contains('/') { "apis" } else { "api" };
        let within = namespace.map(|name| format!("namespaces/{name}/")).unwrap_or_default();
        Collection {
            client: self.0.clone(),
            request: Request::new(format!("/{root}/{api_version}/{within}{plural}")),
            namespace: namespace.filter(|_| api_version == "v1").map(Into::into),
        }
    }
}

impl Collection {
    fn failure(&self, cause: &dyn std::fmt::Display) -> Diagnostic {
        Diagnostic::new(Code::StateUnusable, format!("{}: {cause}", self.request.url_path))
    }

    /// The operator's Role is deleted with the namespace, so a 403 may mean only that.
    async fn is_namespace_terminating(&self) -> bool {
        let Some(name) = &self.namespace else { return false };
        let Ok(request) = Request::new("/api/v1/namespaces").get(name, &GetParams::default())
        else {
            return false;
        };
        let found = tokio::time::timeout(TIMEOUT, self.client.request::<Value>(request)).await;
        matches!(found, Ok(Ok(namespace)) if namespace["status"]["phase"] == "Terminating")
    }

    /// A name goes into a URL, and may come from an object.
    fn named<'a>(&self, name: &'a str) -> Result<&'a str> {
        check_name(name).map(|()| name).map_err(|problem| self.failure(&problem))
    }

    pub async fn get(&self, name: &str) -> Result<Option<Value>> {
        send!(self, self.request.get(self.named(name)?, &GetParams::default()), 404)
    }

    pub async fn list(&self, label: &str, value: &str) -> Result<Vec<Value>> {
        let params = ListParams::default().labels(&format!("{label}={value}"));
        let list: Result<Option<Value>> = send!(self, self.request.list(&params), 404);
        Ok(list?
            .and_then(|mut list| serde_json::from_value(list["items"].take()).ok())
            .unwrap_or_default())
    }

    /// Creates it, or with a `resourceVersion` replaces it. `None` if someone else was first.
    pub async fn put(&self, object: &Value) -> Result<Option<Value>> {
        let (metadata, body) = (&object["metadata"], object.to_string().into_bytes());
        let params = PostParams { field_manager: Some(MANAGER.into()), ..PostParams::default() };
        match metadata["name"].as_str().filter(|_| metadata["resourceVersion"].is_string()) {
            Some(name) => send!(self, self.request.replace(self.named(name)?, &params, body), 409),
            None => send!(self, self.request.create(&params, body), 409),
        }
    }

    /// Server-side apply.
    pub async fn apply(&self, manager: &str, object: &Value) -> Result<Value> {
        let name = self.named(object["metadata"]["name"].as_str().unwrap_or_default())?;
        let request =
            self.request.patch(name, &PatchParams::apply(manager).force(), &Patch::Apply(object));
        let applied: Result<_> = send!(self, request, 0);
        Ok(applied?.unwrap_or_default())
    }

    /// A JSON Patch of the object with this uid, or of its status. `None` if it is gone.
    pub async fn patch(
        &self,
        name: &str,
        uid: &str,
        of_status: bool,
        steps: Vec<Value>,
    ) -> Result<Option<Value>> {
        let guard = json!({"op": "test", "path": "/metadata/uid", "value": uid});
        let steps = Patch::Merge(Vec::from_iter([guard].into_iter().chain(steps)));
        let params = PatchParams { field_manager: Some(MANAGER.into()), ..PatchParams::default() };
        let mut request = match of_status {
            true => self.request.patch_subresource("status", self.named(name)?, &params, &steps),
            false => self.request.patch(self.named(name)?, &params, &steps),
        };
        if let (Ok(request), Ok(kind)) = (&mut request, "application/json-patch+json".parse()) {
            request.headers_mut().insert("content-type", kind);
        }
        send!(self, request, 404)
    }

    /// With a version, only if that is still the object's. False if it is not, or is gone.
    pub async fn delete(&self, name: &str, version: Option<&str>) -> Result<bool> {
        self.delete_if(name, Preconditions { resource_version: version.map(Into::into), uid: None })
            .await
    }

    /// Deletes that very object, and not one that has taken its name since.
    pub async fn delete_object(&self, name: &str, uid: &str) -> Result<bool> {
        self.delete_if(name, Preconditions { resource_version: None, uid: Some(uid.into()) }).await
    }

    async fn delete_if(&self, name: &str, only_if: Preconditions) -> Result<bool> {
        let request =
            self.request.delete(self.named(name)?, &DeleteParams::default().preconditions(only_if));
        let deleted: Result<_> = send!(self, request, 404 | 409);
        Ok(deleted?.is_some())
    }
}

/// Whether the server refused to create something because its namespace is being deleted.
fn is_terminating(status: &kube::core::Status) -> bool {
    let mut causes = status.details.iter().flat_map(|details| &details.causes);
    causes.any(|cause| cause.reason == "NamespaceTerminating")
}

/// The outer errors of a failed connection say only that it failed.
pub fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |it| it.source());
    match chain.clone().find_map(|it| it.downcast_ref::<Error>()) {
        Some(Error::Api(status)) => status.message.clone(),
        _ => chain.last().unwrap_or(error).to_string(),
    }
}

/// Finishes them all, and gives the first failure.
pub async fn concurrently(requests: Vec<impl Future<Output = Result<()>>>) -> Result<()> {
    stream::iter(requests).buffer_unordered(AT_ONCE).collect::<Vec<_>>().await.into_iter().collect()
}

/// The engine calls its store from async threads too.
pub fn wait<T>(future: impl Future<Output = T>) -> T {
    tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(future))
}

/// Fit for a name or a label.
pub fn short_digest(value: &impl Serialize) -> String {
    format!("{:.20}", hex::encode(Sha256::digest(json!(value).to_string())))
}

pub fn random_word() -> Result<String> {
    let number = getrandom::u64()
        .map_err(|error| Diagnostic::new(Code::Unreadable, format!("no randomness: {error}")))?;
    Ok(format!("{number:016x}"))
}

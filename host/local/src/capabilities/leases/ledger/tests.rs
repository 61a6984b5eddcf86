use std::collections::BTreeMap;

use super::*;

#[derive(Default)]
struct Memory(Mutex<BTreeMap<String, String>>);

impl Records for Memory {
    fn get(&self, _: &str, key: &str) -> Result<Option<String>, Fault> {
        Ok(locked(&self.0).get(key).cloned())
    }

    fn list(&self, _: &str, prefix: &str) -> Result<Vec<(String, String)>, Fault> {
        Ok(locked(&self.0).clone().into_iter().filter(|(key, _)| key.starts_with(prefix)).collect())
    }

    fn swap(
        &self,
        _: &str,
        key: &str,
        _: Option<&str>,
        value: Option<&str>,
    ) -> Result<bool, Fault> {
        match value {
            Some(value) => locked(&self.0).insert(key.into(), value.into()),
            None => locked(&self.0).remove(key),
        };
        Ok(true)
    }
}

fn pool(first: u8, last: u8) -> Pool {
    Pool::new(vec![([10, 0, 0, first].into(), [10, 0, 0, last].into())], 32).unwrap()
}

fn at(last: u8) -> Option<Ipv4Net> {
    Ipv4Net::new([10, 0, 0, last].into(), 32).ok()
}

#[test]
fn a_lease_is_its_holders_alone_and_comes_back_to_it() {
    let (records, key) = (&Memory::default(), &Key::new("IPPool", None, "lab"));
    let [pods, others] = ["Pod", "Other"].map(|kind| PoolLedger { records, key, kind });
    pods.define(&pool(1, 200)).unwrap();
    let web = pods.acquire("web", None).unwrap();
    assert_eq!(pods.acquire("web", None).unwrap(), web);

    others.release("web").unwrap();
    assert_eq!((pods.find("web").unwrap(), others.find("web").unwrap()), (Some(web), None));
    assert!(others.acquire("web", Some(web)).unwrap_err().message.contains("the Pod `web` holds"));
    assert!(others.acquire("web", at(201)).unwrap_err().message.contains("not in the pool"));

    pods.release("web").unwrap();
    pods.acquire("db", None).unwrap();
    assert_eq!(pods.acquire("web", None).unwrap(), web);
}

#[test]
fn a_pool_cannot_shrink_under_a_lease_and_one_made_again_keeps_those_that_fit() {
    let (records, key) = (&Memory::default(), &Key::new("Network", None, "lab"));
    let ledger = PoolLedger { records, key, kind: "Pod" };
    ledger.define(&pool(1, 2)).unwrap();
    ledger.acquire("web", at(1)).unwrap();
    ledger.acquire("db", None).unwrap();
    assert_eq!(
        ledger.acquire("late", None).unwrap_err().message,
        "Network/lab has no free address"
    );
    let refusal = ledger.define(&pool(2, 9)).unwrap_err();
    assert_eq!(refusal.message, "cannot shrink while the Pod `web` holds 10.0.0.1");

    ledger.remove().unwrap();
    assert_eq!((ledger.find("db").unwrap(), ledger.list().unwrap()), (None, vec![]));
    ledger.define(&pool(2, 9)).unwrap();
    assert_eq!((ledger.find("web").unwrap(), ledger.find("db").unwrap()), (None, at(2)));

    ledger.remove().unwrap();
    ledger.release("db").unwrap();
    assert!(locked(&records.0).is_empty());
}

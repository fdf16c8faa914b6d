//! The secrets that a command has met so far.

use std::sync::{Arc, Mutex, MutexGuard};

use indexmap::IndexMap;

use super::{
    credentials::Secret,
    scrub::{Masked, Scrub, Scrubber},
};

/// Shared by everything that learns a secret and everything that writes output. Clones share one
/// list.
#[derive(Clone, Default)]
pub struct SecretStore(Arc<Mutex<Contents>>);

#[derive(Default)]
struct Contents {
    secrets: IndexMap<String, Secret>,
    scrubber: Arc<Scrubber>,
}

impl SecretStore {
    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().expect("masking does not panic")
    }

    /// A value that is known already keeps its first label.
    pub fn add(&self, secrets: impl IntoIterator<Item = Secret>) {
        let contents = &mut *self.contents();
        let count = contents.secrets.len();
        for secret in secrets {
            contents
                .secrets
                .entry(secret.value.clone())
                .or_insert(secret);
        }
        let new: Vec<Secret> = contents.secrets[count..].values().cloned().collect();
        Arc::make_mut(&mut contents.scrubber).add_secrets(&new);
    }

    pub fn all(&self) -> Vec<Secret> {
        self.contents().secrets.values().cloned().collect()
    }

    pub fn scrubber(&self) -> Arc<Scrubber> {
        self.contents().scrubber.clone()
    }

    pub fn mask<T: Scrub>(&self, value: T) -> Masked<T> {
        self.scrubber().mask(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(store: &SecretStore, text: &str) -> String {
        store.mask(text.to_owned()).to_string()
    }

    #[test]
    fn a_secret_that_comes_later_is_masked_from_then_on() {
        let store = SecretStore::default();
        assert_eq!(masked(&store, "plum-4821"), "plum-4821");
        store.clone().add([Secret::new("plum-4821", "[secret]")]);
        assert_eq!(masked(&store, "plum-4821"), "[secret]");
    }

    #[test]
    fn a_value_keeps_its_first_label() {
        let store = SecretStore::default();
        store.add(["{{env.KEY}}", "[secret]"].map(|label| Secret::new("plum-4821", label)));
        assert_eq!(masked(&store, "plum-4821"), "{{env.KEY}}");
    }

    #[test]
    fn masking_twice_changes_nothing_though_the_label_holds_the_secret() {
        let store = SecretStore::default();
        store.add([Secret::new("password", "{{env.PASSWORD}}")]);
        let once = masked(&store, "typed password");
        assert_eq!(once, "typed {{env.PASSWORD}}");
        assert_eq!(masked(&store, &once), once);
    }
}

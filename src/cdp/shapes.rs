//! Declares the shapes of what the browser sends.

/// Every field has a default, since the browser leaves out what does not apply.
macro_rules! shapes {
    ($($name:ident { $($field:ident: $kind:ty),* })*) => {$(
        #[derive(Debug, Clone, Default, serde::Deserialize)]
        #[serde(rename_all = "camelCase", default)]
        pub struct $name { $(pub $field: $kind),* }
    )*};
}
pub(super) use shapes;

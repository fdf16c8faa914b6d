//! The building blocks of the files that users write: templates, matchers, and forgiving forms of
//! plain values.
//!
//! Each is parsed once, when its file is read. Each also serialises as it was written, because
//! transcripts quote steps.

mod data;
mod expected;
mod forms;
mod source;
mod template;
mod variables;
mod yaml;

pub use forms::given;

pub(crate) use self::forms::mappings;
pub use self::{
    data::Data,
    expected::Expected,
    forms::{Flag, List, Located, ShortOr, flag, listed},
    source::Source,
    template::{Reference, Template, Templated, references_in},
    variables::Variables,
    yaml::parse_yaml,
};

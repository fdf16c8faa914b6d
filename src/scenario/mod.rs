//! Scenario and config files: their format, and the plan of runs that they make.

mod format;
mod plan;
mod project;
mod resolve;
mod source;
mod step;
mod syntax;
mod template;
mod validate;

pub use format::schema;
pub use plan::*;
pub use project::{CONFIG_NAME, Project, Target};
pub use source::Source;
pub use step::*;
pub use syntax::{Given, List, Matcher, ShortOr};
pub use template::Variables;

//! The vocabulary shared by every other module. No I/O happens here.

mod driver;
mod failure;
mod finding;
mod keys;
pub mod matcher;
mod mode;
mod observation;
mod outcome;
mod profile;
pub mod result_view;
pub mod text;
mod tool;
mod tree;

pub use driver::*;
pub use failure::*;
pub use finding::*;
pub use keys::*;
pub use mode::*;
pub use observation::*;
pub use outcome::*;
pub use profile::*;
pub use tool::*;
pub use tree::*;

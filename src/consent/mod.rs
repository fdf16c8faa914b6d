//! Decides what a command may do to a site: which tools it calls, which links it follows, which of
//! the config's logins and resets it sends there, and whether it makes a run again.
//!
//! A command states its `Consent` once, in `cli`. The resolver of scenarios and the `call` step then
//! ask here, so no command can go further by leaving out a check of its own.

mod links;
mod permission;

pub use self::{
    links::may_act,
    permission::{Calls, Consent, Grants, has_acted},
};

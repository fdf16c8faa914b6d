//! What the unit tests share: builders for plain values, and a page that needs no browser.

mod builders;
mod fake_page;
mod properties;

pub use self::{
    builders::{call, known_from, load_scenario, maker_for, outline, planned_run, step_of, tool},
    fake_page::FakePage,
    properties::{any_json, seeded},
};

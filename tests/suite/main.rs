//! The real binary, on real Chromium, in temporary projects. One test binary links once.

mod action;
mod bridge;
mod by_hand;
mod calls;
mod check;
mod docs;
mod example_app;
mod fault_pages;
mod forms;
mod init;
mod input_files;
mod isolation;
mod lessons;
mod limits;
mod machine;
mod origin_trial;
mod reports;
mod rules;
mod screen;
mod server;
mod settings;
mod sites;
mod snapshots;
mod support;
mod unruly;
mod watch;

//! A tab's size, and the size at which the browser draws it.
//!
//! With no GPU, drawing is most of what a styled page costs. So a tab is drawn at a fraction of its size for
//! as long as nobody needs its pixels. The page cannot tell: its layout, its `devicePixelRatio` and its
//! animation frames stay the same.

use super::page::Page;
use crate::{
    browser::state::Shared,
    cdp::{Session, commands},
    driver::Profile,
    model::Fallible,
};

/// An eighth of the width is a sixty-fourth of the pixels. Less gains nothing more.
const UNWATCHED_SCALE: f64 = 0.125;

fn metrics(profile: &Profile, scale: f64) -> commands::SetViewport {
    let (width, height) = profile.viewport;
    commands::SetViewport {
        width,
        height,
        scale,
        device_scale_factor: 1,
        mobile: false,
    }
}

/// A tab that nobody watches is drawn small.
pub fn set_viewport(session: &Session, shared: &Shared) {
    let scale = if shared.is_watched {
        1.0
    } else {
        UNWATCHED_SCALE
    };
    session.post(metrics(&shared.profile, scale));
}

impl Page {
    /// For a screenshot, and for the pointer, which the browser aims by what it has drawn.
    pub(super) async fn draw_at_full_size(&self) -> Fallible {
        let session = self.session()?;
        if self.update(|state| state.full_size_tabs.insert(session.id().into())) {
            self.guarded(session.send(metrics(&self.shared.profile, 1.0)))
                .await?;
        }
        Ok(())
    }

    /// For when the pointer has left the page.
    pub(super) fn draw_small(&self) -> Fallible {
        let session = self.session()?;
        if self.update(|state| state.full_size_tabs.remove(session.id())) {
            set_viewport(&session, &self.shared);
        }
        Ok(())
    }
}

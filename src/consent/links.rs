//! Tells the links that a command leaves alone.

use crate::{
    heuristics::{words, words::Words},
    model::{Link, web_url},
    secrets::is_csrf_token,
};

/// A link with one of these words may do its work on a GET. Leaving a harmless one costs a note.
const ACTING: Words = Words(
    "close cancel clear reset empty wipe purge trash drop terminate disable disconnect unlink unfollow leave ban block suspend kick archive approve reject decline accept confirm activate publish unpublish toggle undo refund resend impersonate cancelar encerrar limpar cerrar annuler fermer kündigen usuń удалить 削除 删除 삭제",
);

/// Whether even a GET of it may change something. No guard on requests can stop that, so a link is left
/// alone on any sign: its markup, a token or an action in its query, or a verb in its name or address.
pub fn may_act(link: &Link) -> bool {
    let Some(url) = web_url(&link.url) else {
        return true;
    };
    let is_command = url.query_pairs().any(|(name, _)| {
        ["action", "do", "_method", "cmd"].contains(&&*name) || is_csrf_token(&name)
    });
    let address =
        percent_encoding::percent_decode_str(&url[url::Position::BeforePath..]).decode_utf8_lossy();
    let has_verb = |text: &str| {
        words::SIGNING_OUT.are_spelt_in(text)
            || words::REMOVING.occur_in(text)
            || ACTING.occur_in(text)
    };
    link.is_marked_as_action || is_command || has_verb(&link.name) || has_verb(&address)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn acts(name: &str, path: &str) -> bool {
        may_act(&Link {
            name: name.into(),
            url: format!("http://localhost{path}"),
            clickable: true,
            is_marked_as_action: false,
        })
    }

    #[test]
    fn a_link_is_left_alone_by_its_path_its_query_or_its_name() {
        for (name, path) in [
            ("", "/logout"),
            ("", "/users/sign_out"),
            ("", "/account?action=logout"),
            ("Sign out", "/session/end"),
            ("Sair", "/x"),
            ("Log off", "/x"),
            ("ログアウト", "/x"),
            ("×", "/items/7/delete"),
            ("×", "/items?do=remove"),
            ("Delete item", "/items/7"),
            ("Delete my account", "/account"),
            ("I want to cancel my order", "/orders/7"),
            ("Goodbye", "/account/close"),
            ("Star", "/posts/7?_wpnonce=1a2b"),
        ] {
            assert!(acts(name, path), "{name} {path}");
        }
    }

    #[test]
    fn ordinary_links_are_followed() {
        for (name, path) in [
            ("Catalog", "/catalog/outdoor"),
            ("Cancellation policy", "/terms"),
            ("Checkout", "/checkout"),
            ("Sign in", "/login"),
        ] {
            assert!(!acts(name, path), "{name} {path}");
        }
    }
}

//! The words by which a name is recognised. They only guide a guess, and never prove a fault.

use heck::ToSnakeCase;

/// A list of words in lower case, with a space between them.
#[derive(Clone, Copy)]
pub struct Words(pub &'static str);

impl Words {
    pub fn contains(self, word: &str) -> bool {
        self.position(word).is_some()
    }

    pub fn position(self, word: &str) -> Option<usize> {
        self.0.split(' ').position(|own| own == word)
    }

    pub fn begin(self, name: &str) -> bool {
        split(name).first().is_some_and(|word| self.contains(word))
    }

    pub fn end(self, name: &str) -> bool {
        split(name).last().is_some_and(|word| self.contains(word))
    }

    pub fn occur_in(self, name: &str) -> bool {
        split(name).iter().any(|word| self.contains(word))
    }

    /// Also where two words in a row spell one of them, as `Sign out` does.
    pub fn are_spelt_in(self, text: &str) -> bool {
        self.occur_in(text)
            || split(text)
                .windows(2)
                .any(|pair| self.contains(&pair.concat()))
    }
}

pub const READING: Words = Words(
    "get list search find count read lookup query describe consultar listar buscar pesquisar",
);
/// Verbs for what cannot be undone, or costs money.
pub const CONSEQUENTIAL: Words =
    Words("pay purchase buy checkout delete erase destroy refund pagar comprar excluir apagar");
pub const CREATING: Words = Words(
    "add create new book insert append post register place submit sow criar adicionar crear \
     agregar ajouter creer erstellen",
);
pub const UNDOING: Words = Words(
    "remove delete clear reset cancel undo empty close stop logout out checkout discard archive \
     remover excluir limpar cancelar eliminar borrar supprimer",
);
pub const REMOVING: Words = Words(
    "delete remove destroy erase discard unsubscribe deactivate revoke excluir apagar remover \
     eliminar borrar supprimer löschen entfernen elimina verwijderen",
);
pub const SIGNING_OUT: Words = Words(
    "logout signout logoff signoff logmeout signmeout sair encerrarsessão terminarsessão salir \
     cerrarsesión déconnexion deconnexion déconnecter abmelden ausloggen esci disconnetti \
     uitloggen afmelden wyloguj выйти выход ログアウト 退出登录 登出 注销 로그아웃",
);
pub const SEARCHING: Words = Words(
    "query q search keyword keywords term filter contains busca termo consulta suche recherche",
);
pub const IDS: Words = Words("id ids uuid guid pk sku");
/// In the order in which they are taken for what a person calls a row.
pub const NAMES: Words = Words(
    "name title label subject summary text headline nome titulo nombre nom description email",
);
/// Verbs that join two things, and so make a third.
pub const JOINING: Words = Words("connect link attach tag");
/// Values that a site gives out to be handed back, and that mean nothing to a person.
pub const HANDLES: Words =
    Words("token cursor nonce key handle etag version revision code reference ref confirmation");
pub const PAGING: Words = Words("page offset cursor skip after start pagina seite");
pub const LIMITS: Words = Words("min max minimum maximum least most above below under over budget");
pub const RANGE_STARTS: Words =
    Words("start from since after min minimum begin in checkin outbound inicio desde");
pub const RANGE_ENDS: Words =
    Words("end to until before max maximum return out checkout inbound fim hasta");
/// The keys under which a tool says how its call went.
pub const MESSAGES: Words = Words("message status error note hint result summary");
pub const AMOUNTS: Words =
    Words("quantity qty amount count number units items quantidade cantidad menge anzahl quantite");
/// Verbs that say which way an amount moves.
pub const DIRECTED: Words = Words(
    "add remove take put increase decrease deposit withdraw buy sell return restock spend \
     adicionar remover retirar agregar quitar ajouter retirer hinzufuegen entfernen",
);

/// The words of a name in any usual style, in lower case: `getUserId2` gives `get`, `user` and `id`.
pub fn split(name: &str) -> Vec<String> {
    let snake = name.to_snake_case();
    snake
        .split(|letter: char| !letter.is_alphabetic())
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

/// As `split`, without the `s` of a plural.
pub fn stems(name: &str) -> Vec<String> {
    let stem = |word: String| {
        word.strip_suffix('s')
            .filter(|stem| stem.len() > 1)
            .map_or(word.clone(), String::from)
    };
    split(name).into_iter().map(stem).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_every_style_give_the_same_words() {
        for name in [
            "getUserId",
            "get_user_id",
            "get-user.id",
            "GetUserID",
            "GET_USER_ID2",
        ] {
            assert_eq!(split(name), ["get", "user", "id"], "{name}");
        }
    }

    #[test]
    fn an_acronym_ends_where_the_next_word_begins() {
        assert_eq!(split("APIKey"), ["api", "key"]);
    }

    #[test]
    fn a_word_may_be_spelt_as_two_and_is_never_a_part_of_another() {
        assert!(SIGNING_OUT.are_spelt_in("Sign out") && SIGNING_OUT.are_spelt_in("Cerrar sesión"));
        assert!(!SIGNING_OUT.are_spelt_in("Catalog outdoor"));
    }
}

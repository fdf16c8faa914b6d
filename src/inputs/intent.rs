//! Why a call is tried.

/// Why a call is tried. Most name the parameter that they vary.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Intent {
    /// The call that first worked.
    Typical,
    /// The same once more.
    Again,
    /// One of the config's `examples`.
    Example,
    /// With no optional parameter.
    Bare,
    /// With every optional parameter.
    Full,
    OtherValue(String),
    /// With all the values of another row.
    OtherRow,
    /// Another key of the list that the typical value came from.
    ListedKey(String),
    ByName(String),
    ById(String),
    /// A word that only one field of the site's data has. The second name is that field's.
    SearchedField(String, String),
    SearchInCapitals(String),
    /// Two words that do not stand side by side.
    TwoWords(String),
    /// A value of the site's data, as the bound of a filter.
    FilterBound(String),
    /// The least or the most that the schema allows.
    SchemaLimit(String),
    /// A start that lies after its end.
    Reversed(String, String),
    NextPage(String),
    /// A value that the handler's code or a refusal names.
    FromCode(String),
    /// It is followed by the calls that lead to a later page.
    LaterPage,
    Blank(String),
    Unknown(String),
    /// A list with a known id, and then an unknown one.
    PartlyUnknown(String),
    Negative(String),
    /// Far more than a site is likely to have, though the schema allows it.
    Huge(String),
    /// The page's own field forbids it.
    BeyondField(String),
    /// The schema forbids it, and the browser would pass it on all the same.
    BeyondSchema(String),
    /// It has the wrong type, or is none of its enum.
    Malformed(String),
}

impl Intent {
    pub fn parameter(&self) -> Option<&str> {
        match self {
            Self::Typical
            | Self::Again
            | Self::Example
            | Self::Bare
            | Self::Full
            | Self::OtherRow
            | Self::LaterPage => None,
            Self::OtherValue(name)
            | Self::ListedKey(name)
            | Self::ByName(name)
            | Self::ById(name)
            | Self::SearchedField(name, _)
            | Self::SearchInCapitals(name)
            | Self::TwoWords(name)
            | Self::FilterBound(name)
            | Self::SchemaLimit(name)
            | Self::Reversed(name, _)
            | Self::NextPage(name)
            | Self::FromCode(name)
            | Self::Blank(name)
            | Self::Unknown(name)
            | Self::PartlyUnknown(name)
            | Self::Negative(name)
            | Self::Huge(name)
            | Self::BeyondField(name)
            | Self::BeyondSchema(name)
            | Self::Malformed(name) => Some(name),
        }
    }

    pub fn breaks_schema(&self) -> bool {
        matches!(self, Self::BeyondSchema(_) | Self::Malformed(_))
    }

    /// Whether a healthy tool is likely to refuse it.
    pub fn expects_refusal(&self) -> bool {
        self.breaks_schema()
            || matches!(
                self,
                Self::Unknown(_)
                    | Self::PartlyUnknown(_)
                    | Self::Negative(_)
                    | Self::Huge(_)
                    | Self::BeyondField(_)
            )
    }

    /// What the call is, for the comment on its step.
    pub fn describe(&self) -> String {
        match self {
            Self::Typical => "An ordinary call".into(),
            Self::Again => "The ordinary call again".into(),
            Self::Example => "An example from the config".into(),
            Self::Bare => "A call with no optional argument".into(),
            Self::Full => "A call with every argument".into(),
            Self::OtherValue(name) => format!("A call that varies `{name}`"),
            Self::OtherRow => "A call with the values of another row".into(),
            Self::ListedKey(name) => format!("Each other `{name}` that the site lists"),
            Self::ByName(name) => format!("`{name}` is given as a name"),
            Self::ById(name) => format!("`{name}` is given as an id"),
            Self::SearchedField(_, field) => {
                format!("A search for a word that is only in the `{field}` field of the data")
            }
            Self::SearchInCapitals(_) => "A search in capital letters".into(),
            Self::TwoWords(_) => "A search for two words that are apart in their text".into(),
            Self::FilterBound(name) => {
                format!(
                    "`{name}` is a value from the data, which shows whether the limit is inclusive"
                )
            }
            Self::SchemaLimit(name) => format!("`{name}` is at the limit that its schema sets"),
            Self::Reversed(start, end) => format!("`{start}` and `{end}` are the wrong way round"),
            Self::NextPage(_) => "The next page of results".into(),
            Self::FromCode(name) => {
                format!("A value for `{name}` that was found in the site's code or messages")
            }
            Self::LaterPage => "A call whose effect is checked on a later page".into(),
            Self::Blank(name) => format!("An empty `{name}`"),
            Self::Unknown(name) => format!("An unknown `{name}`"),
            Self::PartlyUnknown(name) => format!("One of the `{name}` is unknown"),
            Self::Negative(name) => format!("A negative `{name}`"),
            Self::Huge(name) => format!("A very large `{name}`"),
            Self::BeyondField(name) | Self::BeyondSchema(name) => {
                format!("`{name}` is beyond its limit")
            }
            Self::Malformed(name) => format!("A value for `{name}` that the schema forbids"),
        }
    }
}

//! The rows of the sidebar and the tokens that fill them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use strum::IntoEnumIterator;
use toml::de::DeValue;

use crate::schema::{Fields, Value, quoted, suggestion, text};
use crate::token_style::{StyleRule, TokenStyle};

/// The most rows in one sidebar entry, tokens in one row, and rules of one token.
pub const MAX_SIDEBAR_ROWS: usize = 16;

/// The agent id under which a workflow run reports.
pub const WORKFLOW_AGENT: &str = "workflow";

static WORKFLOW_ROWS: LazyLock<Rows> = LazyLock::new(|| {
    let reported = |name: &str| [Token::Metadata(name.to_owned())];
    Rows::plain(&[
        &[Token::StateIcon, Token::Workspace, Token::Agent],
        &[Token::StateText, Token::Age],
        &reported("agents"),
        &reported("tokens"),
        &reported("failures"),
        &[Token::Verdict],
        &[Token::Attention],
    ])
});

settings! {
    Sidebar {
        agents: AgentRows = AgentRows::default(),
        spaces: SpaceRows = SpaceRows::default(),
    }
}

settings! {
    AgentRows {
        /// Blank lines between agents.
        row_gap: u16 = 0,
        /// The rows of tokens for each agent.
        rows: Rows = Rows::plain(&[
            &[Token::StateIcon, Token::Workspace, Token::Tab],
            &[Token::Agent, Token::StateText, Token::Age],
            &[Token::Verdict, Token::Route, Token::Progress],
            &[Token::Attention],
        ]),
        /// Replaces `rows` for an agent id, such as `{ claude = [["state_icon", "terminal_title"]] }`.
        rows_by_agent: BTreeMap<String, Rows> = BTreeMap::new(),
    }
}

impl AgentRows {
    pub fn rows_for(&self, agent_id: &str) -> &Rows {
        let usual = if agent_id == WORKFLOW_AGENT { &WORKFLOW_ROWS } else { &self.rows };
        self.rows_by_agent.get(agent_id).unwrap_or(usual)
    }
}

settings! {
    SpaceRows {
        /// Blank lines between workspaces.
        row_gap: u16 = 0,
        /// The rows of tokens for each workspace.
        rows: Rows = Rows::plain(&[
            &[Token::StateIcon, Token::Workspace],
            &[Token::Branch, Token::GitStatus],
        ]),
    }
}

/// Empty tokens and rows are hidden; tokens are joined by ` · `, or a space after the icon.
#[derive(Clone, Debug, PartialEq)]
pub struct Rows(pub Vec<Vec<StyledToken>>);

#[derive(Clone, Debug, PartialEq)]
pub struct StyledToken {
    pub token: Token,
    style: TokenStyle,
    rules: Vec<StyleRule>,
}

#[derive(Clone, Debug, PartialEq, Eq, strum::EnumIter, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Token {
    StateIcon,
    StateText,
    /// The name of a far machine.
    Machine,
    Workspace,
    Tab,
    Pane,
    Agent,
    TerminalTitle,
    TerminalTitleStripped,
    Branch,
    GitStatus,
    /// How long the agent has been in its state.
    Age,
    /// The question that waits, or the last line.
    Attention,
    Route,
    /// Tasks done out of all.
    Progress,
    Verdict,
    /// A reported metadata token, without its `$`.
    #[strum(disabled)]
    Metadata(String),
}

/// All but `Metadata`.
pub(crate) fn token_names() -> impl Iterator<Item = &'static str> {
    Token::iter().map(|token| token.into())
}

impl Rows {
    fn plain(rows: &[&[Token]]) -> Rows {
        Rows(rows.iter().map(|row| row.iter().cloned().map(StyledToken::plain).collect()).collect())
    }
}

impl StyledToken {
    fn plain(token: Token) -> StyledToken {
        StyledToken { token, style: TokenStyle::default(), rules: Vec::new() }
    }

    /// How it looks with this text: the first rule that matches changes its own style.
    pub fn style_for(&self, text: &str) -> TokenStyle {
        self.rules.iter().find_map(|rule| rule.applied(text, self.style)).unwrap_or(self.style)
    }
}

impl Value for Rows {
    fn read(value: &DeValue) -> Result<Self, String> {
        let rows = Vec::<Vec<StyledToken>>::read(value)?;
        if rows.len() > MAX_SIDEBAR_ROWS || rows.iter().any(|row| row.len() > MAX_SIDEBAR_ROWS) {
            return Err(format!("at most {MAX_SIDEBAR_ROWS} rows of {MAX_SIDEBAR_ROWS} tokens"));
        }
        Ok(Rows(rows))
    }

    fn left_out(value: &DeValue) -> Vec<String> {
        Vec::<Vec<StyledToken>>::left_out(value)
    }

    fn to_toml(&self) -> Option<String> {
        self.0.to_toml()
    }
}

impl Value for StyledToken {
    fn read(value: &DeValue) -> Result<Self, String> {
        if value.is_str() {
            return Token::read(value).map(StyledToken::plain);
        }
        let fields = Fields::of(value, &["token", "fg", "bold", "dim", "rules"])?;
        let rules: Vec<StyleRule> = fields.optional("rules")?.unwrap_or_default();
        if rules.len() > MAX_SIDEBAR_ROWS {
            return Err(format!("a token takes at most {MAX_SIDEBAR_ROWS} rules"));
        }
        Ok(StyledToken {
            token: fields.required("token")?,
            style: TokenStyle::read(&fields)?,
            rules,
        })
    }

    fn left_out(value: &DeValue) -> Vec<String> {
        let rules = value.as_table().and_then(|table| table.get("rules"));
        rules.map(|rules| Vec::<StyleRule>::left_out(rules.get_ref())).unwrap_or_default()
    }

    /// Only defaults are written out, and they have no style.
    fn to_toml(&self) -> Option<String> {
        self.token.to_toml()
    }
}

impl Value for Token {
    fn read(value: &DeValue) -> Result<Self, String> {
        let name = text(value)?;
        if let Some(key) = name.strip_prefix('$').filter(|key| !key.is_empty()) {
            return Ok(Token::Metadata(key.to_owned()));
        }
        name.parse()
            .map_err(|_| format!("unknown token {name:?}{}", suggestion(name, token_names())))
    }

    fn to_toml(&self) -> Option<String> {
        match self {
            Token::Metadata(key) => quoted(&format!("${key}")),
            named => quoted(named.into()),
        }
    }
}

//! The theme's colours as styles, for a terminal with many colours, sixteen, or none.

use muster_config::{Appearance, Color as Named, StatusIndicators, TERMINAL_PALETTE};
use muster_protocol::api::{Landing, LandingState};
use muster_session::Verdict;
use muster_term::{Rgb, Scheme};
use ratatui::style::{Color, Style};
use ratatui::text::Span;

use crate::host::colors::Depth;
use crate::state::{Standing, State, Tone};

#[derive(Clone, Copy, Debug, Default)]
pub struct Look {
    pub text: Style,
    pub soft: Style,
    pub faint: Style,
    /// Borders and rules.
    pub line: Style,
    pub accent: Style,
    pub good: Style,
    pub busy: Style,
    pub urgent: Style,
    pub bad: Style,
    pub fresh: Style,
    pub branch: Style,
    pub panel: Style,
    pub sidebar: Style,
    /// The background of the current row of a list, which also has a mark.
    pub current: Style,
    pub selection: Style,
    pub monochrome: bool,
    dots: bool,
}

pub fn color(named: Named) -> Color {
    match named {
        Named::Reset => Color::Reset,
        Named::Ansi(index) => Color::Indexed(index),
        Named::Rgb(r, g, b) => Color::Rgb(r, g, b),
    }
}

fn appearance(background: Named) -> Option<Appearance> {
    let Named::Rgb(r, g, b) = background else { return None };
    Some(if Rgb(r, g, b).scheme() == Scheme::Light { Appearance::Light } else { Appearance::Dark })
}

impl Look {
    pub fn of(state: &State) -> Self {
        let (config, host) = (state.config(), &state.host);
        let plain = Style::new();
        if host.monochrome {
            let (faint, selection) = (plain.dim(), plain.reversed());
            return Self { faint, line: faint, selection, monochrome: true, ..Self::default() };
        }
        let previewed = state.dialogs.top().and_then(|dialog| dialog.previewed_theme(state));
        let mut palette = match previewed {
            _ if host.depth == Depth::Sixteen => TERMINAL_PALETTE,
            Some(theme) => theme.palette,
            None => config.palette(host.appearance),
        };
        // The basic yellows can't be read on white.
        if host.appearance == Some(Appearance::Light) && palette.yellow == TERMINAL_PALETTE.yellow {
            (palette.yellow, palette.peach) = (palette.mauve, palette.red);
        }
        let (fg, bg) = (|named| plain.fg(color(named)), |named| plain.bg(color(named)));
        // Bright black is invisible in some sixteen-colour schemes.
        let grey = |named| if named == Named::Ansi(8) { plain.dim() } else { fg(named) };
        // A dark theme's text can't be read on a light terminal's own background.
        let clashes =
            appearance(palette.panel_bg).zip(host.appearance).is_some_and(|(a, b)| a != b);
        let needs_ground = clashes && config.theme.custom.sidebar_bg.is_none();
        Self {
            text: fg(palette.text),
            soft: fg(palette.subtext0),
            faint: grey(palette.overlay1),
            line: grey(palette.surface1),
            accent: fg(palette.accent),
            good: fg(palette.green),
            busy: fg(palette.yellow),
            urgent: fg(palette.peach),
            bad: fg(palette.red),
            fresh: fg(palette.teal),
            branch: fg(palette.mauve),
            panel: bg(palette.panel_bg),
            sidebar: bg(if needs_ground { palette.panel_bg } else { palette.sidebar_bg }),
            current: bg(palette.active_row_bg),
            selection: match palette.selection_bg {
                Named::Rgb(..) => bg(palette.selection_bg).fg(color(palette.text)),
                _ => plain.reversed(),
            },
            monochrome: false,
            dots: config.ui.status_indicators == StatusIndicators::Dots,
        }
    }

    /// A label on a ground of the style's colour.
    pub fn chip(&self, style: Style) -> Style {
        match (self.panel.bg, style.fg) {
            (Some(ink @ Color::Rgb(..)), Some(ground)) => Style::new().fg(ink).bg(ground).bold(),
            _ => style.reversed().bold(),
        }
    }

    pub fn standing(&self, standing: Standing) -> Style {
        match standing {
            Standing::NoAgent | Standing::Unknown | Standing::Idle => self.faint,
            Standing::Working => self.busy,
            Standing::Verified => self.good,
            Standing::Done => self.fresh,
            Standing::Question | Standing::Blocked => self.urgent.bold(),
            Standing::Failed | Standing::Error | Standing::Crashed => self.bad.bold(),
        }
    }

    pub fn icon(&self, standing: Standing) -> Span<'static> {
        let shape = if self.dots && standing > Standing::Idle { "●" } else { standing.shape() };
        Span::styled(shape, self.standing(standing))
    }

    pub fn verdict(&self, verdict: Verdict) -> Style {
        match verdict {
            Verdict::Unchecked => self.faint,
            Verdict::Checking | Verdict::Stale => self.busy,
            Verdict::Verified => self.good,
            Verdict::Failed => self.bad.bold(),
            Verdict::NeedsHuman => self.urgent.bold(),
        }
    }

    pub fn landing(&self, landing: &Landing) -> Style {
        match landing.state {
            _ if landing.needs_person() => self.urgent.bold(),
            LandingState::Landed | LandingState::PullRequest => self.good,
            _ => self.busy,
        }
    }

    pub fn tone(&self, tone: Tone) -> Style {
        match tone {
            Tone::Plain => self.accent,
            Tone::Good => self.good,
            Tone::Urgent => self.urgent,
            Tone::Bad => self.bad,
        }
    }
}

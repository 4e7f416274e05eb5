//! The built-in themes, and the `[theme]` table that picks and adjusts one.

use toml::de::DeValue;

use self::Appearance::{Dark, Light};
use crate::schema::{Entry, Node, Reader, Setting, Value, quoted, suggestion, text};
use crate::{Color, Config};

/// Whether the outer terminal's background is dark or light.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Appearance {
    Dark,
    Light,
}

/// Colours for one appearance. The manual lists it as one setting.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColorsFor(Option<Box<CustomColors>>);

impl Setting for ColorsFor {
    fn load(&mut self, last_good: &Self, node: &Node, reader: &mut Reader) {
        let last_good = last_good.0.clone().unwrap_or_default();
        self.0.get_or_insert_default().load(&last_good, node, reader);
    }

    fn describe(&self, table: &str, key: &'static str, doc: &str, entries: &mut Vec<Entry>) {
        None::<Color>.describe(table, key, doc, entries);
    }
}

macro_rules! palette {
    ($($(#[doc = $doc:literal])* $slot:ident,)*) => {
        /// The colours that the UI draws with.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct Palette {
            $($(#[doc = $doc])* pub $slot: Color,)*
        }

        settings! {
            CustomColors {
                $($(#[doc = $doc])* $slot: Option<Color> = None,)*
                /// A table of these same colours, for when `auto_switch` finds a dark terminal.
                dark: ColorsFor = ColorsFor::default(),
                /// The same for a light terminal.
                light: ColorsFor = ColorsFor::default(),
            }
        }

        impl CustomColors {
            fn over(&self, base: Palette) -> Palette {
                Palette { $($slot: self.$slot.unwrap_or(base.$slot),)* }
            }
        }
    };
}

palette! {
    /// Focus and highlights.
    accent,
    /// The background of dialogs and the tab bar.
    panel_bg,
    /// The background of the sidebar.
    sidebar_bg,
    /// The background of the focused sidebar row.
    active_row_bg,
    /// The background of a selection.
    selection_bg,
    /// Raised surfaces.
    surface0,
    /// Borders and surfaces above those.
    surface1,
    /// Sunken surfaces.
    surface_dim,
    /// The faintest text.
    overlay0,
    /// Faint text.
    overlay1,
    /// Text.
    text,
    /// Secondary text.
    subtext0,
    /// The palette's mauve.
    mauve,
    /// The palette's green.
    green,
    /// The palette's yellow.
    yellow,
    /// The palette's red.
    red,
    /// The palette's blue.
    blue,
    /// The palette's teal.
    teal,
    /// The palette's peach.
    peach,
}

settings! {
    ThemeSettings {
        /// The theme.
        name: &'static Theme = &THEMES[0],
        /// Follow the outer terminal between light and dark.
        auto_switch: bool = true,
        /// The theme for a dark terminal; by default `name` or its dark sibling.
        dark_name: Option<&'static Theme> = None,
        /// The theme for a light terminal; by default `name` or its light sibling.
        light_name: Option<&'static Theme> = None,
        custom: CustomColors = CustomColors::default(),
    }
}

impl Config {
    /// The colours to draw with; `terminal` is `None` until the outer terminal has said.
    pub fn palette(&self, terminal: Option<Appearance>) -> Palette {
        let theme = &self.theme;
        let terminal = terminal.filter(|_| theme.auto_switch);
        let chosen = match terminal {
            None => theme.name,
            Some(Dark) => theme.dark_name.unwrap_or_else(|| theme.name.variant(Dark)),
            Some(Light) => theme.light_name.unwrap_or_else(|| theme.name.variant(Light)),
        };
        let accent = self.ui.accent.unwrap_or(chosen.palette.accent);
        let palette = theme.custom.over(Palette { accent, ..chosen.palette });
        let own =
            terminal.map(|it| if it == Dark { &theme.custom.dark } else { &theme.custom.light });
        own.and_then(|own| own.0.as_ref()).map_or(palette, |colors| colors.over(palette))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Theme {
    pub name: &'static str,
    pub appearance: Appearance,
    pub palette: Palette,
    aliases: &'static [&'static str],
    sibling: &'static str,
}

impl Theme {
    /// Case is ignored, and a space or `_` counts as `-`.
    pub fn named(name: &str) -> Option<&'static Theme> {
        let name = name.trim().to_lowercase().replace([' ', '_'], "-");
        THEMES.iter().find(|theme| theme.name == name || theme.aliases.contains(&name.as_str()))
    }

    fn variant(&'static self, wanted: Appearance) -> &'static Theme {
        if self.appearance == wanted { self } else { Theme::named(self.sibling).unwrap_or(self) }
    }

    const fn rgb(
        name: &'static str,
        aliases: &'static [&'static str],
        appearance: Appearance,
        sibling: &'static str,
        [accent, panel, surface0, surface1, dim, overlay0, overlay1, text, subtext]: [u32; 9],
        [mauve, green, yellow, red, blue, teal, peach]: [u32; 7],
    ) -> Theme {
        let palette = Palette {
            accent: Color::hex(accent),
            panel_bg: Color::hex(panel),
            sidebar_bg: Color::Reset,
            active_row_bg: Color::hex(surface0),
            selection_bg: Color::hex(surface1),
            surface0: Color::hex(surface0),
            surface1: Color::hex(surface1),
            surface_dim: Color::hex(dim),
            overlay0: Color::hex(overlay0),
            overlay1: Color::hex(overlay1),
            text: Color::hex(text),
            subtext0: Color::hex(subtext),
            mauve: Color::hex(mauve),
            green: Color::hex(green),
            yellow: Color::hex(yellow),
            red: Color::hex(red),
            blue: Color::hex(blue),
            teal: Color::hex(teal),
            peach: Color::hex(peach),
        };
        Theme { name, appearance, palette, aliases, sibling }
    }
}

impl Value for &'static Theme {
    fn read(value: &DeValue) -> Result<Self, String> {
        let name = text(value)?;
        Theme::named(name).ok_or_else(|| {
            let hint = suggestion(name, THEMES.iter().map(|theme| theme.name));
            format!("no theme is called {name:?}{hint}")
        })
    }

    fn to_toml(&self) -> Option<String> {
        quoted(self.name)
    }
}

/// The outer terminal's own 16 colours, which suit any background.
pub const TERMINAL_PALETTE: Palette = Palette {
    accent: Color::Ansi(4),
    panel_bg: Color::Reset,
    sidebar_bg: Color::Reset,
    active_row_bg: Color::Reset,
    selection_bg: Color::Ansi(8),
    surface0: Color::Reset,
    surface1: Color::Ansi(8),
    surface_dim: Color::Reset,
    overlay0: Color::Ansi(8),
    overlay1: Color::Ansi(8),
    text: Color::Reset,
    subtext0: Color::Reset,
    mauve: Color::Ansi(5),
    green: Color::Ansi(2),
    yellow: Color::Ansi(3),
    red: Color::Ansi(1),
    blue: Color::Ansi(4),
    teal: Color::Ansi(6),
    peach: Color::Ansi(11),
};

/// The first is the default.
#[rustfmt::skip]
pub static THEMES: [Theme; 18] = [
    Theme::rgb("catppuccin", &["catppuccin-mocha"], Dark, "catppuccin-latte",
        [0x89b4fa, 0x181825, 0x313244, 0x45475a, 0x1e1e2e, 0x6c7086, 0x7f849c, 0xcdd6f4, 0xa6adc8],
        [0xcba6f7, 0xa6e3a1, 0xf9e2af, 0xf38ba8, 0x89b4fa, 0x94e2d5, 0xfab387]),
    Theme::rgb("catppuccin-latte", &["latte", "light"], Light, "catppuccin",
        [0x1e66f5, 0xeff1f5, 0xccd0da, 0xbcc0cc, 0xe6e9ef, 0x9ca0b0, 0x8c8fa1, 0x4c4f69, 0x6c6f85],
        [0x8839ef, 0x40a02b, 0xdf8e1d, 0xd20f39, 0x1e66f5, 0x179299, 0xfe640b]),
    Theme::rgb("tokyo-night", &["tokyonight"], Dark, "tokyo-night-day",
        [0x7aa2f7, 0x1a1b26, 0x292e42, 0x414868, 0x16161e, 0x565f89, 0x737aa2, 0xc0caf5, 0xa9b1d6],
        [0xbb9af7, 0x9ece6a, 0xe0af68, 0xf7768e, 0x7aa2f7, 0x7dcfff, 0xff9e64]),
    Theme::rgb("tokyo-night-day", &["tokyo-day", "tokyonight-day"], Light, "tokyo-night",
        [0x2e7de9, 0xe1e2e7, 0xc4c8da, 0xa8aecb, 0xd0d5e3, 0x848cb5, 0x68709a, 0x3760bf, 0x6172b0],
        [0x9854f1, 0x587539, 0x8c6c3e, 0xf52a65, 0x2e7de9, 0x118c74, 0xb15c00]),
    Theme::rgb("dracula", &[], Dark, "dracula",
        [0xbd93f9, 0x282a36, 0x343746, 0x44475a, 0x21222c, 0x6272a4, 0x7f8cb8, 0xf8f8f2, 0xd0d0d8],
        [0xff79c6, 0x50fa7b, 0xf1fa8c, 0xff5555, 0xbd93f9, 0x8be9fd, 0xffb86c]),
    Theme::rgb("nord", &[], Dark, "nord",
        [0x88c0d0, 0x2e3440, 0x3b4252, 0x434c5e, 0x292e39, 0x616e88, 0x7b88a1, 0xeceff4, 0xd8dee9],
        [0xb48ead, 0xa3be8c, 0xebcb8b, 0xbf616a, 0x81a1c1, 0x8fbcbb, 0xd08770]),
    Theme::rgb("gruvbox", &["gruvbox-dark"], Dark, "gruvbox-light",
        [0xd79921, 0x282828, 0x3c3836, 0x504945, 0x1d2021, 0x7c6f64, 0x928374, 0xebdbb2, 0xd5c4a1],
        [0xd3869b, 0xb8bb26, 0xfabd2f, 0xfb4934, 0x83a598, 0x8ec07c, 0xfe8019]),
    Theme::rgb("gruvbox-light", &[], Light, "gruvbox",
        [0x076678, 0xfbf1c7, 0xebdbb2, 0xd5c4a1, 0xf2e5bc, 0xa89984, 0x7c6f64, 0x3c3836, 0x504945],
        [0x8f3f71, 0x79740e, 0xb57614, 0x9d0006, 0x076678, 0x427b58, 0xaf3a03]),
    Theme::rgb("one-dark", &["onedark"], Dark, "one-light",
        [0x61afef, 0x282c34, 0x2c313a, 0x3e4451, 0x21252b, 0x5c6370, 0x7f848e, 0xabb2bf, 0x9da5b4],
        [0xc678dd, 0x98c379, 0xe5c07b, 0xe06c75, 0x61afef, 0x56b6c2, 0xd19a66]),
    Theme::rgb("one-light", &["onelight"], Light, "one-dark",
        [0x4078f2, 0xfafafa, 0xe5e5e6, 0xd4d4d5, 0xf0f0f1, 0xa0a1a7, 0x84858b, 0x383a42, 0x696c77],
        [0xa626a4, 0x50a14f, 0xc18401, 0xe45649, 0x4078f2, 0x0184bc, 0x986801]),
    Theme::rgb("solarized", &["solarized-dark"], Dark, "solarized-light",
        [0x268bd2, 0x002b36, 0x073642, 0x1b4b58, 0x00212b, 0x586e75, 0x657b83, 0x93a1a1, 0x839496],
        [0x6c71c4, 0x859900, 0xb58900, 0xdc322f, 0x268bd2, 0x2aa198, 0xcb4b16]),
    Theme::rgb("solarized-light", &[], Light, "solarized",
        [0x268bd2, 0xfdf6e3, 0xeee8d5, 0xddd6c1, 0xf5efdc, 0x93a1a1, 0x839496, 0x586e75, 0x657b83],
        [0x6c71c4, 0x859900, 0xb58900, 0xdc322f, 0x268bd2, 0x2aa198, 0xcb4b16]),
    Theme::rgb("kanagawa", &[], Dark, "kanagawa-lotus",
        [0x7e9cd8, 0x1f1f28, 0x2a2a37, 0x363646, 0x16161d, 0x727169, 0x938aa9, 0xdcd7ba, 0xc8c093],
        [0x957fb8, 0x98bb6c, 0xe6c384, 0xe46876, 0x7e9cd8, 0x7aa89f, 0xffa066]),
    Theme::rgb("kanagawa-lotus", &["lotus"], Light, "kanagawa",
        [0x4d699b, 0xf2ecbc, 0xdcd5ac, 0xd5cea3, 0xe5ddb0, 0x8a8980, 0x716e61, 0x545464, 0x43436c],
        [0x624c83, 0x6f894e, 0x77713f, 0xc84053, 0x4d699b, 0x597b75, 0xcc6d00]),
    Theme::rgb("rose-pine", &["rosepine"], Dark, "rose-pine-dawn",
        [0xc4a7e7, 0x191724, 0x26233a, 0x403d52, 0x1f1d2e, 0x6e6a86, 0x908caa, 0xe0def4, 0xb5b1cf],
        [0xc4a7e7, 0x9ccfd8, 0xf6c177, 0xeb6f92, 0x3e8fb0, 0x9ccfd8, 0xebbcba]),
    Theme::rgb("rose-pine-dawn", &["rosepine-dawn", "dawn"], Light, "rose-pine",
        [0x907aa9, 0xfaf4ed, 0xf2e9e1, 0xdfdad9, 0xf4ede8, 0x9893a5, 0x797593, 0x575279, 0x6e6a86],
        [0x907aa9, 0x286983, 0xea9d34, 0xb4637a, 0x286983, 0x56949f, 0xd7827e]),
    Theme::rgb("vesper", &[], Dark, "vesper",
        [0xffc799, 0x101010, 0x232323, 0x343434, 0x161616, 0x5c5c5c, 0x7e7e7e, 0xffffff, 0xa0a0a0],
        [0xaca1cf, 0x99ffe4, 0xffc799, 0xff8080, 0xb0b0b0, 0x66ddcc, 0xffcfa8]),
    Theme { name: "terminal", aliases: &[], appearance: Dark, sibling: "terminal", palette: TERMINAL_PALETTE },
];

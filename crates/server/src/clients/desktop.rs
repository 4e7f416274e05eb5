//! The desktop on which new panes open their windows: that of the attached client, as with tmux's
//! `update-environment`.

use muster_os::process;

use super::Clients;

/// The first two name a desktop.
pub const DESKTOP_VARIABLES: [&str; 3] = ["DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY"];

/// Its variables, if the process has a desktop.
pub(super) fn of_process(pid: u32) -> Option<Vec<(String, String)>> {
    let read = |name: &str| {
        let value = process::variable(pid, &[name]).filter(|value| !value.is_empty())?;
        Some((name.to_owned(), value))
    };
    let [x11, wayland, authority] = DESKTOP_VARIABLES.map(read);
    let has_one = x11.is_some() || wayland.is_some();
    has_one.then(|| [x11, wayland, authority].into_iter().flatten().collect())
}

impl Clients {
    /// That of the client last used, among those that have one.
    pub fn desktop(&self) -> Option<&[(String, String)]> {
        let seated = self.attached.values().filter(|client| client.desktop.is_some());
        seated.max_by_key(|client| client.last_used)?.desktop.as_deref()
    }
}

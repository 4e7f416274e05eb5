//! Starting, attaching to, upgrading and stopping servers.

mod attach;
pub mod health;
mod processes;
mod server;
mod session;
mod start;
mod status;

pub use self::attach::{
    attach, attach_to_pane, attach_without_session, local_interface, run_interface,
};
pub use self::start::ensure_server;

commands! {
    enum Command(cx) {
        /// Run the server in the foreground, or start, stop, upgrade or reload it
        Server {
            #[command(subcommand)] command: Option<server::Command>,
            #[arg(long, hide = true)] background: bool,
            // These two are `muster_keeper::SERVER_ARGS` and `ADOPT_ARGS`.
            #[arg(long, hide = true)] kept: bool,
            #[arg(long, hide = true)] adopt: bool,
        } => match command {
            Some(it) => it.run(cx),
            None if kept => processes::serve(cx.paths()?),
            None if adopt => processes::keep_for_running_server(&cx.paths()?),
            None if background => processes::keep_in_background(&cx.paths()?),
            None => processes::keep_in_foreground(&cx.paths()?),
        },
        /// Show whether the server runs, and its version beside this binary's
        Status {
            /// Show only one of the two
            part: Option<status::Part>,
        } => status::run(part, cx),
        /// List, attach to, stop and delete named sessions
        Session { #[command(subcommand)] it: session::Command } => it.run(cx),
    }
}

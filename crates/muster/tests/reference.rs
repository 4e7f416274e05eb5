//! The references that are generated from the command line's definition.

use muster_testkit::Sandbox;

#[test]
fn the_manual_lists_todays_commands() {
    let sandbox = Sandbox::new(env!("CARGO_BIN_EXE_muster"));
    for (name, args) in [("cli", &["reference"][..]), ("methods", &["reference", "--methods"])] {
        let page =
            std::fs::read_to_string(format!("{}/../../docs/{name}.md", env!("CARGO_MANIFEST_DIR")));
        assert!(
            page.unwrap() == sandbox.run(args).ok(),
            "docs/{name}.md is out of date; run `just docs`"
        );
    }
}

#[test]
fn each_visible_command_has_a_man_page() {
    let sandbox = Sandbox::new(env!("CARGO_BIN_EXE_muster"));
    sandbox.run(&["reference", "--man", "man"]).ok();
    assert!(sandbox.read("man/muster-workflow-run.1").contains("Output tokens after which"));
    assert_eq!(sandbox.read("man/muster-workflow-host.1"), "");
}

#[test]
fn the_help_groups_the_commands_with_the_daily_ones_first() {
    let help = Sandbox::new(env!("CARGO_BIN_EXE_muster")).run(&["--help"]).ok();
    let parts = [
        "Every day:",
        "  agent ",
        "Goals and evidence:",
        "  packet ",
        "Other:",
        "  bridge ",
        "--session",
    ];
    let places = parts.map(|part| help.find(part).expect(part));
    assert!(places.is_sorted() && !help.contains('\x1b'), "{help}");
}

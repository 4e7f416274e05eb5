//! Packets on their way to another clone or a pull request.

use super::Project;

#[test]
fn an_exported_packet_is_checked_on_another_clone() {
    let project = Project::at_work();
    project.ok(&["finish"]);
    project.commit();
    let packet = project.ok(&["packet", "export"]);
    project.git(&["clone", "-q", ".", "../clone"]);
    let clone = Project { root: project.sandbox.home().join("clone"), sandbox: project.sandbox };
    let check = ["packet", "check", "packet.json"];

    clone.write("packet.json", &format!("\u{feff}{}", packet.replace('\n', "\r\n")));
    clone.ok(&check);
    clone.write("packet.json", &packet.replace("works better\\n", "all is well\\n"));
    clone.refused(&check, "the log of check cat is missing or altered");
    clone.write("packet.json", &packet.replace("Improve the app", "Something else"));
    clone.refused(&check, "the packet was altered");
    clone.write("packet.json", "{");
    clone.refused(&check, "is not a packet");
    clone.write("packet.json", &packet);
    clone.write("app.txt", "broken\n");
    clone.refused(&check, "but the files here are tree");
}

#[test]
fn markdown_keeps_a_title_as_text() {
    let project = Project::at_work();
    project.ok(&["goal", "start", "--new", "<b>Ask</b> @team | [x](y)"]);
    project.ok(&["verify", "--goal", "G-0002"]);
    let markdown = project.ok(&["packet", "export", "--format", "markdown"]);
    assert!(markdown.starts_with("## &#60;b&#62;Ask&#60;/b&#62; &#64;team &#124; \\[x\\](y)\n"));
    assert!(markdown.contains("| ✓ passed |") && markdown.contains("- app.txt (modified)"));
}

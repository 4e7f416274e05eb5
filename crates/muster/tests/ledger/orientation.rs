//! `next`, `resume`, `doctor` and the dashboard.

use serde_json::Value;

use super::Project;

#[test]
fn following_next_leads_to_a_closed_goal() {
    let project = Project::at_work();
    for expected in ["muster verify", "muster goal close G-0001"] {
        let next = project.json(&["next"])["next"].take();
        assert_eq!((&next["command"], &next["actor"]), (&expected.into(), &"agent".into()));
        project.ok(&expected.split(' ').skip(1).collect::<Vec<_>>());
    }
    assert!(project.ok(&["next"]).starts_with("muster goal start"));
}

#[test]
fn the_handoff_stays_short_and_says_what_it_left_out() {
    let project = Project::at_work();
    for number in 0..12 {
        project.ok(&["task", "add", &format!("{number} {}", "긴 제목 ".repeat(200))]);
        project.write(&format!("{number}{}", "-long-name".repeat(20)), "");
    }
    let handoff = project.ok(&["resume"]);
    assert!(handoff.len() < 4000 && handoff.contains("more left out"), "{handoff}");
    assert!(handoff.starts_with("Goal G-0001 (open): Improve the app\nVerdict: unchecked"));
}

#[test]
fn doctor_calls_nothing_ready_that_it_did_not_try() {
    let project = Project::at_work();
    let status = |group: &str, name: &str| {
        let report = project.json(&["doctor"]);
        let mut findings = report[group].as_array().unwrap().iter();
        findings.find(|it| it["name"] == name).unwrap()["status"].clone()
    };
    assert_eq!(status("settings", "muster.toml"), "ready");
    assert_eq!(status("local_checks", "check cat"), "not_tried");
    assert_eq!(status("external_dependencies", "agents' logins and providers"), "not_tried");
    project.ok(&["verify"]);
    project.ok(&["decision", "open", "Ship it?"]);
    assert_eq!(status("local_checks", "check cat"), "ready");
    assert_eq!(status("human_approvals", "D-0001"), "pending");
}

#[test]
fn the_dashboard_is_one_page_on_which_text_stays_text() {
    let (project, markup) = (Project::at_work(), "<script>alert(\"a&b\")</script>");
    project.write("app.txt", markup);
    project.ok(&["task", "add", markup]);
    project.ok(&["decision", "open", markup]);
    project.run(&["verify"]);
    project.ok(&["dashboard", "--output", "local"]);
    let page = project.read("local/index.html");
    assert!(!page.contains("<script") && !page.contains("src=") && !page.contains("href="));
    assert!(page.contains("&lt;script&gt;alert(&quot;a&amp;b&quot;)"));
    let headings = ["Now", "Done", "Next", "Human needed", "Risks"];
    assert!(headings.map(|it| page.find(&format!("<h2>{it}</h2>")).unwrap()).is_sorted());
    let data: Value = serde_json::from_str(&project.read("local/dashboard-data.json")).unwrap();
    assert_eq!((&data["tasks"][0]["title"], &data["verdict"]), (&markup.into(), &"failed".into()));
}

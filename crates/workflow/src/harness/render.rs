//! A blueprint's files. Models' text enters code and front matter only as JSON strings.

use muster_text::shorten;
use serde_json::{Map, Value, json};

use super::blueprint::{Blueprint, FieldKind, RolePlan, Runs, Stage};
use super::{Files, role_path, schema_path, skill_path, trigger_path, workflow_path};

/// Claude Code cuts a skill's description at 1,024 characters.
const MAX_PURPOSE_CHARS: usize = 250;
const MAX_TRIGGER_CHARS: usize = 350;

const WORKFLOW_HELPERS: &str = r#"const request = (typeof args === 'string' ? args : args?.request) ?? meta.description
const results = {}

const brief = (task, item) =>
  [
    `The request: ${request}`,
    args?.previous && `It follows up on this earlier result: ${JSON.stringify(args.previous)}`,
    `Results so far: ${JSON.stringify(results)}`,
    `Your task: ${task}`,
    item && `Do it for this item only: ${item}`,
  ]
    .flatMap((part) => part || [])
    .join('\n\n')

const itemsOf = (result) => [result].flat().flatMap((part) => part.items)

function keep(stage, result) {
  const all = [result].flat()
  const kept = all.filter(Boolean)
  if (kept.length < all.length) log(`${stage}: ${all.length - kept.length} of ${all.length} failed`)
  if (all.length > 0 && kept.length === 0) throw new Error(`the stage ${stage} gave no result`)
  results[stage] = Array.isArray(result) ? kept : result
}
"#;

pub fn files(domain: &str, blueprint: &Blueprint) -> Files {
    let mut files = Files::new();
    for role in &blueprint.roles {
        let Some(instructions) = &role.instructions else { continue };
        files.insert(role_path(&role.name), role_file(domain, role, instructions));
        if !role.skill.trim().is_empty() {
            files.insert(skill_path(domain, &role.name), role_skill(domain, role));
        }
    }
    for (name, schema) in schemas(blueprint) {
        files.insert(schema_path(domain, &name), format!("{schema:#}\n"));
    }
    files.insert(workflow_path(domain), workflow(domain, blueprint));
    files.insert(trigger_path(domain), trigger_skill(domain, blueprint));
    files
}

fn role_file(domain: &str, role: &RolePlan, instructions: &str) -> String {
    let RolePlan { name, purpose, tier, .. } = role;
    let (purpose, tier, instructions) = (json!(purpose), tier.word(), instructions.trim());
    let mut text = format!(
        "---\nname: {name}\ndescription: {purpose}\nmodel: {tier}\nharness: {domain}\n---\n\n\
         {instructions}\n"
    );
    if !role.skill.trim().is_empty() {
        text += &format!("\nRead `{}` before you start.\n", skill_path(domain, name));
    }
    text
}

fn role_skill(domain: &str, role: &RolePlan) -> String {
    let RolePlan { name, purpose, skill, .. } = role;
    let description = json!(format!("Reference for the {name} role. {purpose}"));
    format!("---\nname: {domain}-{name}\ndescription: {description}\n---\n\n{}\n", skill.trim())
}

fn trigger_skill(domain: &str, blueprint: &Blueprint) -> String {
    let purpose = shorten(blueprint.description.trim_end_matches('.'), MAX_PURPOSE_CHARS);
    let triggers = shorten(&blueprint.triggers.join("; "), MAX_TRIGGER_CHARS);
    let description = json!(format!(
        "{purpose}. ALWAYS use this skill for {domain} work, and do not do that work by hand. \
         Requests include: {triggers}. Use it for follow-up requests too: to run it again, or to \
         update, fix, improve, continue or redo part of an earlier {domain} result."
    ));
    let workflow = workflow_path(domain);
    format!(
        r#"---
name: {domain}-harness
description: {description}
---

The steps are in `{workflow}`. Run it; do not imitate it.

1. Call the Workflow tool with the name `{domain}` and the args `{{"request": "…"}}`, in the user's
   words. Without that tool, run `muster workflow run {domain} --args '{{"request": "…"}}'`.
2. For a follow-up, add the earlier result to the args as `previous`. To go on with a run that
   failed, resume it by its run id.
3. Report the result. If `verdict.passed` is false, say so first, with its problems.
"#
    )
}

/// The closing stage's name. Stage ids hold no underscore, so none can clash with it.
const VERDICT: &str = "final_verdict";

fn schemas(blueprint: &Blueprint) -> Map<String, Value> {
    let text = |description: &str| json!({"type": "string", "description": description});
    let list =
        |about: &str| json!({"type": "array", "items": {"type": "string"}, "description": about});
    let stage_schema = |stage: &Stage| {
        let mut properties = Map::new();
        for field in &stage.fields {
            let description = &field.description;
            let schema = match field.kind {
                FieldKind::Text => text(description),
                FieldKind::List => list(description),
                FieldKind::Number => json!({"type": "number", "description": description}),
                FieldKind::Boolean => json!({"type": "boolean", "description": description}),
            };
            properties.insert(field.name.clone(), schema);
        }
        properties.insert("summary".into(), text("What was done or found"));
        properties.insert("items".into(), list("Separate pieces of work for the next stage"));
        (stage.id.clone(), closed_object(properties))
    };
    let verdict = Map::from_iter([
        ("passed".to_owned(), json!({"type": "boolean"})),
        ("problems".to_owned(), list("What is wrong or missing")),
    ]);
    let verdict = (VERDICT.to_owned(), closed_object(verdict));
    blueprint.stages.iter().map(stage_schema).chain([verdict]).collect()
}

fn closed_object(properties: Map<String, Value>) -> Value {
    let required: Vec<&String> = properties.keys().collect();
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

fn workflow(domain: &str, blueprint: &Blueprint) -> String {
    let tier = |role: &str| json!(blueprint.role(role).map(|role| role.tier.word()));
    let options = |label: &str, role: &str, schema: &str| {
        let (model, role, schema) = (tier(role), json!(role), json!(schema));
        format!(
            "{{ label: {label}, agentType: {role}, model: {model}, schema: SCHEMAS[{schema}] }}"
        )
    };
    let mut phases: Vec<(&str, &str)> = Vec::new();
    let mut body = String::new();
    let mut previous = None;
    for stage in &blueprint.stages {
        phases.push((&stage.title, &stage.role));
        let (id, title, task) = (json!(stage.id), json!(stage.title), json!(stage.task));
        let call = match previous.filter(|_| stage.runs == Runs::PerItem) {
            Some(previous) => {
                let options = options("item", &stage.role, &stage.id);
                format!(
                    "pipeline(itemsOf(results[{previous}]), (item) => agent(\n  \
                     brief({task}, item),\n  {options},\n))"
                )
            }
            None => {
                let options = options(&id.to_string(), &stage.role, &stage.id);
                format!("agent(\n  brief({task}),\n  {options},\n)")
            }
        };
        body += &format!("\nphase({title})\nkeep({id}, await {call})\n");
        previous = Some(id);
    }
    if phases.iter().all(|(title, _)| *title != "Verify") {
        phases.push(("Verify", &blueprint.reviewer));
    }
    let phases: String = (phases.iter())
        .map(|(title, role)| format!("    {{ title: {}, model: {} }},\n", json!(title), tier(role)))
        .collect();
    let (name, description) = (json!(domain), json!(blueprint.description));
    let schemas = Value::Object(schemas(blueprint));
    let verifying = options("\"verify\"", &blueprint.reviewer, VERDICT);
    format!(
        r#"export const meta = {{
  name: {name},
  description: {description},
  phases: [
{phases}  ],
}}

// A script reads no files, so these repeat .charlie/schemas/{domain}.*.json.
const SCHEMAS = {schemas:#}

{WORKFLOW_HELPERS}{body}
phase("Verify")
const verdict = await agent(
  brief("Try to show that these results do not meet the request. Check them against the project itself."),
  {verifying},
)
if (!verdict) throw new Error('the results could not be verified')
return {{ results, verdict }}
"#
    )
}

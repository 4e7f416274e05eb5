//! What models decide about a harness. Its files follow from this alone.

use serde::{Deserialize, Serialize};

const MAX_NAME_CHARS: usize = 48;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blueprint {
    pub description: String,
    pub triggers: Vec<String>,
    pub roles: Vec<RolePlan>,
    pub stages: Vec<Stage>,
    /// The role of the closing stage, which verifies the others.
    pub reviewer: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RolePlan {
    pub name: String,
    pub purpose: String,
    pub tier: Tier,
    /// Unset for a role that the project already had, whose file is not this harness's.
    pub instructions: Option<String>,
    #[serde(default)]
    pub skill: String,
}

muster_declare::words! {
    enum Tier { Haiku, Sonnet, Opus }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    pub id: String,
    pub title: String,
    pub role: String,
    pub task: String,
    pub runs: Runs,
    pub fields: Vec<Field>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Runs {
    Once,
    PerItem,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: FieldKind,
    pub description: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FieldKind {
    Text,
    List,
    Number,
    Boolean,
}

/// Names become parts of paths, so they hold nothing that could leave a folder.
pub fn check_name(name: &str) -> Result<(), String> {
    let is_allowed = |c: char| c == '-' || (c.is_alphanumeric() && !c.is_uppercase());
    if name.chars().all(is_allowed)
        && name.starts_with(char::is_alphanumeric)
        && name.chars().count() <= MAX_NAME_CHARS
    {
        return Ok(());
    }
    Err(format!("{name:?} must be up to {MAX_NAME_CHARS} lower-case letters, digits and hyphens"))
}

impl Blueprint {
    pub fn check(&self) -> Result<(), String> {
        self.roles.iter().try_for_each(|role| check_name(&role.name))?;
        self.stages.iter().try_for_each(|stage| check_name(&stage.id))?;
        if self.role("harness").is_some_and(|role| !role.skill.trim().is_empty()) {
            return Err("the skill of a role named \"harness\" would replace the trigger".into());
        }
        let mut used = self.stages.iter().map(|stage| &stage.role).chain([&self.reviewer]);
        match used.find(|name| self.role(name).is_none()) {
            Some(name) => Err(format!("a stage uses the role {name:?}, which is not defined")),
            None => Ok(()),
        }
    }

    pub fn role(&self, name: &str) -> Option<&RolePlan> {
        self.roles.iter().find(|role| role.name == name)
    }
}

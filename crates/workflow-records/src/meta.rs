//! What a script says of itself, in `export const meta`.

use muster_declare::records;

records! {
    #[schemars(rename = "WorkflowMeta")]
    struct Meta {
        name: String,
        description: String,
        #[serde(alias = "whenToUse")]
        when_to_use: Option<String>,
        #[serde(default)]
        phases: Vec<PhaseMeta>,
    }

    #[schemars(rename = "WorkflowPhaseMeta")]
    struct PhaseMeta { title: String, detail: Option<String>, model: Option<String> }
}

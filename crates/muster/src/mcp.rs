//! `muster mcp`: some of the API's operations as tools, for an agent whose sandbox keeps it from
//! the socket. The server knows this process by its command line, and limits what it may do.

use std::process::ExitCode;

use muster_protocol::api::*;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::call::Api;
use crate::{Context, Outcome};

const INSTRUCTIONS: &str = "muster runs you in a terminal pane beside other agents, and checks your work. \
    Where instructions name a command such as `muster task add`, use the tool of that name.";
/// Less than the time after which agents give a tool up.
const DEFAULT_WAIT_MS: u64 = 540_000;

/// An operation, the parameters that a tool call may give, and what a model should know beyond its purpose.
struct Offer(&'static Description, &'static str, &'static str);

const OFFERS: [Offer; 15] = [
    Offer(op::AgentList::DESCRIPTION, "", "Each has its name, status, task and verdict."),
    Offer(
        op::AgentStart::DESCRIPTION,
        "name kind args",
        "It works in your folder. `kind` is an id such as claude or codex, and `name` a short word by which you address it.",
    ),
    Offer(
        op::AgentPrompt::DESCRIPTION,
        "target text queue",
        "It sees nothing of your conversation. Success means that its turn began, so never send a prompt twice.",
    ),
    Offer(
        op::AgentWait::DESCRIPTION,
        "target until timeout_ms",
        "With `until: [\"settled\"]` its checks are over too. Only the verdict `verified` means that they passed.",
    ),
    Offer(op::AgentLast::DESCRIPTION, "target", ""),
    Offer(op::AgentRead::DESCRIPTION, "target lines", ""),
    Offer(
        op::AgentAnswer::DESCRIPTION,
        "target option text question",
        "Only for questions of agents that you started. Permissions are the user's to give.",
    ),
    Offer(op::GoalStart::DESCRIPTION, "title", "Not needed if one is open."),
    Offer(
        op::GoalShow::DESCRIPTION,
        "goal_id",
        "This is also how you learn the verdict on your own files.",
    ),
    Offer(op::GoalClose::DESCRIPTION, "goal_id", ""),
    Offer(
        op::TaskAdd::DESCRIPTION,
        "title after goal_id",
        "Planned work needs its steps written down before the first edit.",
    ),
    Offer(
        op::TaskDone::DESCRIPTION,
        "task_id evidence",
        "`goal_show` lists the evidence of the checks that ran.",
    ),
    Offer(op::DecisionOpen::DESCRIPTION, "text goal_id", "End your turn afterwards."),
    Offer(op::DecisionList::DESCRIPTION, "open", ""),
    Offer(
        op::WorkCheck::DESCRIPTION,
        "",
        "They also run by themselves when your turn ends. `goal_show` gives the outcome.",
    ),
];

impl Offer {
    fn name(&self) -> String {
        self.0.name.replace('.', "_")
    }

    fn takes(&self, parameter: &str) -> bool {
        self.1.split_whitespace().any(|it| it == parameter)
    }

    fn tool(&self) -> Tool {
        let mut generator =
            SchemaSettings::draft07().with(|it| it.inline_subschemas = true).into_generator();
        let whole = (self.0.params_schema)(&mut generator).to_value();
        let mut properties = whole["properties"].as_object().cloned().unwrap_or_default();
        properties.retain(|name, _| self.takes(name));
        let required = whole["required"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|it| it.as_str().is_some_and(|it| self.takes(it)));
        let schema = [
            ("type", json!("object")),
            ("properties", properties.into()),
            ("required", required.cloned().collect()),
        ];
        let schema = Map::from_iter(schema.map(|(key, value)| (key.to_owned(), value)));
        let tool = Tool::new(
            self.name(),
            format!("{} {}", self.0.purpose, self.2).trim_end().to_owned(),
            schema,
        );
        tool.with_annotations(
            ToolAnnotations::new()
                .read_only(self.0.effect.may_repeat())
                .destructive(false)
                .open_world(false),
        )
    }

    fn call(
        &self,
        api: &Api,
        arguments: Map<String, Value>,
        conversation: Option<String>,
    ) -> Result<Value, ApiError> {
        if let Some(name) = arguments.keys().find(|it| !self.takes(it)) {
            return Err(ApiError::invalid_request(format!(
                "{} has no parameter {name:?}; it takes: {}",
                self.name(),
                self.1
            )));
        }
        let caller = api.call(op::WorkCaller(WorkCaller { conversation }))?.pane;
        let pane = caller.ok_or_else(|| {
            ApiError::new("not_in_a_pane", "these tools are for an agent in a pane of muster")
        })?;
        let cwd = pane.foreground_cwd.or(pane.cwd);
        let is = |other: &Description| other.name == self.0.name;
        let mut params = match () {
            _ if is(op::AgentStart::DESCRIPTION) => {
                json!({ "cwd": cwd, "workspace_id": pane.workspace_id, "wait": true, "timeout_ms": 120_000 })
            }
            _ if is(op::AgentRead::DESCRIPTION) => json!({ "source": "recent" }),
            _ if is(op::AgentWait::DESCRIPTION) => json!({ "timeout_ms": DEFAULT_WAIT_MS }),
            _ => json!({ "cwd": cwd, "pane_id": pane.pane_id }),
        };
        arguments
            .into_iter()
            .filter(|it| !it.1.is_null())
            .for_each(|(name, value)| params[name] = value);
        api.call_json(Method::named(self.0.name, params)?)
    }
}

struct Tools(Api);

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        let config = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        config
            .with_server_info(Implementation::new("muster", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        // Outside muster they would only take up the model's attention.
        let is_inside = muster_os::env::var("SOCKET_PATH").is_some();
        Ok(ListToolsResult::with_all_items(
            OFFERS.iter().filter(|_| is_inside).map(Offer::tool).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let offer = OFFERS.iter().find(|it| it.name() == request.name);
        let offer = offer.ok_or_else(|| {
            ErrorData::invalid_params(format!("there is no tool {:?}", request.name), None)
        })?;
        let (api, conversation) =
            (self.0.clone(), json!(context.meta)["threadId"].as_str().map(String::from));
        let outcome = tokio::task::spawn_blocking(move || {
            offer.call(&api, request.arguments.unwrap_or_default(), conversation)
        })
        .await;
        Ok(match outcome.map_err(|error| ErrorData::internal_error(error.to_string(), None))? {
            Ok(result) => CallToolResult::success(vec![ContentBlock::text(result.to_string())]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(json!(error).to_string())]),
        }
        .into())
    }
}

pub fn run(context: &Context) -> Outcome {
    let tools = Tools(context.api()?);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        anyhow::Ok(tools.serve(rmcp::transport::stdio()).await?.waiting().await?)
    });
    // A wait that is under way has nobody to answer any more.
    runtime.shutdown_background();
    outcome.map(|_| ExitCode::SUCCESS)
}

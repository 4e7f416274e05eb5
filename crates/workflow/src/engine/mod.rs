//! QuickJS with its limits. It trades JSON messages with the script and knows nothing of agents.

mod url;

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use muster_text::shorten;
use rquickjs::context::EvalOptions;
use rquickjs::function::Func;
use rquickjs::{Coerced, Context, Ctx, Function, Object, Persistent, Runtime};
use serde::Deserialize;
use serde_json::Value;

use crate::journal::Level;
use crate::{Call, CallId, Failure, Plan, Reference, Script, Source, sha256};

/// Well under the 2 MiB of a spawned thread.
const STACK_BYTES: usize = 1 << 20;
const MAX_SOURCE_LINE_CHARS: usize = 160;
const MAX_MESSAGE_CHARS: usize = 8000;

/// What `prelude.js` posts.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message {
    Call {
        id: CallId,
        call: Call,
        label: Option<String>,
        phase: Option<String>,
    },
    Load {
        id: CallId,
        reference: Reference,
    },
    Service {
        id: CallId,
        name: String,
        input: Value,
    },
    Phase {
        title: String,
    },
    Note {
        level: Level,
        text: String,
    },
    Returned {
        #[serde(default)]
        value: Value,
    },
    Failed {
        message: String,
        stack: String,
    },
}

pub struct Engine {
    /// Declared before `context`, which must outlive it.
    driver: Persistent<Object<'static>>,
    context: Context,
    deadline: Rc<Cell<Instant>>,
    script_time: Duration,
    memory_bytes: usize,
    spent: Rc<Cell<u64>>,
    sources: Vec<Source>,
}

impl Engine {
    pub fn new(plan: &Plan) -> rquickjs::Result<Self> {
        let (script_time, memory_bytes) = (plan.limits.script_time, plan.limits.memory_bytes);
        let runtime = Runtime::new()?;
        runtime.set_memory_limit(memory_bytes);
        runtime.set_max_stack_size(STACK_BYTES);
        let context = Context::full(&runtime)?;
        let spent = Rc::new(Cell::new(0_u64));
        let driver = context.with(|ctx| {
            let native = Object::new(ctx.clone())?;
            let spent = Rc::clone(&spent);
            native.set("spent", Func::from(move || spent.get() as f64))?;
            native.set("sha256", Func::from(|text: String| sha256(&text)))?;
            native.set("budget", plan.limits.budget.map(|total| total as f64))?;
            native.set("services", plan.services)?;
            url::install(&native)?;
            compile(&ctx, "url", include_str!("url.js"))?.call::<_, ()>((native.clone(),))?;
            compile(&ctx, "sandbox", include_str!("sandbox.js"))?.call::<_, ()>(())?;
            let prelude = compile(&ctx, "prelude", include_str!("prelude.js"))?;
            prelude.call((native,)).map(|driver: Object| Persistent::save(&ctx, driver))
        })?;
        let deadline = Rc::new(Cell::new(Instant::now()));
        let watched = Rc::clone(&deadline);
        runtime.set_interrupt_handler(Some(Box::new(move || Instant::now() > watched.get())));
        let sources = Vec::new();
        Ok(Self { driver, context, deadline, script_time, memory_bytes, spent, sources })
    }

    /// Sets what `budget.spent()` gives.
    pub fn set_spent(&self, tokens: u64) {
        self.spent.set(tokens);
    }

    pub fn start(&mut self, script: &Script, args: Option<&Value>) -> Result<(), Failure> {
        let name = self.register(script);
        self.step(|ctx, driver| {
            let script = compile(ctx, &name, &script.factory(&name))?;
            driver.get::<_, Function>("start")?.call((script, args.map(Value::to_string)))
        })
    }

    pub fn resolve(&self, id: CallId, value: &Value) -> Result<(), Failure> {
        self.step(|_, driver| driver.get::<_, Function>("resolve")?.call((id.0, value.to_string())))
    }

    pub fn resolve_script(&mut self, id: CallId, script: &Script) -> Result<(), Failure> {
        let name = self.register(script);
        self.step(|ctx, driver| match compile(ctx, &name, &script.factory(&name)) {
            Ok(script) => driver.get::<_, Function>("resolveScript")?.call((id.0, script)),
            Err(error) => {
                let message = self.failure(ctx, &error).to_string();
                driver.get::<_, Function>("reject")?.call((id.0, message))
            }
        })
    }

    pub fn reject(&self, id: CallId, message: &str) -> Result<(), Failure> {
        self.step(|_, driver| driver.get::<_, Function>("reject")?.call((id.0, message)))
    }

    /// What the script has posted since the last time.
    pub fn take_messages(&self) -> Result<Vec<Message>, Failure> {
        let texts: Vec<String> =
            self.step(|_, driver| driver.get::<_, Function>("take")?.call(()))?;
        let messages: Result<_, _> = texts.iter().map(|text| serde_json::from_str(text)).collect();
        messages.map_err(|error| {
            Failure::new(format!("the script gave a value that cannot be stored: {error}"))
        })
    }

    /// Places an error at the innermost frame of its stack that lies in a script.
    pub fn locate(&self, message: &str, stack: &str) -> Failure {
        let mut failure = Failure::new(match message {
            // With no memory left for an error object, QuickJS throws null.
            "InternalError: out of memory" | "null" if stack.is_empty() || message != "null" => {
                format!("out of memory: a script may use {} MiB", self.memory_bytes >> 20)
            }
            _ => shorten(message, MAX_MESSAGE_CHARS),
        });
        let place = stack.lines().find_map(|frame| {
            let mut fields = frame.rsplit_once("script#")?.1.split([':', ')']);
            let source = self.sources.get(fields.next()?.parse::<usize>().ok()?)?;
            Some((source, fields.next()?.parse::<usize>().ok()?))
        });
        if let Some((source, line)) = place {
            failure.file = Some(source.origin.clone());
            failure.line = Some(line);
            failure.source = Some(shorten(source.line(line).trim(), MAX_SOURCE_LINE_CHARS));
        }
        failure
    }

    /// The file name under which a script appears in stacks.
    fn register(&mut self, script: &Script) -> String {
        let known = self.sources.iter().position(|source| *source == script.source);
        let index = known.unwrap_or_else(|| {
            self.sources.push(script.source.clone());
            self.sources.len() - 1
        });
        format!("script#{index}")
    }

    /// Acts on the script, then lets it run until all of it is waiting again.
    fn step<T>(
        &self,
        action: impl for<'js> FnOnce(&Ctx<'js>, Object<'js>) -> rquickjs::Result<T>,
    ) -> Result<T, Failure> {
        self.deadline.set(Instant::now() + self.script_time);
        self.context.with(|ctx| {
            let stepped = self.driver.clone().restore(&ctx).and_then(|driver| {
                let result = action(&ctx, driver)?;
                match ctx.drain_jobs() {
                    Ok(()) => Ok(result),
                    Err(error) => Err(ctx.throw(error.into_value(&ctx)?)),
                }
            });
            stepped.map_err(|error| self.failure(&ctx, &error))
        })
    }

    fn failure(&self, ctx: &Ctx<'_>, error: &rquickjs::Error) -> Failure {
        if !error.is_exception() {
            return Failure::new(error.to_string());
        }
        let thrown = ctx.catch();
        let stack = thrown.as_exception().and_then(|exception| exception.stack());
        let message = if Instant::now() > self.deadline.get() {
            let seconds = self.script_time.as_secs_f32();
            format!("the script ran for {seconds} s without awaiting a call")
        } else {
            thrown.get::<Coerced<String>>().map_or_else(|_| error.to_string(), |text| text.0)
        };
        self.locate(&message, &stack.unwrap_or_default())
    }
}

fn compile<'js>(ctx: &Ctx<'js>, name: &str, code: &str) -> rquickjs::Result<Function<'js>> {
    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some(name.to_owned());
    ctx.eval_with_options(code, options)
}

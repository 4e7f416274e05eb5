//! One walk over the syntax tree, which notes all that the rules need.
//!
//! Names are not resolved to scopes: two variables of one name count as one.

use std::collections::HashSet;

use oxc_ast::AstKind;
use oxc_ast::ast::{
    Argument, CallExpression, Expression, ObjectPropertyKind, Program, Statement, UnaryOperator,
};
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};

use crate::script::meta::text;

#[derive(Default)]
pub struct Facts {
    pub declared: HashSet<String>,
    /// Every use of a name, except under `typeof`.
    pub references: Vec<(String, Span)>,
    /// A name, and the code that gives it its value.
    pub bindings: Vec<(String, Span)>,
    /// The references that are called.
    pub calls: HashSet<Span>,
    pub nondeterministic: Vec<(&'static str, Span)>,
    /// `import`, `import.meta`, and any `export` but the first.
    pub module_syntax: Vec<Span>,
    pub agents: Vec<AgentSite>,
    /// The titles given to `phase()` and to `phase:` options; `None` if computed.
    pub phases: Vec<(Option<String>, Span)>,
    /// Pipeline stages whose value goes to another stage.
    pub inner_stages: Vec<Span>,
    pub barriers: Vec<Site>,
    pub drops: Vec<(&'static str, Site)>,
    /// The calls to `log` that could be reporting a loss.
    pub reports: Vec<Span>,
    /// Loops with no count to end them, and their headers.
    pub open_loops: Vec<(Span, Span)>,
    pub comments: Vec<Span>,
    pub commands: Vec<String>,
    pub thrown_values: Vec<Span>,
}

/// A call, and the innermost statement around it.
pub struct Site {
    pub span: Span,
    pub statement: Span,
}

pub struct AgentSite {
    pub span: Span,
    pub lacks_schema: bool,
    pub model: Option<String>,
    /// The source of its `label` and `agentType`.
    pub naming: String,
}

pub fn gather(program: &Program<'_>) -> Facts {
    let mut walker =
        Walker { facts: Facts::default(), ancestors: Vec::new(), source: program.source_text };
    walker.visit_program(program);
    let mut facts = walker.facts;
    facts.comments = program.comments.iter().map(|comment| comment.span).collect();
    let is_alias = |(name, span): &(String, Span)| name == "check" && !facts.calls.contains(span);
    if !facts.declared.contains("check") && facts.references.iter().any(is_alias) {
        facts.commands.push("computed: it passes `check` on, so read the script".into());
    }
    let meta = program.body.iter().position(|it| matches!(it, Statement::ExportDeclaration(_)));
    for (index, statement) in program.body.iter().enumerate() {
        if statement.is_module_declaration() && Some(index) != meta {
            facts.module_syntax.push(statement.span());
        }
    }
    facts
}

struct Walker<'a> {
    facts: Facts,
    ancestors: Vec<AstKind<'a>>,
    source: &'a str,
}

impl<'a> Visit<'a> for Walker<'a> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        self.note(node);
        self.ancestors.push(node);
    }

    fn leave_node(&mut self, _: AstKind<'a>) {
        self.ancestors.pop();
    }
}

impl<'a> Walker<'a> {
    fn note(&mut self, node: AstKind<'a>) {
        let facts = &mut self.facts;
        match node {
            AstKind::BindingIdentifier(name) => {
                facts.declared.insert(name.name.to_string());
            }
            AstKind::IdentifierReference(name) => self.note_reference(&name.name, name.span),
            AstKind::StaticMemberExpression(member)
                if member.object.is_specific_id("globalThis") =>
            {
                self.note_reference(&member.property.name, member.property.span);
            }
            AstKind::VariableDeclarator(variable) => {
                for name in variable.id.get_binding_identifiers() {
                    facts.bindings.push((name.name.to_string(), variable.span));
                }
            }
            AstKind::AssignmentExpression(assignment) => {
                let name = assignment.left.get_identifier_name();
                facts.bindings.extend(name.map(|name| (name.to_string(), assignment.span)));
            }
            AstKind::Function(function) => {
                let name = function.id.as_ref().map(|id| id.name.to_string());
                facts.bindings.extend(name.map(|name| (name, function.span)));
            }
            AstKind::ImportExpression(_) | AstKind::ImportMeta(_) => {
                facts.module_syntax.push(node.span());
            }
            AstKind::NewExpression(new)
                if new.callee.is_specific_id("Date") && new.arguments.is_empty() =>
            {
                facts.nondeterministic.push(("new Date()", new.span));
            }
            AstKind::ThrowStatement(throw)
                if !matches!(throw.argument, Expression::NewExpression(_)) =>
            {
                facts.thrown_values.push(throw.argument.span());
            }
            AstKind::WhileStatement(repeat) => {
                facts.open_loops.push((repeat.span, repeat.test.span()));
            }
            AstKind::DoWhileStatement(repeat) => {
                facts.open_loops.push((repeat.span, repeat.test.span()));
            }
            AstKind::ForStatement(repeat) if repeat.test.is_none() || repeat.update.is_none() => {
                let header = Span::new(repeat.span.start, repeat.body.span().start);
                facts.open_loops.push((repeat.span, header));
            }
            AstKind::CatchClause(catch) if catch.body.body.is_empty() => {
                self.note_drop("an empty `catch`", catch.span);
            }
            AstKind::CallExpression(call) => self.note_call(call),
            _ => {}
        }
    }

    fn note_reference(&mut self, name: &str, span: Span) {
        if !matches!(self.ancestors.last(), Some(AstKind::UnaryExpression(unary))
            if unary.operator == UnaryOperator::Typeof)
        {
            self.facts.references.push((name.to_owned(), span));
        }
    }

    fn note_call(&mut self, call: &'a CallExpression<'a>) {
        let first = call.arguments.first().and_then(Argument::as_expression);
        let function = call.callee.get_identifier_reference().map(|name| name.name.as_str());
        self.facts.calls.insert(call.callee.span());
        match function {
            Some("agent") => self.note_agent(call),
            Some("phase") => self.facts.phases.push((first.and_then(text), call.span)),
            Some("parallel") => self.facts.barriers.push(self.site(call.callee.span())),
            Some("pipeline") => {
                let stages = call.arguments.iter().skip(1).rev().skip(1);
                self.facts.inner_stages.extend(stages.map(GetSpan::span));
            }
            Some("check") => {
                self.note_phase_option(call);
                let command = first.filter(|command| !command.is_null_or_undefined());
                self.facts.commands.push(command.map_or(
                    "the project's checks".into(),
                    |command| {
                        text(command).unwrap_or_else(|| format!("computed: {}", self.code(command)))
                    },
                ));
            }
            Some("approve") => self.note_phase_option(call),
            Some("log") => self.note_log(call, first),
            Some("Date") => self.facts.nondeterministic.push(("Date()", call.span)),
            Some(_) => {}
            None => self.note_method(call, first),
        }
    }

    fn note_method(&mut self, call: &'a CallExpression<'a>, first: Option<&Expression<'a>>) {
        let Expression::StaticMemberExpression(member) = &call.callee else { return };
        let span = Span::new(member.property.span.start, call.span.end);
        let argument = first.map_or("", |first| self.code(first));
        match member.property.name.as_str() {
            "now" if member.object.is_specific_id("Date") => {
                self.facts.nondeterministic.push(("Date.now()", call.span));
            }
            "random" if member.object.is_specific_id("Math") => {
                self.facts.nondeterministic.push(("Math.random()", call.span));
            }
            _ if member.object.is_specific_id("console") => self.note_log(call, first),
            "filter" if keeps_only_present(argument) => self.note_drop("this filter", span),
            "slice" if argument == "0" && call.arguments.len() == 2 && !self.is_building_text() => {
                self.note_drop("this cap", span);
            }
            "catch" if swallows(argument) => self.note_drop("this `catch`", span),
            "then" => {
                if let Some(Expression::ArrowFunctionExpression(handler)) = first {
                    let names = handler
                        .params
                        .items
                        .iter()
                        .flat_map(|p| p.pattern.get_binding_identifiers());
                    self.facts
                        .bindings
                        .extend(names.map(|name| (name.name.to_string(), member.object.span())));
                }
            }
            "push" => {
                let list = member.object.get_identifier_reference();
                self.facts.bindings.extend(list.map(|list| (list.name.to_string(), call.span)));
            }
            _ => {}
        }
    }

    fn note_agent(&mut self, call: &'a CallExpression<'a>) {
        self.note_phase_option(call);
        let naming = ["label", "agentType"].into_iter().filter_map(|name| option(call, name));
        self.facts.agents.push(AgentSite {
            span: call.span,
            lacks_schema: has_plain_options(call) && option(call, "schema").is_none(),
            model: option(call, "model").and_then(text),
            naming: naming.map(|value| self.code(value)).collect(),
        });
    }

    fn note_phase_option(&mut self, call: &'a CallExpression<'a>) {
        match option(call, "phase") {
            Some(title) => self.facts.phases.push((text(title), title.span())),
            None if !has_plain_options(call) => self.facts.phases.push((None, call.span)),
            None => {}
        }
    }

    /// A fixed line such as "starting" says nothing of what was lost.
    fn note_log(&mut self, call: &CallExpression<'a>, first: Option<&Expression<'a>>) {
        let fixed = first.and_then(text).filter(|_| call.arguments.len() == 1);
        let names_a_loss = |line: String| {
            let line = line.to_lowercase();
            ["drop", "skip", "fail", "only", "cap", "limit"].iter().any(|word| line.contains(word))
        };
        if fixed.is_none_or(names_a_loss) {
            self.facts.reports.push(call.span);
        }
    }

    fn note_drop(&mut self, what: &'static str, span: Span) {
        self.facts.drops.push((what, self.site(span)));
    }

    /// Whether the current node is part of a string, where `slice` shortens text, not a list.
    fn is_building_text(&self) -> bool {
        match self.ancestors.last() {
            Some(AstKind::TemplateLiteral(_) | AstKind::BinaryExpression(_)) => true,
            Some(AstKind::ObjectProperty(field)) => field.key.is_specific_static_name("label"),
            Some(AstKind::CallExpression(call)) => {
                call.callee.is_specific_id("agent") || call.callee.is_specific_id("log")
            }
            _ => false,
        }
    }

    fn site(&self, span: Span) -> Site {
        let statement =
            self.ancestors.iter().rev().find(|node| {
                node.is_statement() || matches!(node, AstKind::VariableDeclaration(_))
            });
        Site { span, statement: statement.map_or(span, GetSpan::span) }
    }

    fn code(&self, expression: &Expression<'a>) -> &'a str {
        expression.span().source_text(self.source)
    }
}

fn option<'a>(call: &'a CallExpression<'a>, name: &str) -> Option<&'a Expression<'a>> {
    let Argument::ObjectExpression(options) = call.arguments.get(1)? else { return None };
    options.properties.iter().find_map(|property| match property {
        ObjectPropertyKind::ObjectProperty(field) if field.key.is_specific_static_name(name) => {
            Some(&field.value)
        }
        _ => None,
    })
}

/// Whether all of a call's options can be read where it stands.
fn has_plain_options(call: &CallExpression<'_>) -> bool {
    match call.arguments.get(1) {
        None => true,
        Some(Argument::ObjectExpression(options)) => {
            !options.properties.iter().any(ObjectPropertyKind::is_spread)
        }
        Some(_) => false,
    }
}

/// The parameter and the body of an arrow function, without spaces and parentheses.
fn arrow_parts(code: &str) -> Option<(String, String)> {
    let compact = |part: &str| part.replace(|c: char| c.is_whitespace() || "()".contains(c), "");
    code.split_once("=>").map(|(parameter, body)| (compact(parameter), compact(body)))
}

fn keeps_only_present(predicate: &str) -> bool {
    predicate == "Boolean"
        || arrow_parts(predicate).is_some_and(|(parameter, body)| {
            let rest = body.trim_start_matches("!!").strip_prefix(&parameter);
            matches!(rest, Some("" | "!=null" | "!==null"))
        })
}

fn swallows(handler: &str) -> bool {
    arrow_parts(handler)
        .is_some_and(|(_, body)| matches!(body.as_str(), "null" | "undefined" | "{}" | "[]"))
}

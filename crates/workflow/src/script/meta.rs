//! `export const meta = {…}`, read from the syntax tree without running anything.

use oxc_ast::ast::{
    Declaration, Expression, ObjectPropertyKind, Program, Statement, UnaryOperator,
    VariableDeclarationKind,
};
use oxc_span::{GetSpan, Span};
use serde_json::{Value, json};

use crate::Meta;

type Problem = (Span, String);

/// The meta and the span of its statement.
pub fn read(program: &Program<'_>) -> Result<(Meta, Span), Problem> {
    let span = program.body.first().map_or(Span::empty(0), GetSpan::span);
    let expression = program.body.first().and_then(initializer).ok_or_else(|| {
        (span, "the first statement must be `export const meta = { name, description }`".into())
    })?;
    let meta: Meta = serde_json::from_value(literal(expression)?)
        .map_err(|error| (span, format!("`meta` is not valid: {error}")))?;
    if meta.name.trim().is_empty() {
        return Err((span, "`meta.name` is empty".into()));
    }
    Ok((meta, span))
}

fn initializer<'a>(statement: &'a Statement<'a>) -> Option<&'a Expression<'a>> {
    let Statement::ExportDeclaration(export) = statement else { return None };
    let Declaration::VariableDeclaration(variables) = &export.declaration else { return None };
    let [variable] = &variables.declarations[..] else { return None };
    let is_meta = variables.kind == VariableDeclarationKind::Const
        && variable.id.get_identifier_name().is_some_and(|name| name == "meta");
    variable.init.as_ref().filter(|_| is_meta)
}

/// The value of a string literal, or of a template with nothing interpolated.
pub fn text(expression: &Expression<'_>) -> Option<String> {
    match expression {
        Expression::StringLiteral(string) => Some(string.value.to_string()),
        Expression::TemplateLiteral(template) => template.single_quasi().map(|s| s.to_string()),
        _ => None,
    }
}

fn literal(expression: &Expression<'_>) -> Result<Value, Problem> {
    let impure = |span| {
        (
            span,
            "`meta` must be a pure literal: no variables, calls, spreads or interpolation".into(),
        )
    };
    match expression {
        Expression::NullLiteral(_) => Ok(Value::Null),
        Expression::BooleanLiteral(boolean) => Ok(json!(boolean.value)),
        Expression::NumericLiteral(number) => Ok(json!(number.value)),
        Expression::UnaryExpression(unary) if unary.operator == UnaryOperator::UnaryNegation => {
            literal(&unary.argument)?.as_f64().map(|n| json!(-n)).ok_or_else(|| impure(unary.span))
        }
        Expression::ArrayExpression(array) => (array.elements.iter())
            .map(|element| literal(element.as_expression().ok_or_else(|| impure(element.span()))?))
            .collect(),
        Expression::ObjectExpression(object) => (object.properties.iter())
            .map(|property| match property {
                ObjectPropertyKind::ObjectProperty(field) if !field.computed => {
                    let name = field.key.static_name().ok_or_else(|| impure(field.span))?;
                    Ok((name.into_owned(), literal(&field.value)?))
                }
                _ => Err(impure(property.span())),
            })
            .collect(),
        other => text(other).map(Value::String).ok_or_else(|| impure(other.span())),
    }
}

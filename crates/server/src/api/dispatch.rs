//! The way from a request to its handler. Scripts, keys and clicks all come through here.
//!
//! Each feature names its handlers with `serve!`. An operation that has none does not compile.

use std::pin::Pin;

use muster_protocol::api::{Operation, Request, Response, Serves, Service};

use super::{Caller, Outcome, reach};
use crate::agents::{self, Actor};
use crate::{Handle, Server};

/// Joins operations to their handlers, which are functions of any form that is a [`Handler`].
macro_rules! serve {
    ($($operation:ident => $handler:expr,)*) => {$(
        impl $crate::api::Served for muster_protocol::api::op::$operation {
            fn serve(
                call: $crate::api::Call,
                params: Self::Params,
            ) -> impl Future<Output = $crate::api::Outcome<Self::Reply>> {
                $crate::api::Handler::handle($handler, call, params)
            }
        }
    )*};
}

/// Carries out a request, and gives the response's line.
pub async fn dispatch(handle: &Handle, caller: Caller, request: Request) -> Vec<u8> {
    match request.method.route(Dispatch { handle: handle.clone(), caller, id: request.id.clone() })
    {
        Ok(answer) => answer.await,
        Err(undecodable) => Response::<()>::new(request.id, Err(undecodable)).to_line(),
    }
}

type Answer = Pin<Box<dyn Future<Output = Vec<u8>>>>;

struct Dispatch {
    handle: Handle,
    caller: Caller,
    id: String,
}

impl Service for Dispatch {
    type Output = Answer;
}

impl<O: Served> Serves<O> for Dispatch {
    fn serve(self, params: O::Params) -> Answer {
        let Self { handle, caller, id } = self;
        Box::pin(async move {
            let outcome = match reach::admit(&handle, caller, O::DESCRIPTION, O::touches(&params)) {
                Ok(actor) => O::serve(Call { handle, caller, actor }, params).await,
                Err(refusal) => Err(refusal),
            };
            Response::new(id, outcome).to_line()
        })
    }
}

/// A request that is being carried out.
pub struct Call {
    pub handle: Handle,
    pub caller: Caller,
    /// Who is behind an operation that touches something.
    actor: Actor,
}

impl Call {
    fn visit<R>(self, handler: impl FnOnce(&mut Server, Caller) -> R) -> R {
        self.handle.with(|server| agents::acting(server, self.actor, |it| handler(it, self.caller)))
    }
}

pub trait Served: Operation {
    fn serve(call: Call, params: Self::Params) -> impl Future<Output = Outcome<Self::Reply>>;
}

/// A function that takes an operation's parameters last. `Form` is what it takes before them.
pub trait Handler<Form, P, R> {
    async fn handle(self, call: Call, params: P) -> Outcome<R>;
}

macro_rules! handler_forms {
    ($($kind:ident($($first:ty),*) => |$handler:ident, $call:ident, $params:ident| $body:expr;)*) => {$(
        impl<P, R, F: $kind($($first,)* P) -> Outcome<R>> Handler<fn($($first),*), P, R> for F {
            async fn handle(self, $call: Call, $params: P) -> Outcome<R> {
                let $handler = self;
                $body
            }
        }
    )*};
}

handler_forms! {
    FnOnce(&Server) => |f, call, params| call.visit(|server, _| f(server, params));
    FnOnce(&mut Server) => |f, call, params| call.visit(|server, _| f(server, params));
    FnOnce(&mut Server, Caller) => |f, call, params| call.visit(|it, caller| f(it, caller, params));
    AsyncFnOnce(&Handle) => |f, call, params| f(&call.handle, params).await;
    AsyncFnOnce(&Handle, Caller) => |f, call, params| f(&call.handle, call.caller, params).await;
    AsyncFnOnce(&Handle, Actor) => |f, call, params| f(&call.handle, call.actor, params).await;
}

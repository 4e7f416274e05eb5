//! The route policy: from a request to a route and a plan action.

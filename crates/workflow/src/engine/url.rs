//! The native half of the scripts' `URL` and `URLSearchParams`.

use rquickjs::Object;
use rquickjs::function::Func;
use url::{Url, form_urlencoded, quirks};

pub fn install(native: &Object<'_>) -> rquickjs::Result<()> {
    native.set("parseUrl", Func::from(parse))?;
    native.set("urlPart", Func::from(part))?;
    native.set("withUrlPart", Func::from(with_part))?;
    native.set("parseQuery", Func::from(parse_query))?;
    native.set("formatQuery", Func::from(format_query))
}

fn parse(text: String, base: Option<String>) -> Option<String> {
    let base = base.as_deref().map(Url::parse).transpose().ok()?;
    Url::options().base_url(base.as_ref()).parse(&text).ok().map(String::from)
}

fn part(href: String, name: String) -> Option<String> {
    let url = Url::parse(&href).ok()?;
    let get = match name.as_str() {
        "origin" => return Some(quirks::origin(&url)),
        "protocol" => quirks::protocol,
        "username" => quirks::username,
        "password" => quirks::password,
        "host" => quirks::host,
        "hostname" => quirks::hostname,
        "port" => quirks::port,
        "pathname" => quirks::pathname,
        "search" => quirks::search,
        "hash" => quirks::hash,
        _ => quirks::href,
    };
    Some(get(&url).to_owned())
}

/// As in browsers, a value that doesn't fit leaves the URL as it was.
fn with_part(href: String, name: String, value: String) -> Option<String> {
    let mut url = Url::parse(&href).ok()?;
    match name.as_str() {
        "href" => quirks::set_href(&mut url, &value).unwrap_or(()),
        "protocol" => quirks::set_protocol(&mut url, &value).unwrap_or(()),
        "username" => quirks::set_username(&mut url, &value).unwrap_or(()),
        "password" => quirks::set_password(&mut url, &value).unwrap_or(()),
        "host" => quirks::set_host(&mut url, &value).unwrap_or(()),
        "hostname" => quirks::set_hostname(&mut url, &value).unwrap_or(()),
        "port" => quirks::set_port(&mut url, &value).unwrap_or(()),
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        "hash" => quirks::set_hash(&mut url, &value),
        _ => {}
    }
    Some(url.into())
}

fn parse_query(query: String) -> Vec<Vec<String>> {
    let pairs = form_urlencoded::parse(query.as_bytes()).into_owned();
    pairs.map(|(key, value)| vec![key, value]).collect()
}

fn format_query(pairs: Vec<Vec<String>>) -> String {
    let pairs = pairs.iter().filter_map(|pair| Some((pair.first()?, pair.get(1)?)));
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

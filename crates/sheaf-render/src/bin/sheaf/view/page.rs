//! The page, with all its parts inside it. Those are in the crate's folder `page`.
//!
//! Invariant: users' text enters it only as JSON, in which nothing can end the element that holds it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, json};

macro_rules! modules {
    ($($name:literal),+) => {
        [$(($name, include_str!(concat!("../../../../page/", $name, ".js")))),+]
    };
}

const MODULES: [(&str, &str); 12] = modules!(
    "api",
    "charts",
    "dom",
    "format",
    "inspector",
    "lights",
    "main",
    "overlay",
    "picture",
    "pointer",
    "statistics",
    "table"
);
const HTML: &str = include_str!("../../../../page/index.html");
const STYLE: &str = include_str!("../../../../page/style.css");

/// The page that a server sends, whose scripts carry a `nonce`.
pub fn served(nonce: &str) -> String {
    assemble(nonce, "null")
}

/// The page that shows only some `statistics`, and needs no server.
pub fn alone(title: &str, statistics: &str) -> String {
    assemble("", &format!(r#"{{"title": {}, "statistics": {statistics}}}"#, json!(title)))
}

fn assemble(nonce: &str, embedded: &str) -> String {
    let address = |(name, code): (&str, &str)| {
        (
            format!("#{name}"),
            format!("data:text/javascript;charset=utf-8;base64,{}", STANDARD.encode(code)).into(),
        )
    };
    let (imports, embedded) = (
        json!({ "imports": Map::from_iter(MODULES.map(address)) }),
        embedded.replace('<', r"\u003c"),
    );
    let parts = format!(
        r##"<style>{STYLE}</style>
<script type="application/json" id="embedded">{embedded}</script>
<script type="importmap" nonce="{nonce}">{imports}</script>
<script type="module" nonce="{nonce}">import "#main";</script>"##
    );
    HTML.replacen("<!-- parts -->", &parts, 1)
}

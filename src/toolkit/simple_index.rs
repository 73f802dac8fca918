//! A project's page in a Python package index, in HTML (PEP 503) or in JSON (PEP 691).

use std::collections::HashMap;

use html5gum::{Token, Tokenizer};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::Url;

use super::checksum::Checksum;

/// The forms that we read, as pip asks for them.
pub(super) const ACCEPT: &str = "application/vnd.pypi.simple.v1+json, \
    application/vnd.pypi.simple.v1+html; q=0.1, text/html; q=0.01";

/// One file of a project.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Link {
    pub(super) filename: String,
    pub(super) url: Url,
    pub(super) checksum: Option<Checksum>,
    /// If its authors withdrew it (PEP 592), their reason, which may be empty.
    pub(super) yanked: Option<String>,
}

#[derive(Deserialize)]
struct JsonPage {
    files: Vec<JsonFile>,
}

#[derive(Deserialize)]
struct JsonFile {
    filename: String,
    url: String,
    hashes: Option<HashMap<String, String>>,
    #[serde(default)]
    yanked: serde_json::Value,
}

/// The files on `page`. Links are relative to `url`, which is where any redirects ended.
pub(super) fn links(page: &[u8], url: &Url) -> Result<Vec<Link>, serde_json::Error> {
    let page = String::from_utf8_lossy(page);
    let page = page.trim_start_matches('\u{feff}').trim_start();
    // Not by the content type: a folder has none, and a bucket of files often has the wrong one.
    if !page.starts_with('{') {
        return Ok(html_links(page, url));
    }
    let link = |file: JsonFile| {
        let url = url.join(&file.url).ok()?;
        let hashes = file.hashes.iter().flatten().map(|(name, hex)| (&**name, &**hex));
        let checksum = Checksum::best(hashes).or_else(|| in_fragment(&url));
        let yanked = match file.yanked {
            serde_json::Value::Bool(true) => Some(String::new()),
            serde_json::Value::String(reason) if !reason.is_empty() => Some(reason),
            _ => None,
        };
        Some(Link { filename: file.filename, url, checksum, yanked })
    };
    Ok(serde_json::from_str::<JsonPage>(page)?.files.into_iter().filter_map(link).collect())
}

fn html_links(page: &str, url: &Url) -> Vec<Link> {
    let (mut base, mut anchors) = (None, Vec::new());
    for Ok(token) in Tokenizer::new(page) {
        let Token::StartTag(tag) = token else { continue };
        let attribute = |name: &str| {
            let (_, value) = tag.attributes.iter().find(|(key, _)| key[..] == *name.as_bytes())?;
            Some(String::from_utf8_lossy(value).into_owned())
        };
        match (&tag.name[..], attribute("href")) {
            (b"base", Some(href)) => base = base.or(url.join(&href).ok()),
            (b"a", Some(href)) => anchors.push((href, attribute("data-yanked"))),
            _ => {}
        }
    }
    let link = |(href, yanked): (String, _)| {
        let url = base.as_ref().unwrap_or(url).join(&href).ok()?;
        let filename = percent_decode_str(url.path_segments()?.next_back()?).decode_utf8().ok()?;
        Some(Link { filename: filename.into(), checksum: in_fragment(&url), url, yanked })
    };
    anchors.into_iter().filter_map(link).collect()
}

fn in_fragment(url: &Url) -> Option<Checksum> {
    Checksum::best(url.fragment()?.split('&').filter_map(|pair| pair.split_once('=')))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(page: &str) -> Vec<Link> {
        links(page.as_bytes(), &"https://a.test/simple/x/".parse().unwrap()).unwrap()
    }

    #[test]
    fn html_and_json_give_the_same_links() {
        let html = read(
            "<!-- <a href=no.whl> --><A data-requires-python='>=3' HREF='../x-1%2Bcu.whl#md5=AB'>.</A>\
             <a href=\"//b.test/x-2.whl?a=1&amp;b=2\" data-yanked=\"a &lt; b\">.</a>\
             <a data-yanked href=x-3.whl>",
        );
        let json = read(
            r#"{"files": [
                {"filename": "x-1+cu.whl", "url": "../x-1%2Bcu.whl#md5=AB", "hashes": {}, "yanked": false},
                {"filename": "x-2.whl", "url": "//b.test/x-2.whl?a=1&b=2", "yanked": "a < b"},
                {"filename": "x-3.whl", "url": "x-3.whl", "hashes": {"blake2b": "1"}, "yanked": true}
            ]}"#,
        );
        assert_eq!(html, json);
        let yanked: Vec<_> = html.iter().map(|link| link.yanked.as_deref()).collect();
        assert_eq!(yanked, [None, Some("a < b"), Some("")]);
        assert_eq!(html[0].checksum, Checksum::best([("md5", "ab")]));
        assert_eq!(html[1].url.as_str(), "https://b.test/x-2.whl?a=1&b=2");
    }

    #[test]
    fn the_first_base_holds_for_all_links() {
        let page = read("<a href=x.whl></a><base href=/files/><base href=/other/>");
        assert_eq!(page[0].url.as_str(), "https://a.test/files/x.whl");
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn damage_after_a_link_does_not_lose_it(rest in "(<a|<base|href=|[ <>\"'&#%/:é]|x){0,30}") {
            let page = read(&format!("<a href='https://b.test/x.whl'>{rest}"));
            prop_assert_eq!(&page[0].filename, "x.whl");
        }
    }
}

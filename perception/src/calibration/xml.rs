//! The XML of OpenCV's `FileStorage`, loaded as the tree that its YAML would give.

use roxmltree::{Document, Node};
use yaml_rust2::Yaml;

use clutch_platform::yaml::MAX_DEPTH;

/// The mapping under `<opencv_storage>`.
pub(super) fn load(text: &str) -> Result<Yaml, String> {
    if xml_depth(text) > MAX_DEPTH {
        return Err(format!("is nested more than {MAX_DEPTH} deep"));
    }
    let document = Document::parse(text.trim_start()).map_err(|cause| format!("is not valid XML ({cause})"))?;
    let root = document.root_element();
    if !root.has_tag_name("opencv_storage") {
        return Err(format!("is XML of <{}>, and only OpenCV's <opencv_storage> is read", root.tag_name().name()));
    }
    Ok(value_of(root))
}

/// Elements make a mapping, or a list if they are all called `_`. Text is one word, or a list of words.
fn value_of(node: Node) -> Yaml {
    let children: Vec<Node> = node.children().filter(Node::is_element).collect();
    if children.is_empty() {
        let texts = node.children().filter(Node::is_text).filter_map(|text| text.text());
        let words = texts.flat_map(str::split_whitespace).map(|word| Yaml::String(word.trim_matches('"').into()));
        return match <[Yaml; 1]>::try_from(Vec::from_iter(words)) {
            Ok([word]) => word,
            Err(words) => Yaml::Array(words),
        };
    }
    if children.iter().all(|child| child.has_tag_name("_")) {
        return Yaml::Array(children.into_iter().map(value_of).collect());
    }
    let entry = |child: Node| (Yaml::String(child.tag_name().name().into()), value_of(child));
    Yaml::Hash(children.into_iter().map(entry).collect())
}

/// The largest number of XML elements that are open at once, counted without parsing.
///
/// The parser is recursive, so a file must pass a limit on this first.
pub fn xml_depth(text: &str) -> usize {
    let mut depth = 0usize;
    let mut max_depth = 0;
    for tag in text.split('<').skip(1) {
        let is_self_contained =
            tag.starts_with(['?', '!']) || tag.split_once('>').is_some_and(|(inside, _)| inside.ends_with('/'));
        if tag.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if !is_self_contained {
            depth += 1;
        }
        max_depth = max_depth.max(depth);
    }
    max_depth
}

//! Smaller ways to write an item that has to stay: its statements, expressions, lists and types.

use std::{cmp::Reverse, collections::HashMap, ops::Range};

use super::{
    draft::{Edit, Step},
    items::{Item, Level, Outline},
    names::{Definition, Scope},
    syntax::{ERROR, Node},
    tokens::{Sort, closing, is_balanced, within},
};

const LIKELY: f64 = 0.12;
const EVEN: f64 = 0.25;
const ALONE: f64 = 0.5;

/// A rewrite that saves fewer bytes is not worth a compiler call.
const LEAST_GAIN: usize = 3;

const CONTROL: &[&str] = &[
    "if_statement",
    "for_statement",
    "for_range_loop",
    "while_statement",
    "do_statement",
    "switch_statement",
    "try_statement",
];

/// Lists whose elements need no partner elsewhere.
const PLAIN_LISTS: &[&str] = &[
    "initializer_list",
    "field_initializer_list",
    "enumerator_list",
    "lambda_capture_specifier",
    "concatenated_string",
    "gnu_asm_input_operand_list",
    "gnu_asm_output_operand_list",
];

const OPTIONAL: &[&str] = &[
    "type_qualifier",
    "storage_class_specifier",
    "explicit_function_specifier",
    "virtual_specifier",
    "noexcept",
    "gnu_asm_qualifier",
    "gnu_asm_clobber_list",
    "attribute_declaration",
    "requires_clause",
    "trailing_return_type",
];

const VALUES: &[&str] = &["identifier", "qualified_identifier", "number_literal"];

/// The lists in brackets after each name: of parameters or arguments, or those of templates.
type Lists<'a> = HashMap<(&'a str, bool), Vec<Node<'a>>>;

struct Rewriter<'a> {
    outline: &'a Outline<'a>,
    lists: Lists<'a>,
    steps: Vec<(usize, Step)>,
}

/// The rewrites of the text that `items` do not leave to their children, largest first.
pub fn rewrites(outline: &Outline, items: &[&Item]) -> Vec<Step> {
    let syntax = outline.syntax;
    let mut rewriter = Rewriter { outline, lists: Lists::new(), steps: Vec::new() };
    for list in syntax.nodes(0..syntax.text.len()) {
        owner(list).into_iter().for_each(|it| rewriter.lists.entry(it).or_default().push(list));
    }
    for item in items {
        for range in item.own_ranges() {
            syntax.nodes(range.clone()).for_each(|node| rewriter.node(node));
            outline.names.within(&range).iter().for_each(|it| rewriter.definition(item, it));
            for marker in syntax.markers.iter().filter(|it| range.contains(&it.start)) {
                let is_space = ["__global__", "__device__"].contains(&&syntax.text[marker.clone()]);
                let risk = if is_space { ALONE } else { EVEN };
                rewriter.add(marker.start, "marker", risk, vec![Edit::delete(marker.clone())]);
            }
            if item.is_broken {
                rewriter.tokens(range);
            }
        }
    }
    rewriter.steps.sort_by_key(|(gain, _)| Reverse(*gain));
    rewriter.steps.into_iter().map(|(_, step)| step).collect()
}

impl<'a> Rewriter<'a> {
    fn add(&mut self, anchor: usize, what: impl std::hash::Hash, risk: f64, edits: Vec<Edit>) {
        let syntax = self.outline.syntax;
        let mut ranges: Vec<_> = edits.iter().filter_map(Edit::range).collect();
        ranges.sort_by_key(|it| it.start);
        let removed: Vec<_> =
            ranges.iter().flat_map(|it| within(&syntax.tokens, it)).copied().collect();
        let length = |edit: &Edit| if let Edit::Replace(_, text) = edit { text.len() } else { 0 };
        let commas = edits.iter().filter(|it| matches!(it, Edit::Unlist(_))).count();
        let gain = (removed.iter().map(|it| it.text.len()).sum::<usize>() + 2 * commas)
            .saturating_sub(edits.iter().map(length).sum());
        if gain >= LEAST_GAIN && is_balanced(&removed) {
            self.steps
                .push((gain, Step { key: self.outline.draft.key(anchor, what), edits, risk }));
        }
    }

    fn replace(&mut self, node: Node, text: &str, risk: f64) {
        let edit = Edit::Replace(node.range(), text.into());
        self.add(node.anchor(), (node.kind(), text), risk, vec![edit]);
    }

    /// Puts `kept`, the `number`th choice of its parts, in the place of `node`.
    fn hoist(&mut self, node: Node, number: usize, kept: Range<usize>, risk: f64) {
        self.add(node.anchor(), (node.kind(), number), risk, around(node.range(), kept));
    }

    fn node(&mut self, node: Node<'a>) {
        match node.kind() {
            "compound_statement" if node.is_in(&["compound_statement"]) => {
                self.hoist(node, 0, inside(node), LIKELY)
            }
            "compound_statement"
                if (node.is_in(CONTROL) || node.is_in(&["else_clause"])) && node.text() != "{}" =>
            {
                let is_single = |it: &Node| it.is(&["expression_statement", "return_statement"]);
                if let [only] = node.children().collect::<Vec<_>>()[..]
                    && is_single(&only)
                {
                    // Its braces are too few bytes to count, but their lines are not.
                    let key = self.outline.draft.key(node.anchor(), "braces");
                    let edits = around(node.range(), only.range());
                    self.steps.push((0, Step { key, edits, risk: 0.01 }));
                }
            }
            "else_clause" | "base_class_clause" | "catch_clause" => self.replace(node, "", EVEN),
            "namespace_definition" | "linkage_specification" => self.unwrap(node),
            "preproc_if" | "preproc_ifdef" => self.choose_branch(node),
            "preproc_arg" | ERROR => self.tokens(node.range()),
            "parameter_list" | "template_parameter_list" => self.parameters(node),
            "init_declarator" | "optional_parameter_declaration" => {
                if let Some(declarator) = node.child("declarator") {
                    self.hoist(node, 0, node.range().start..declarator.range().end, ALONE);
                }
            }
            "declaration" | "field_declaration" => {
                let declarators: Vec<_> =
                    node.children().filter(|it| it.role() == "declarator").collect();
                for it in declarators.iter().filter(|_| declarators.len() > 1) {
                    self.unlist(*it, vec![*it], EVEN);
                }
                if let Some(value) = node.child("default_value") {
                    self.hoist(value, 0, value.range().end..value.range().end, ALONE);
                }
            }
            "argument_list" if self.is_variadic(node) => {
                node.children().skip(1).for_each(|it| self.unlist(it, vec![it], EVEN))
            }
            "string_literal" if !node.ancestors().any(|it| it.is(&["gnu_asm_expression"])) => {
                if !node.is_in(&["preproc_include", "linkage_specification"]) {
                    self.replace(node, "\"\"", LIKELY);
                }
            }
            _ if node.is(PLAIN_LISTS) => {
                node.children().for_each(|it| self.unlist(it, vec![it], ALONE))
            }
            _ if node.is(OPTIONAL) => self.replace(node, "", LIKELY),
            _ if node.is(CONTROL) => {
                let otherwise = node.child("alternative").and_then(|it| it.children().next());
                let bodies = [node.child("consequence").or(node.child("body")), otherwise];
                for (number, body) in bodies.into_iter().flatten().enumerate() {
                    if !inside_text(body).is_empty() {
                        self.hoist(node, number, inside(body), ALONE);
                    }
                }
            }
            _ if node.kind().ends_with("_expression") || node.is(VALUES) => self.expression(node),
            _ => {}
        }
        self.simpler_type(node);
    }

    fn expression(&mut self, node: Node<'a>) {
        if node.is(&["gnu_asm_expression"]) || !is_value(node) {
            return;
        }
        let is_discarded = node.is_in(&["expression_statement"]);
        if !is_discarded && !is_place(node) && !node.is(&["lambda_expression"]) {
            let is_count =
                node.is_in(&["array_declarator", "kernel_call_syntax", "template_argument_list"]);
            self.replace(
                node,
                if is_count { "1" } else { "0" },
                if node.is(VALUES) { EVEN } else { ALONE },
            );
        }
        let lists = &["argument_list", "subscript_argument_list"];
        let parts = node.children().flat_map(|it| match it.is(lists) {
            true if is_discarded => it.children().collect(),
            true => it.children().filter(|_| node.is(&["call_expression"])).collect(),
            false => vec![it],
        });
        let can_stand_in = |part: &Node| match (node.kind(), part.role()) {
            _ if !part.kind().ends_with("_expression") && !part.is(&["identifier"]) => false,
            _ if is_discarded => part.role() != "function" && part.text().contains(['(', '=', '<']),
            ("field_expression" | "subscript_expression" | "pointer_expression", _) => false,
            (_, role) => role != "function",
        };
        for part in parts.filter(can_stand_in) {
            let what = (node.kind(), part.role(), self.outline.draft.key(part.anchor(), ()));
            self.add(node.anchor(), what, ALONE, around(node.range(), part.range()));
        }
    }

    fn simpler_type(&mut self, node: Node) {
        let is_plain = node.is(&["primitive_type"]) || node.child("body").is_some();
        if node.role() == "type" && !is_plain && !node.is(&["placeholder_type_specifier"]) {
            let is_number = node.is(&["sized_type_specifier"]);
            self.replace(node, "int", if is_number { EVEN } else { ALONE });
        }
    }

    /// Deletes `elements` of lists, if no name that `own` defines is used.
    fn unlist(&mut self, own: Node, elements: Vec<Node>, risk: f64) {
        let (names, syntax) = (&self.outline.names, self.outline.syntax);
        let is_used = |it| names.uses(it).iter().any(|at| !own.range().contains(at));
        if !names.within(&own.range()).iter().any(is_used) {
            let edits = elements.iter().map(|it| Edit::Unlist(syntax.with_markers(it.range())));
            self.add(own.range().end - 1, "element", risk, edits.collect());
        }
    }

    fn is_variadic(&self, list: Node) -> bool {
        let is_declared = |lists: &Vec<Node>| lists.iter().any(|it| it.is(&["parameter_list"]));
        owner(list).is_some_and(|it| {
            it.0.ends_with("printf") || (self.defines(it.0) && !is_declared(&self.lists[&it]))
        })
    }

    fn defines(&self, name: &str) -> bool {
        self.outline.names.definitions.iter().any(|it| it.node.text() == name)
    }

    /// A parameter goes with its argument in every call, and a template's last with `template`.
    fn parameters(&mut self, list: Node<'a>) {
        let count = list.children().count();
        let mut lists =
            owner(list).and_then(|it| self.lists.get(&it).cloned()).unwrap_or(vec![list]);
        lists.retain(|it| {
            it.children().count() == count
                || (it.kind().contains("argument") && it.children().count() < count)
        });
        for (index, parameter) in list.children().enumerate() {
            let elements = lists.iter().filter_map(|it| it.children().nth(index));
            if count > 1 || list.is(&["parameter_list"]) {
                self.unlist(parameter, elements.collect(), LIKELY);
            } else if let Some(edits) = self.untemplated(parameter, &lists) {
                self.add(list.anchor(), "template", EVEN, edits);
            }
        }
    }

    /// With the first argument that is given for a template's one `parameter` in its place.
    fn untemplated(&self, parameter: Node, lists: &[Node]) -> Option<Vec<Edit>> {
        let names = &self.outline.names;
        let given = lists.iter().filter(|it| it.is(&["template_argument_list"]));
        let is_type = parameter.kind().contains("type_parameter");
        let default = if is_type { "int" } else { "1" };
        let value =
            given.filter_map(|it| it.children().next()).next().map_or(default, |it| it.text());
        let mut edits = Vec::new();
        for list in lists {
            let start = if list.is(&["template_argument_list"]) { *list } else { list.parent()? };
            edits.push(Edit::delete(start.range().start..list.range().end));
        }
        for name in names.within(&parameter.range()) {
            let length = name.node.text().len();
            edits.extend(
                names.uses(name).iter().map(|&at| Edit::Replace(at..at + length, value.into())),
            );
        }
        Some(edits)
    }

    /// Does away with a name that is in use.
    fn definition(&mut self, item: &Item, definition: &Definition<'a>) {
        let (names, syntax, name) = (&self.outline.names, self.outline.syntax, definition.node);
        let uses = names.uses(definition);
        let is_outside = |at: &usize| !item.range.contains(at);
        if names.is_ambiguous(definition)
            && uses.iter().any(is_outside)
            && item.level != Level::Wrapper
        {
            self.add(item.range.end - 1, "unused", ALONE, vec![Edit::delete(item.range.clone())]);
        }
        let Some(parent) =
            name.parent().filter(|_| !uses.is_empty() && definition.scope != Scope::Member)
        else {
            return;
        };
        let spans = || uses.iter().map(|&at| at..at + name.text().len());
        let all_become =
            |text: &str| spans().map(|it| Edit::Replace(it, text.into())).collect::<Vec<_>>();
        let is_whole = !parent.is(&["parameter_declaration"]) && uses.iter().all(is_outside);
        let without = |mut edits: Vec<Edit>| {
            edits.push(Edit::delete(item.range.clone()));
            edits
        };
        let is_read = |span: Range<usize>| {
            let mut nodes = syntax.nodes(span.clone()).filter(|it| it.range() == span);
            nodes.any(|it| it.is(&["identifier"]) && !is_place(it))
        };
        if parent.is(&["init_declarator", "declaration"]) && is_whole && spans().all(is_read) {
            self.add(name.anchor(), "zero", ALONE, without(all_become("0")));
        }
        let value = match parent.kind() {
            "init_declarator" if uses.len() == 1 && spans().all(is_read) => parent.child("value"),
            "preproc_def" => parent.child("value"),
            "alias_declaration" | "type_definition" => parent.child("type"),
            _ => None,
        };
        if let Some(value) = value.filter(|it| is_whole && !it.text().contains(['{', '\n'])) {
            let is_loose = value.is(&["binary_expression", "conditional_expression"]);
            let text =
                if is_loose { format!("({})", value.text()) } else { value.text().trim().into() };
            self.add(name.anchor(), "inline", EVEN, without(all_become(&text)));
        }
    }

    fn unwrap(&mut self, node: Node) {
        let Some(body) = node.child("body") else { return };
        let mut edits = around(node.range(), inside(body));
        let name = node.child("name").map(|it| it.text());
        for pair in self.outline.syntax.tokens.windows(2) {
            if Some(pair[0].text) == name
                && pair[1].text == "::"
                && pair[0].start > body.range().start
            {
                edits.push(Edit::delete(pair[0].start..pair[1].range().end));
            }
        }
        self.add(node.anchor(), "unwrap", LIKELY, edits);
    }

    fn choose_branch(&mut self, node: Node) {
        let branches = std::iter::successors(Some(node), |it| it.child("alternative"));
        for (number, branch) in branches.enumerate() {
            let mut parts = branch.children().filter(|it| it.role().is_empty());
            let Some(first) = parts.next() else { continue };
            let start = self.outline.syntax.with_markers(first.range()).start;
            let end = match branch.child("alternative") {
                Some(next) => next.range().start,
                None => node.range().start + node.text().rfind('#').unwrap_or(0),
            };
            if start < end {
                self.hoist(node, number, start..end, EVEN);
            }
        }
    }

    /// Where there is no structure: each word or operator, and all that a pair of brackets holds.
    fn tokens(&mut self, range: Range<usize>) {
        let tokens = within(&self.outline.syntax.tokens, &range);
        for (index, token) in tokens.iter().enumerate() {
            let last = closing(&tokens[index..])
                .filter(|_| token.nesting() > 0)
                .map(|it| &tokens[index + it]);
            let mut delete =
                |what, span| self.add(token.start, what, ALONE, vec![Edit::delete(span)]);
            match (last, tokens.get(index + 1)) {
                (Some(last), _) => delete("contents", token.range().end..last.start),
                (None, Some(next)) if token.sort == Sort::Symbol && next.nesting() == 0 => {
                    delete("operand", token.start..next.range().end)
                }
                (None, Some(next)) if token.sort == Sort::Word && next.text == "(" => {
                    let last = &tokens[index + 1 + closing(&tokens[index + 1..]).unwrap_or(0)];
                    delete("call", token.start..last.range().end)
                }
                (None, _) => delete("token", token.range()),
            }
        }
    }
}

fn around(whole: Range<usize>, kept: Range<usize>) -> Vec<Edit> {
    vec![Edit::delete(whole.start..kept.start), Edit::delete(kept.end..whole.end)]
}

/// A block without its braces, or any other node whole.
fn inside(node: Node) -> Range<usize> {
    let (range, text) = (node.range(), node.text());
    let is_block = text.starts_with('{') && text.ends_with('}');
    if is_block { range.start + 1..range.end - 1 } else { range }
}

fn inside_text(node: Node<'_>) -> &str {
    node.text().trim_matches(|it: char| it.is_whitespace() || "{};".contains(it))
}

/// The name that a list of parameters or arguments belongs to, and whether it is a template's.
fn owner(list: Node<'_>) -> Option<(&str, bool)> {
    let named = match list.kind() {
        "parameter_list" | "argument_list" | "template_argument_list" => list.parent()?,
        "template_parameter_list" => list.parent()?.children().next_back()?,
        _ => return None,
    };
    let inner = |node: &Node<'_>| -> Option<usize> {
        ["function", "declarator", "name", "field", "type"]
            .iter()
            .position(|it| node.child(it).is_some())
    };
    let mut name = named;
    while let Some(choice) = inner(&name) {
        name = name.child(["function", "declarator", "name", "field", "type"][choice])?;
    }
    Some((name.text(), list.kind().starts_with("template")))
}

/// Whether it is an expression, and not a name that is defined, called or qualified.
fn is_value(node: Node) -> bool {
    !matches!(node.role(), "declarator" | "name" | "function" | "type" | "scope" | "symbol")
        && !node.parent().is_some_and(|it| {
            (it.kind().ends_with("_declarator") && node.role().is_empty())
                || it.kind().starts_with("preproc")
                || it.is(&["using_declaration", "lambda_capture_specifier", ERROR])
        })
}

/// Whether a number could not stand where it does.
fn is_place(node: Node) -> bool {
    node.parent().is_some_and(|parent| match (parent.kind(), node.role()) {
        ("assignment_expression", "left") | (_, "function") => true,
        ("subscript_expression" | "field_expression" | "pointer_expression", _) => true,
        ("update_expression" | "gnu_asm_output_operand", _) => true,
        ("parenthesized_expression", _) => is_place(parent),
        _ => false,
    })
}

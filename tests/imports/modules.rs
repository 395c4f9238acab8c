//! What each module of a source tree defines, imports and mentions.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Component, Path, PathBuf},
};

use proc_macro2::{TokenStream, TokenTree};
use syn::{
    Attribute, Expr, Item, ItemMod, ItemUse, Lit, Meta, UseTree, Visibility,
    visit::{self, Visit},
};

/// Each file's text, by its path under `src/`.
pub type Sources = BTreeMap<PathBuf, String>;
/// A path as Rust writes it, split at each `::`.
pub type Segments = Vec<String>;
/// By module path, which begins with the crate's root file.
pub type Modules = BTreeMap<Segments, Module>;

#[derive(Default)]
pub struct Module {
    pub file: PathBuf,
    pub is_test: bool,
    pub items: BTreeSet<String>,
    pub imports: Vec<(String, Segments)>,
    pub globs: Vec<Segments>,
    /// Every path in its code. A private `use` is one, since it may be there for a trait's methods; a re-export is not.
    pub mentions: Vec<Segments>,
}

pub fn read(sources: &Sources) -> Modules {
    let mut reader = Reader { sources, modules: Modules::new() };
    for root in sources.keys().filter(|file| file.ends_with("lib.rs") || file.ends_with("main.rs")) {
        reader.add_file(vec![root.display().to_string()], root, root.parent().unwrap(), false);
    }
    reader.modules
}

struct Reader<'a> {
    sources: &'a Sources,
    modules: Modules,
}

impl Reader<'_> {
    /// Its children's files are in `folder`.
    fn add_file(&mut self, path: Segments, file: &Path, folder: &Path, is_test: bool) {
        let text = self.sources.get(file).unwrap_or_else(|| panic!("{} is missing", file.display()));
        let parsed = syn::parse_file(text).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        self.add(path, file, folder, is_test, &parsed.items);
    }

    fn add(&mut self, path: Segments, file: &Path, folder: &Path, is_test: bool, items: &[Item]) {
        let mut module = Module { file: file.into(), is_test, ..Module::default() };
        for item in items {
            let Item::Mod(child) = item else {
                let (name, attributes) = heading(item);
                module.items.extend(name);
                if !is_for_tests(attributes) {
                    module.visit_item(item);
                }
                continue;
            };
            let name = child.ident.to_string();
            // Only tests compile the simulator, but it is a program like the rest.
            let is_test = is_test || name == "tests" || (is_for_tests(&child.attrs) && name != "sim");
            let folder = folder.join(&name);
            let path = [path.clone(), vec![name]].concat();
            match &child.content {
                Some((_, items)) => self.add(path, file, &folder, is_test, items),
                None => {
                    let usual = [folder.with_extension("rs"), folder.join("mod.rs")];
                    let usual = usual.into_iter().find(|file| self.sources.contains_key(file));
                    let file = chosen_file(child, file).or(usual).unwrap_or_else(|| panic!("no file for {path:?}"));
                    self.add_file(path, &file, &folder, is_test);
                }
            }
        }
        self.modules.insert(path, module);
    }
}

/// The file that a `#[path]` attribute names.
fn chosen_file(module: &ItemMod, declared_in: &Path) -> Option<PathBuf> {
    let attribute = module.attrs.iter().find(|attribute| attribute.path().is_ident("path"))?;
    let Expr::Lit(literal) = &attribute.meta.require_name_value().ok()?.value else { return None };
    let Lit::Str(relative) = &literal.lit else { return None };
    let mut file = declared_in.parent()?.to_owned();
    for component in Path::new(&relative.value()).components() {
        match component {
            Component::ParentDir => drop(file.pop()),
            other => file.push(other),
        }
    }
    Some(file)
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| match &attribute.meta {
        Meta::List(list) => list.path.is_ident("cfg") && list.tokens.to_string() == "test",
        other => other.path().is_ident("test"),
    })
}

fn heading(item: &Item) -> (Option<String>, &[Attribute]) {
    let (name, attributes) = match item {
        Item::Const(item) => (Some(&item.ident), &item.attrs),
        Item::Enum(item) => (Some(&item.ident), &item.attrs),
        Item::Fn(item) => (Some(&item.sig.ident), &item.attrs),
        Item::Impl(item) => (None, &item.attrs),
        Item::Macro(item) => (item.ident.as_ref(), &item.attrs),
        Item::Static(item) => (Some(&item.ident), &item.attrs),
        Item::Struct(item) => (Some(&item.ident), &item.attrs),
        Item::Trait(item) => (Some(&item.ident), &item.attrs),
        Item::Type(item) => (Some(&item.ident), &item.attrs),
        Item::Use(item) => (None, &item.attrs),
        _ => return (None, &[]),
    };
    (name.map(ToString::to_string), attributes)
}

impl Module {
    fn import(&mut self, mut path: Segments, tree: &UseTree, is_private: bool) {
        let (last, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(path, &step.tree, is_private);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.import(path.clone(), tree, is_private));
            }
            UseTree::Glob(_) => return self.globs.push(path),
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        if last != "self" {
            path.push(last.to_string());
        }
        if is_private {
            self.mentions.push(path.clone());
        }
        self.imports.push((alias.unwrap_or_else(|| path[path.len() - 1].clone()), path));
    }

    /// The paths among the arguments of a macro or an attribute, which have no grammar.
    fn scan(&mut self, tokens: TokenStream) {
        let mut punctuation = String::new();
        let mut is_in_path = false;
        for token in tokens {
            match &token {
                TokenTree::Punct(mark) => {
                    punctuation.push(mark.as_char());
                    continue;
                }
                TokenTree::Ident(name) if is_in_path && punctuation == "::" => {
                    self.mentions.last_mut().unwrap().push(name.to_string());
                }
                TokenTree::Ident(name) if punctuation != "." => self.mentions.push(vec![name.to_string()]),
                TokenTree::Group(group) => self.scan(group.stream()),
                TokenTree::Ident(_) | TokenTree::Literal(_) => {}
            }
            is_in_path = matches!(token, TokenTree::Ident(_)) && punctuation != ".";
            punctuation.clear();
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.import(Vec::new(), &item.tree, matches!(item.vis, Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mentions.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        self.scan(tokens.clone());
    }
}

//! The rules on small trees, to show that each can fail and what it lets pass.

use crate::{modules, rules, uses};

fn tree(files: &[(&str, &str)]) -> uses::Uses {
    uses::find(&modules::read(&files.iter().map(|(file, text)| (file.into(), (*text).into())).collect()))
}

/// `a.rs` uses `b.rs`, whose text is given.
fn circles_with(b: &str) -> Vec<String> {
    let lib = "mod a; mod b; pub use a::{A as Renamed, a};";
    rules::circles(&tree(&[("lib.rs", lib), ("a.rs", "pub struct A(crate::b::B); pub fn a() {}"), ("b.rs", b)]))
}

#[test]
fn a_circle_is_found_however_the_use_is_written() {
    assert_eq!(
        circles_with("use crate::a::A;"),
        ["a circle of 2 files:\n  a.rs -> b.rs (B) and back\n  b.rs -> a.rs (A) and back"]
    );
    for b in [
        "use super::Renamed;",
        "use crate::a::{self as other}; fn f() { other::a() }",
        "use crate::a::*; fn f(_: Vec<A>) {}",
        "pub use crate::a::A; fn f(_: A) {}",
        "fn f() { crate::a() }",
        "fn f() { use super::a::A; }",
        "fn f() { println!(\"{}\", g(super::a::A::NAME)) }",
        "use crate::a::MadeByAMacro;",
        "mod inner { use super::super::a::A; }",
    ] {
        assert_eq!(circles_with(b).len(), 1, "{b}");
    }
}

#[test]
fn tests_comments_and_re_exports_make_no_circle() {
    for b in [
        "pub use crate::a::A;",
        "/// See [`crate::a::A`].\nfn f(a: u8) -> u8 { a }",
        "#[cfg(test)] use crate::a::A;",
        "#[cfg(test)] mod tests { use crate::a::A; }",
    ] {
        assert_eq!(circles_with(b), [""; 0], "{b}");
    }
}

#[test]
fn a_parent_and_its_child_can_form_a_circle_also_in_the_simulator() {
    let with_parent = |parent| {
        let child = ("sim/child.rs", "use super::Shared; pub fn run() {}");
        rules::circles(&tree(&[("lib.rs", "#[cfg(test)] mod sim;"), ("sim/mod.rs", parent), child])).len()
    };
    assert_eq!(with_parent("mod child; pub use child::run; struct Shared;"), 0);
    assert_eq!(with_parent("mod child; struct Shared; fn f() { child::run() }"), 1);
}

#[test]
fn a_longer_circle_is_printed_without_the_files_that_only_lead_to_it() {
    let uses = tree(&[
        ("lib.rs", "mod a; mod b; mod c; use a::A;"),
        ("a.rs", "use crate::b::B;"),
        ("b.rs", "use crate::c::C;"),
        ("c.rs", "use crate::a::A;"),
    ]);
    let expected = "a circle of 3 files:\n  a.rs -> b.rs (B)\n  b.rs -> c.rs (C)\n  c.rs -> a.rs (A)";
    assert_eq!(rules::circles(&uses), [expected]);
}

#[test]
fn a_layer_may_not_use_a_later_one_and_every_file_has_a_layer() {
    let uses = tree(&[
        ("lib.rs", "mod plan;"),
        ("plan/mod.rs", "mod model; mod policy; mod state; mod stray; use stray::S;"),
        ("plan/model.rs", ""),
        ("plan/state.rs", "use super::{model::M, policy::Roll};"),
        ("plan/policy/mod.rs", "mod roll; pub use roll::Roll;"),
        ("plan/policy/roll.rs", "pub struct Roll(crate::plan::model::M);"),
        ("plan/stray.rs", ""),
    ]);
    let breaches = rules::against_the_layers(&uses);
    assert!(breaches[0].starts_with("plan/stray.rs is in none of"), "{breaches:?}");
    assert_eq!(breaches[1..], ["plan/state.rs -> plan/policy/roll.rs (Roll)"]);
}

#[test]
fn io_and_the_clock_are_found_under_any_name() {
    let found = |text| {
        let lib = "mod group; pub use kube::Client; fn f() { tokio::spawn(g()) }";
        rules::impurities(&tree(&[("lib.rs", lib), ("group.rs", text)])).join("; ")
    };
    assert_eq!(found("use crate::Client;"), "group.rs uses kube::Client");
    assert_eq!(found("#[tokio::main] async fn f() {}"), "group.rs uses tokio::main");
    assert_eq!(found("use jiff::Timestamp as T; fn f() { T::now(); }"), "group.rs uses jiff::Timestamp::now");
    assert_eq!(found("use std::time; fn f(_: time::Instant) {}"), "group.rs uses std::time::Instant");
    assert_eq!(found("use std::time::Duration; fn f(now: jiff::Timestamp) { g(now) }"), "");
}

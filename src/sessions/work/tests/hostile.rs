//! Scripts built to crash or stall a parser.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::*;

#[test]
fn deep_nesting_ends_in_a_commit_or_a_hold() {
    for (open, close) in [
        ("(", ")"),
        ("( ", " )"),
        ("$(", ")"),
        ("\"$(", ")\""),
        ("$((", "))"),
        ("${a:-", "}"),
        ("$[", "]"),
        ("cat <(", ")"),
        ("{ ", "; }"),
        ("f() { ", "; }; f; f"),
        ("if ", "; then :; fi"),
        ("for a in 1 2 3; do ", "; done"),
        ("case a in a) ", "\nesac"),
        ("case a in (a) ", "\nesac"),
        ("[[ ! ", " ]]"),
        ("a[$(", ")]=1"),
        ("a[", "]"),
        ("a=(", ")"),
        ("a=([$(", ")]=1)"),
        ("a=$(", ")"),
        ("@(", ")"),
        ("eval ", ""),
        ("coproc ", ""),
        ("a=$a$a$a; ", ""),
        ("env ", ""),
    ] {
        for depth in [5, 15, 47, 2000, 5000] {
            for close in [close, ""] {
                let script = format!(
                    "git commit -m x; {}touch a{}",
                    open.repeat(depth),
                    close.repeat(depth)
                );
                let (signals, unseen) = tally_one(&command(&script), OK, &"[main 1a2b3c4] x");
                assert!(signals.commits.len() == 1 || unseen.is_some(), "{open} × {depth}");
            }
        }
    }
}

#[test]
fn here_documents_without_a_tag_end() {
    for script in ["$(<<  $[<<)\\", "cat <<'' $(", "$(cat <<  E", "cat <\\\n<\"\" $("] {
        assert_eq!(tally_one(&command(script), FAILED, &"").0.failed_actions, 1);
    }
}

#[test]
fn a_function_that_calls_itself_is_given_up_on() {
    let (_, unseen) = tally_one(&command("f() { f | f; }; f; git commit -m x"), OK, &"");
    assert_eq!(unseen, Some("unparsed-script"));
}

#[test]
fn random_fragments_never_make_a_commit_or_a_panic() {
    const FRAGMENTS: &str = "$(,),(,${,},{,$((,$[,],`,',\",'',\"\",\\,\n, , ,\t,<<,<<,<< ,<<-,<<<,\
        E,\nE\n,>,2>&,<,|,&,;,;;,#,$,$',é,a,=,99999999999,[[ , ]],if ,then ,fi,for a in ,do ,done,\
        case ,esac,cat ,cd ,cp ,sed -i,bash -c ,@(,!,\r,\x1b[";
    let fragments: Vec<&str> = FRAGMENTS.split(',').collect();
    let mut rng = StdRng::seed_from_u64(1);
    for _ in 0..20_000 {
        let length = rng.random_range(1..12);
        let text: String = (0..length).map(|_| *fragments.choose(&mut rng).unwrap()).collect();
        for operation in [command(&text), typed("bash", &[&text], "\n")] {
            assert_eq!(tally_one(&operation, FAILED, &text).0.commits, [], "{text:?}");
        }
    }
}

#[test]
fn python_that_multiplies_its_paths_is_cut_short() {
    let doubling = "a = [a / a, a / 'y', a]\nf(a)\n".repeat(20_000);
    let code = format!("def f(p):\n open(p / p, 'w')\nopen('real', 'w')\na = ['x']\n{doubling}");
    let files = signals(&[(&format!("python3 - <<'PY'\n{code}PY"), OK, "")]).file_writes;
    assert!(files.contains(&"real".to_owned()) && files.len() <= 256);
}

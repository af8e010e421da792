use super::*;

#[test]
fn successful_scripts_write_what_they_name() {
    for (script, files) in [
        ("echo a >a; echo b >>b; echo c &>c; echo d >|d; x 2>e", "a b c d e"),
        ("x >/dev/null 2>&1; x >&2; echo '>a' \">b\" \\>c; [[ a > b ]]; (( a > 1 )) # >d", ""),
        ("python3 - <<'EOF'\nif a > b: print(\"it's\")\nEOF", ""),
        ("echo >\"$(mktemp)\"", ""),
        ("cd \"$(git rev-parse --show-toplevel)\" && touch a", "a"),
        ("touch ../p/./a ../q ~/r $HOME/s", "/q a ~/r ~/s"),
        ("sudo -u me env A=1 timeout 5 nice -n 3 /usr/bin/tee -a a", "a"),
        ("sed -i '' s/a/b/ a; sed -Ei.bak -e s/a/b/ b c; sed -n 1p d; sed s/-i// e", "a b c"),
        ("sed -i.safe s/a/b/ a; sed -ie s/a/b/ b; sed --in-place=.x s/a/b/ c", "a b c"),
        ("perl -pi -e s/a/b/ a; perl -0pi.orig -e 1 b; perl -Mstrict -ne 1 c", "a b"),
        (
            "cp x d/; cp -t e x y; mv x y f; cp /x/z .; install -m 644 x g",
            "d/x e/x e/y f/x f/y g z",
        ),
        ("rm a; mkdir b; install -d c; npm install d; git rm e; cp --help", ""),
        ("git -C d mv a b", "d/b"),
        ("cat >a <<  'E'\ncout << \"\" << (x);\n<<<<<<<\nE\ntee b <<< \"$x\"", "a b"),
        ("cat >a <<-E\n\t$(date) `x` ${y\n\tE\necho $((1 << 2)) >b", "a b"),
        ("x=$((1 + 2)); cat >a <<E\nit's\nE", "a"),
        ("for ((i = 0; i < 2; i++)); do :; done; cat >a <<E\nit's\nE", "a"),
        ("( (cd d; touch a) ); diff <(ls) <(ls d) >b; case x in x) : ;; esac", "b d/a"),
        ("echo \"$(cat <<'E'\n\"a\nit's `x\n# b)\nE\n)\" >a", "a"),
        ("git apply <<'E'\n--- a/d/a\n+++ b/d/a\n--- a/b\n+++ /dev/null\nE", "d/a"),
        ("git apply --check <<'E'\n--- a/a\n+++ b/a\nE", ""),
        ("cat <<'E' | patch -p1\n--- a/d/a\t2020\n+++ b/d/a\t2021\nE", "d/a"),
        ("apply_patch '*** Begin Patch\n*** Add File: a\n+x\n*** Delete File: b\n'", "a"),
        ("cd d && apply_patch <<'E'\n*** Update File: a\n*** Move to: b\nE", "d/b"),
        ("bash script.sh >log; bash -n -c 'touch a'", "log"),
        ("python3 gen.py && touch a; ls", "a"),
        (
            r#"bash -lc 'cat >a <<'"'"'E'"'"'
name: ${{ x }} "^a$" $(
E'"#,
            "a",
        ),
        ("cd d && bash -c 'cat >a <<'\\''E'\\''\n\"a$\" ${{ x }}\nE'", "d/a"),
    ] {
        assert_eq!(signals(&[(script, OK, "")]).file_writes.join(" "), files, "{script}");
    }
}

#[test]
fn other_outcomes_need_more() {
    let patch = "apply_patch <<'E' && pytest\n*** Add File: a\nE";
    for (script, outcome, output, files) in [
        ("touch a", FAILED, "", ""),
        ("touch a", Outcome::Refused, "", ""),
        ("sleep 99; touch a", Outcome::CutOff, "", ""),
        ("sleep 99; touch a", Outcome::Exited(124), "", ""),
        ("touch a; echo made; sleep 99; touch b", Outcome::CutOff, "made", "a"),
        ("touch a && pytest", FAILED, "1 failed", "a"),
        ("touch a && pytest", Outcome::Failed, "touch: cannot touch 'a': Permission denied", ""),
        ("echo >a; ls", OK, "zsh:1: permission denied: a", ""),
        (patch, FAILED, "Success. Updated the following files:\nA a\n1 failed", "a"),
        (patch, FAILED, "Invalid patch", ""),
    ] {
        let written = signals(&[(script, outcome, output)]).file_writes;
        assert_eq!(written.join(" "), files, "{script} {outcome:?}");
    }
}

#[test]
fn keystrokes_count_only_in_a_shell() {
    for (into, earlier, text, files) in [
        ("bash", &[][..], "echo >a\n", "a"),
        ("bash -lc 'cd d && exec /bin/zsh -i'", &[], "echo >a\r", "d/a"),
        ("bash", &["cd d\n", "F=a\n"], "touch $F\n", "d/a"),
        ("bash", &[], "touch a", ""),
        ("bash", &["touch a"], "\n", "a"),
        ("bash", &["touch a", "\x03"], "\n", ""),
        ("bash", &["cat >a <<E\n", "x > y\n"], "E\n", "a"),
        ("bash", &["cat >a <<E\n"], "x > y\n", ""),
        ("bash", &["echo 'a' )\n"], "touch a\n", "a"),
        ("bash", &["for f in a; do\n", "touch $f\n"], "done\n", "a"),
        ("bash", &["python3\n"], "x > y\n", ""),
        ("bash", &["python3\n", "exit()\n"], "x > y\n", "y"),
        ("python3", &[], "x > y\n", ""),
        ("bash ask.sh", &[], "x > y\n", ""),
    ] {
        let (signals, _) = tally_one(&typed(into, earlier, text), Outcome::Unknown, &"");
        assert_eq!(signals.file_writes.join(" "), files, "{into} {earlier:?} {text}");
    }
}

#[test]
fn a_journal_above_the_starting_directory_is_none() {
    let paths = ["a", "journal/b", "d/journal/e/c", "d/journal", "/journal/q", "/x/journal/y"];
    let operation =
        Operation::Write { paths: paths.map(String::from).into(), edits: Vec::new(), dir: None };
    let mut work = Work::default();
    work.add(Action { operation: &operation, outcome: OK, output: &"" }, Some("/journal/p"));
    let signals = work.signals(Some("/journal/p/"));
    assert_eq!(signals.file_writes, ["/journal/q", "a", "d/journal"]);
    assert_eq!(signals.journal_paths, ["/x/journal/y", "d/journal/e/c", "journal/b"]);
}

#[test]
fn a_patch_that_names_no_file_holds_the_session() {
    let unseen = |text: &str, outcome| {
        tally_one(&Operation::Patch { text: text.into(), dir: None }, outcome, &"").1
    };
    assert_eq!(unseen("@@ new format", OK), Some("patch-without-path"));
    assert_eq!(unseen("@@ new format", FAILED), None);
    assert_eq!(unseen("*** Delete File: a", OK), None);
    assert_eq!(tally_one(&command("apply_patch <fix.txt"), OK, &"").1, Some("patch-without-path"));
}

#[test]
fn nothing_is_written_after_a_cd_that_zsh_refused() {
    let output = "(eval):cd:1: no such file or directory: d\ndone";
    assert!(signals(&[("cd d && echo x >a; echo done", OK, output)]).file_writes.is_empty());
}

use super::*;
use crate::sessions::work::in_powershell;

fn on_windows(script: &str) -> Signals {
    let (mut work, start) = (Work::default(), Some(r"c:\dev\p"));
    assert_eq!(
        work.add(Action { operation: &command(script), outcome: OK, output: &"" }, start),
        None,
        "{script}"
    );
    work.signals(start)
}

#[test]
fn every_spelling_of_a_windows_path_is_one_file() {
    let script = r"touch 'C:\dev\p\src\a' c:/dev/p/src/a /c/dev/p/src/a 'src\a' ../p/src/a 2>nul";
    assert_eq!(on_windows(script).file_writes, ["src/a"]);
}

#[test]
fn powershell_writes_and_commits() {
    for (script, files, commits) in [
        (r"echo hi > src\a.md 2>$null", "src/a.md", 0),
        (r#"Set-Content -Encoding utf8 -Path "src\a" -Value 'it''s > b'"#, "src/a", 0),
        ("@'\nit's\n'@ | Out-File -Append a; Copy-Item a b", "a b", 0),
        (r"$p = 'src\a'; (Get-Content $p) -replace 'a', 'b' | Set-Content $p", "src/a", 0),
        (r#"[IO.File]::WriteAllText("a", $text); "x" > "$env:TEMP\b""#, "a", 0),
        ("New-Item -ItemType Directory d; ls | Where-Object { $_.Length -gt 1 }", "", 0),
        ("git.exe commit -q `\r\n -m @'\nfeat: x\n\nIt doesn't.\n'@", "", 1),
        ("git commit -qm x; if ($LASTEXITCODE -ne 0) { exit 1 }", "", 1),
    ] {
        let signals = on_windows(&in_powershell(script));
        assert_eq!(
            (&*signals.file_writes.join(" "), signals.commits.len()),
            (files, commits),
            "{script}"
        );
    }
}

//! Lowers one simple command: its words, its redirections, and the builtins that steer the shell.

use std::rc::Rc;

use brush_parser::ast::{
    self, CommandPrefixOrSuffixItem as Item, IoFileRedirectKind as Kind,
    IoFileRedirectTarget as Target, IoRedirect,
};

use super::flow::{Op, When};
use super::here_tags::restored;
use super::lower::Lowering;
use super::script::{Stdout, Step, Write};
use super::{powershell, roles, screening, words, wrappers};
use crate::sessions::event::{Change, Edit, Text};
use crate::sessions::work::answers::{self, AnswerStatus};
use crate::sessions::work::args::Args;
use crate::sessions::work::paths::{self, UNKNOWN};
use crate::sessions::work::role::Role;
use crate::sessions::work::scratch::FolderFact;
use crate::sessions::work::{edits, git, programs, reach, rewriters, writers};

impl Lowering {
    pub fn simple(&mut self, command: &ast::SimpleCommand) {
        let mut argv = Vec::new();
        let mut assigned = Vec::new();
        let mut redirects = Vec::new();
        let steps_before = self.script.steps.len();
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            match item {
                Item::AssignmentWord(_, word) => assigned.push(self.fields(word).join(" ")),
                Item::IoRedirect(redirect) => redirects.push(redirect),
                _ => {}
            }
        }
        if let Some(word) = &command.word_or_name {
            self.add_fields(word, &mut argv);
        }
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            match item {
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    self.add_fields(word, &mut argv)
                }
                Item::IoRedirect(redirect) => redirects.push(redirect),
                Item::ProcessSubstitution(..) => argv.push(UNKNOWN.into()),
            }
        }
        let files: Vec<Write> = redirects.into_iter().filter_map(|r| self.redirect(r)).collect();
        self.printed = None;
        if argv.is_empty() {
            // An assignment has the status of its last substitution.
            if self.script.steps.len() == steps_before {
                self.emit(Op::Set(true));
            }
            self.with_open(files, |this| this.assign(&assigned));
        } else {
            self.invoke(&argv, files);
        }
    }

    pub fn fields(&mut self, word: &ast::Word) -> Vec<String> {
        let mut fields = Vec::new();
        self.add_fields(word, &mut fields);
        fields
    }

    /// Expands a word, and lowers the commands substituted into it.
    fn add_fields(&mut self, word: &ast::Word, fields: &mut Vec<String>) {
        let word = restored(&word.value);
        match words::alternatives(&word) {
            Some(words) => {
                for word in &words {
                    self.expand(word, fields);
                }
            }
            None => self.expand(&word, fields),
        }
    }

    fn expand(&mut self, word: &str, fields: &mut Vec<String>) {
        if !self.charge(word.len()) {
            return;
        }
        let expansion = words::expand(word, &self.shell.variables);
        for script in &expansion.scripts {
            self.substitution(script);
        }
        for field in expansion.into_fields() {
            self.charge(field.len() + size_of::<String>());
            fields.push(field);
        }
    }

    fn substitution(&mut self, script: &str) {
        self.subshell(|this| {
            this.context.stdout = Stdout::Lost;
            if screening::may_deliver(script) {
                this.source(script);
            } else {
                this.run(Step::default());
            }
        });
    }

    /// Applies a redirection to the context, and returns the file that it opens for writing.
    pub fn redirect(&mut self, redirect: &IoRedirect) -> Option<Write> {
        let (fd, target) = match redirect {
            IoRedirect::HereDocument(_, here) => {
                self.charge(here.doc.value.len());
                self.context.stdin = Some(restored(&here.doc.value).into());
                return None;
            }
            IoRedirect::HereString(_, word) => {
                self.context.stdin = Some(self.fields(word).join(" ").into());
                return None;
            }
            IoRedirect::OutputAndError(word, _) => (None, word),
            IoRedirect::File(
                fd,
                Kind::Write | Kind::Append | Kind::Clobber,
                Target::Filename(word),
            ) => (Some(fd.unwrap_or(1)), word),
            IoRedirect::File(fd, Kind::DuplicateOutput, Target::Duplicate(word)) => {
                if word.value.chars().all(|c| c.is_ascii_digit() || c == '-') {
                    if *fd == Some(2) && word.value == "1" {
                        self.context.stderr_lost = self.context.stdout == Stdout::Lost;
                    }
                    return None;
                }
                (*fd, word)
            }
            IoRedirect::File(..) => return None,
        };
        if matches!(fd, None | Some(1)) {
            self.context.stdout = Stdout::Lost;
        }
        self.context.stderr_lost |= matches!(fd, None | Some(2));
        let path = self.fields(target).join(" ");
        let appends = matches!(
            redirect,
            IoRedirect::File(_, Kind::Append, _) | IoRedirect::OutputAndError(_, true)
        );
        Some(Write {
            appends: matches!(fd, None | Some(1)).then_some(appends),
            ..Write::new(&self.shell.dir, path)?
        })
    }

    /// Lowers `body`, which runs only if the files that it is redirected to can be opened.
    pub fn with_open(&mut self, redirects: Vec<Write>, body: impl FnOnce(&mut Self)) {
        let skip = (!redirects.is_empty()).then(|| {
            self.nested(|this| {
                this.context.stderr_lost = false;
                this.run(Step { role: Role::Utility, redirects, ..Step::default() });
            });
            self.jump(When::Failed)
        });
        body(self);
        self.resolve_jumps(skip);
    }

    fn invoke(&mut self, argv: &[String], redirects: Vec<Write>) {
        if let Some(function) =
            argv.first().and_then(|name| self.shell.functions.get(name)).cloned()
        {
            return self.with_open(redirects, |this| this.call(&function, argv));
        }
        let (argv, dir) = wrappers::without_wrappers(argv);
        let Some((program, arguments)) = argv.split_first() else {
            return self.with_open(redirects, |this| this.emit(Op::Set(true)));
        };
        let program = paths::program(program);
        let run = |this: &mut Self| match program {
            "true" | ":" | "false" | "export" | "local" | "declare" | "readonly" | "unset"
            | "set" | "exit" | "return" | "break" | "continue" | "eval" => {
                this.with_open(redirects, |this| this.builtin(program, arguments));
            }
            _ if programs::is_shell(program) => {
                this.with_open(redirects, |this| this.subshell(|this| this.child_shell(arguments)));
            }
            _ => match powershell::script(program, arguments) {
                Some(script) => {
                    this.with_open(redirects, |this| this.subshell(|this| this.source(&script)))
                }
                None => this.program(program, arguments, redirects),
            },
        };
        match dir {
            Some(dir) => self.subshell(|this| {
                this.shell.change_dir(dir);
                run(this);
            }),
            None => run(self),
        }
    }

    fn call(&mut self, function: &ast::FunctionBody, argv: &[String]) {
        self.set_parameters(argv);
        let outer = std::mem::take(&mut self.exits.function);
        self.redirected(&function.0, function.1.as_ref());
        let returns = std::mem::replace(&mut self.exits.function, outer);
        self.resolve_jumps(returns);
        self.set_parameters(&[]);
    }

    fn set_parameters(&mut self, argv: &[String]) {
        for n in 1..=9 {
            self.shell.set(n.to_string(), argv.get(n).unwrap_or(&UNKNOWN.into()));
        }
    }

    fn child_shell(&mut self, arguments: &[String]) {
        let (options, operands) = Args::leading(arguments, &["-o", "-O", "--rcfile"]);
        let script = match operands.first() {
            Some(script) => options.has(&["-c"]).then(|| script.as_str().into()),
            None => self.context.stdin.take(),
        };
        let Some(script): Option<Rc<str>> = script.filter(|_| !options.has(&["-n"])) else {
            let role = git::role_of_unknown("sh", operands);
            return self.run(Step {
                program: "sh".into(),
                role,
                answer_status: answers::of("sh", operands),
                reach: reach::of("sh", operands),
                dir: Rc::clone(&self.shell.dir),
                edits: rewritten("sh", operands, "", &self.shell.dir),
                ..Step::default()
            });
        };
        self.set_parameters(operands.get(1..).unwrap_or_default());
        self.shell.errexit = false;
        self.shell.pipefail = false;
        self.context.tested = false;
        self.set_options(&arguments[..arguments.len() - operands.len()]);
        self.source(&script);
    }

    fn builtin(&mut self, name: &str, arguments: &[String]) {
        match name {
            "eval" => return self.source(&arguments.join(" ")),
            "exit" | "return" => match arguments.first().map(|code| code.parse::<u8>()) {
                Some(Ok(code)) => self.emit(Op::Set(code == 0)),
                // It passes on a status that was saved earlier.
                Some(Err(_)) => {
                    let statuses = self.script.steps.iter().map(|step| step.answer_status);
                    let answer_status = statuses
                        .rev()
                        .find(|&status| status != AnswerStatus::Never)
                        .unwrap_or_default();
                    self.run(Step { answer_status, ..Step::default() });
                }
                None => {}
            },
            _ => self.emit(Op::Set(name != "false")),
        }
        match name {
            "set" => self.set_options(arguments),
            "unset" => self.forget(arguments),
            "export" | "local" | "declare" | "readonly" => self.assign(arguments),
            "exit" | "return" | "break" | "continue" => {
                let jump = self.jump(When::Always);
                match name {
                    "exit" => self.exits.shell.push(jump),
                    "return" => self.exits.function.push(jump),
                    "break" => self.exits.repetition.push(jump),
                    _ => self.exits.iteration.push(jump),
                }
            }
            _ => {}
        }
    }

    fn set_options(&mut self, words: &[String]) {
        let mut on = true;
        for word in words {
            let flags = word.strip_prefix(['-', '+']).filter(|flags| !flags.starts_with('-'));
            if flags.is_some() {
                on = word.starts_with('-');
            }
            if word == "errexit" || flags.is_some_and(|flags| flags.contains('e')) {
                self.shell.errexit = on;
            } else if word == "pipefail" {
                self.shell.pipefail = on;
            }
        }
    }

    fn assign(&mut self, words: &[String]) {
        for word in words {
            match (words::assignment(word), word.split_once("+=")) {
                (Some((name, value)), _) if !value.starts_with('(') => {
                    self.shell.set(name.to_owned(), value)
                }
                (Some((name, _)), _) | (None, Some((name, _))) => self.forget(&[name.to_owned()]),
                (None, None) => {}
            }
        }
    }

    fn forget(&mut self, names: &[String]) {
        for name in names {
            Rc::make_mut(&mut self.shell.variables).remove(name.as_str());
        }
    }

    fn program(&mut self, program: &str, arguments: &[String], redirects: Vec<Write>) {
        let stdin = self.context.stdin.clone();
        let input = stdin.as_deref().unwrap_or_default();
        self.charge(input.len());
        let is_folder = |path: &str| self.folders.contains(&paths::resolve(&self.shell.dir, path));
        let here = &self.shell.dir;
        let git::Command { role, files, dir, folders, staging } = match program {
            "git" => git::read(arguments, input, here),
            _ => git::Command {
                role: roles::of(program, arguments, input),
                files: writers::written(program, arguments, input, &is_folder),
                dir: Rc::clone(here),
                folders: folder_facts(program, arguments, here),
                staging: None,
            },
        };
        let changes = writers::edits(program, arguments, stdin.as_deref(), &files);
        let mut changes = edits::resolved(changes.into_iter().map(with_deleted_pattern), &dir);
        let mut edits: Vec<Write> =
            files.into_iter().filter_map(|path| Write::new(&dir, path)).collect();
        edits.extend(rewritten(program, arguments, input, &dir));
        let answer_status = answers::of(program, arguments);
        // A command that answers by its status, as `git config` does, fails without a message.
        let role = if matches!(role, Role::Utility) && answer_status != AnswerStatus::Never {
            Role::Other
        } else {
            role
        };
        match (program, &role) {
            (_, Role::Echo(text)) => self.printed = Some(text.as_str().into()),
            ("cat", _) if arguments.is_empty() => self.printed = stdin,
            ("printf", _) => self.printed = printed_by_printf(arguments).map(Into::into),
            ("read", _) => self.forget(arguments),
            ("cd" | "Set-Location" | "pushd" | "popd" | "mkdir", _) => {
                self.follow_folders(program, arguments)
            }
            _ => {}
        }
        if let Some(printed) = &self.printed {
            changes.extend(redirects.iter().filter_map(|write| redirected_text(write, printed)));
        }
        let reach = reach::of(program, arguments);
        let program = program.to_owned();
        self.run(Step {
            program,
            role,
            answer_status,
            reach,
            staging,
            dir,
            folders,
            edits,
            changes,
            redirects,
            ..Step::default()
        });
    }

    fn follow_folders(&mut self, program: &str, arguments: &[String]) {
        let operands = Args::parse(arguments, &["-m"]).operands;
        let shell = &mut self.shell;
        let target = match (program, operands.first().copied()) {
            ("mkdir", _) => {
                self.folders.extend(operands.iter().map(|path| paths::resolve(&shell.dir, path)));
                return;
            }
            ("popd", _) => shell.dir_stack.pop().as_deref().map(str::to_owned),
            (_, Some("-")) => shell.variables.get("OLDPWD").cloned(),
            (_, path) => Some(paths::resolve(&shell.dir, path.unwrap_or("~"))),
        };
        if program == "pushd" {
            shell.dir_stack.push(Rc::clone(&shell.dir));
        }
        if let Some(target) = target {
            shell.enter(target);
        }
    }
}

/// The edit that results from redirecting the text `printed` to a file.
fn redirected_text(write: &Write, printed: &str) -> Option<Edit> {
    if write.is_doubtful {
        return None;
    }
    let appends = write.appends?;
    let text = Text::from(printed);
    let change = if appends { Change::Append(text) } else { Change::Whole(text) };
    Some(Edit { path: write.file.clone(), change })
}

fn rewritten(program: &str, arguments: &[String], stdin: &str, dir: &str) -> Vec<Write> {
    let paths = rewriters::rewritten(program, arguments, stdin);
    let writes = paths.into_iter().filter_map(|path| Write::new(dir, path));
    writes.map(|write| Write { is_doubtful: true, ..write }).collect()
}

/// Spells a deleted glob as a pattern, which is kept where an unknown path is dropped.
fn with_deleted_pattern(mut edit: Edit) -> Edit {
    if edit.change == Change::Delete && !edit.path.trim_matches([UNKNOWN, '/']).is_empty() {
        edit.path = edit.path.replace(UNKNOWN, "*");
    }
    edit
}

fn folder_facts(program: &str, arguments: &[String], dir: &str) -> Vec<FolderFact> {
    if !matches!(program, "rm" | "gh" | "glab" | "jj") {
        return Vec::new();
    }
    match (program, &Args::parse(arguments, &[]).operands[..]) {
        ("rm", paths) => {
            Vec::from_iter(paths.iter().map(|it| FolderFact::Removed(paths::resolve(dir, it))))
        }
        ("gh" | "glab", ["repo", "clone", from, to @ ..]) => {
            vec![git::cloned(from, to.first().copied(), dir)]
        }
        ("gh", ["repo", "create", ..]) => vec![FolderFact::Published(dir.to_owned())],
        ("jj", ["git", "init", path @ ..]) => {
            vec![FolderFact::Created(paths::resolve(dir, path.first().unwrap_or(&".")))]
        }
        _ => Vec::new(),
    }
}

/// What `printf` prints, for the two forms in which it writes whole lines.
fn printed_by_printf(words: &[String]) -> Option<String> {
    let text = match words {
        [form, lines @ ..] if form == "%s" || form == r"%s\n" => lines.join("\n"),
        [text] if !text.contains('%') => text.replace(r"\n", "\n").replace(r"\t", "\t"),
        _ => return None,
    };
    paths::is_known(&text).then_some(text)
}

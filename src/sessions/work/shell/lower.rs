//! Flattens a script's syntax tree into steps and the jumps between them.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use brush_parser::ast::{self, AndOr, Command, CompoundCommand, CompoundList, SeparatorOperator};

use super::flow::{Op, When};
use super::parse;
use super::script::{Script, Stdout, Step};
use super::words::Variables;
use crate::sessions::work::answers::AnswerStatus;
use crate::sessions::work::paths::{self, UNKNOWN};
use crate::sessions::work::role::Role;

const MAX_PATH: usize = 4096;
const MAX_UNROLLED: usize = 64;
const MAX_DEPTH: usize = 40;
/// Limits the work on one script, which loops and functions multiply. Counted in bytes handled.
const BUDGET: usize = 32 << 20;
const COST_OF_A_COMMAND: usize = BUDGET / 8192;

/// The state that a subshell's changes do not outlive.
#[derive(Clone, Default)]
pub struct Shell {
    pub dir: Rc<str>,
    pub dir_stack: Vec<Rc<str>>,
    pub variables: Rc<Variables>,
    pub functions: Rc<BTreeMap<String, Rc<ast::FunctionBody>>>,
    pub errexit: bool,
    pub pipefail: bool,
}

/// What a command inherits from the constructs around it.
#[derive(Clone, Default)]
pub struct Context {
    pub stdin: Option<Rc<str>>,
    pub stdout: Stdout,
    pub stderr_lost: bool,
    pub filters: bool,
    pub repeats: bool,
    /// Its status is being tested, so `set -e` does not apply.
    pub tested: bool,
}

/// Jumps that wait for the end of the construct they leave.
#[derive(Default)]
pub struct Exits {
    pub shell: Vec<usize>,
    pub function: Vec<usize>,
    pub iteration: Vec<usize>,
    pub repetition: Vec<usize>,
}

#[derive(Default)]
pub struct Lowering {
    pub script: Script,
    pub shell: Shell,
    pub context: Context,
    pub exits: Exits,
    /// Folders that the script made.
    pub folders: BTreeSet<String>,
    /// What the latest command printed, if the script spells it out.
    pub printed: Option<Rc<str>>,
    depth: usize,
    spent: usize,
    unreadable: bool,
}

impl Shell {
    pub fn set(&mut self, name: impl Into<Cow<'static, str>>, value: &str) {
        Rc::make_mut(&mut self.variables).insert(name.into(), value.to_owned());
    }

    pub fn change_dir(&mut self, path: &str) {
        self.enter(paths::resolve(&self.dir, path));
    }

    pub fn enter(&mut self, dir: String) {
        self.set("OLDPWD", &Rc::clone(&self.dir));
        let dir = if dir.len() > MAX_PATH { UNKNOWN.into() } else { dir };
        self.set("PWD", if dir.is_empty() { "." } else { &dir });
        self.dir = dir.into();
    }
}

impl Lowering {
    pub fn new(dir: &str) -> Self {
        let mut lowering = Self::default();
        lowering.shell.set("HOME", "~");
        lowering.shell.set("TMPDIR", "/tmp");
        lowering.shell.change_dir(dir);
        lowering
    }

    /// Starts on a new script in the shell that this one leaves behind.
    pub fn continued(self) -> Self {
        Self { shell: self.shell, folders: self.folders, ..Self::default() }
    }

    pub fn finish(mut self) -> Option<Script> {
        self.resolve_exits();
        let steps = &mut self.script.steps;
        let last_log = steps.iter().rposition(|step| matches!(step.role, Role::Log));
        for step in &mut steps[..last_log.unwrap_or(0)] {
            step.precedes_log = true;
        }
        (!self.unreadable).then_some(self.script)
    }

    /// Parses a script and lowers it in the current shell.
    pub fn source(&mut self, text: &str) {
        if !self.charge(text.len()) {
            return;
        }
        let Ok(program) = parse::program(text) else {
            self.unreadable = true;
            return;
        };
        self.nested(|this| {
            for list in &program.complete_commands {
                this.list(list);
            }
        });
    }

    /// Adds `cost` to what was spent, and returns whether the script is still within its limits.
    pub fn charge(&mut self, cost: usize) -> bool {
        self.spent = self.spent.saturating_add(cost);
        self.unreadable |= self.spent > BUDGET || self.depth > MAX_DEPTH;
        !self.unreadable
    }

    pub fn emit(&mut self, op: Op) {
        self.script.flow.push(op);
    }

    /// Adds a step that takes its streams from the current context.
    pub fn run(&mut self, step: Step) {
        let Context { stdout, stderr_lost, filters, repeats, .. } = self.context;

        self.script.steps.push(Step { stdout, stderr_lost, filters, repeats, ..step });
        self.emit(Op::Run);
    }

    /// Adds a jump whose target `resolve_jumps` fills in.
    pub fn jump(&mut self, when: When) -> usize {
        let at = self.script.flow.len();
        self.emit(Op::Jump { when, to: at + 1 });
        at
    }

    /// Points these jumps at the next operation.
    pub fn resolve_jumps(&mut self, jumps: impl IntoIterator<Item = usize>) {
        let here = self.script.flow.len();
        for at in jumps {
            if let Some(Op::Jump { to, .. }) = self.script.flow.get_mut(at) {
                *to = here;
            }
        }
    }

    fn resolve_exits(&mut self) {
        let Exits { shell, function, iteration, repetition } = std::mem::take(&mut self.exits);
        self.resolve_jumps([shell, function, iteration, repetition].concat());
    }

    /// Lowers `body`, whose changes to the context end with it.
    pub fn nested(&mut self, body: impl FnOnce(&mut Self)) {
        let context = self.context.clone();
        self.depth += 1;
        if self.charge(0) {
            body(self);
        }
        self.depth -= 1;
        self.context = context;
    }

    pub fn subshell(&mut self, body: impl FnOnce(&mut Self)) {
        let shell = self.shell.clone();
        let exits = std::mem::take(&mut self.exits);
        self.nested(body);
        self.resolve_exits();
        self.shell = shell;
        self.exits = exits;
    }

    pub fn list(&mut self, list: &CompoundList) {
        for ast::CompoundListItem(chain, separator) in &list.0 {
            if matches!(separator, SeparatorOperator::Async) {
                self.subshell(|this| this.chain(chain));
                self.emit(Op::Set(true));
            } else {
                self.chain(chain);
            }
        }
    }

    fn chain(&mut self, chain: &ast::AndOrList) {
        let tested = self.context.tested;
        let rest = chain.additional.iter().map(|link| match link {
            AndOr::And(pipeline) => (Some(When::Failed), pipeline),
            AndOr::Or(pipeline) => (Some(When::Succeeded), pipeline),
        });
        for (n, (skip, pipeline)) in std::iter::once((None, &chain.first)).chain(rest).enumerate() {
            let skip = skip.map(|when| self.jump(when));
            self.context.tested = tested || pipeline.bang || n < chain.additional.len();
            self.pipeline(&pipeline.seq);
            if pipeline.bang {
                self.emit(Op::Not);
            }
            if self.shell.errexit && !self.context.tested {
                let exit = self.jump(When::Failed);
                self.exits.shell.push(exit);
            }
            self.resolve_jumps(skip);
        }
        self.context.tested = tested;
    }

    fn pipeline(&mut self, commands: &[Command]) {
        if let [command] = commands {
            return self.command(command);
        }
        let mut failures = Vec::new();
        for (n, command) in commands.iter().enumerate() {
            self.subshell(|this| {
                if n > 0 {
                    this.context.stdin = this.printed.take();
                    this.context.filters = true;
                }
                this.context.stdout = match (this.context.stdout, &commands[n + 1..]) {
                    (stdout @ (Stdout::Filtered | Stdout::Lost), _) | (stdout, []) => stdout,
                    (_, filters) if filters.iter().all(keeps_the_end) => Stdout::Tailed,
                    _ => Stdout::Filtered,
                };
                this.command(command);
            });
            if self.shell.pipefail {
                failures.push(self.jump(When::Failed));
            }
        }
        self.resolve_jumps(failures);
    }

    fn command(&mut self, command: &Command) {
        if !self.charge(COST_OF_A_COMMAND) {
            return;
        }
        match command {
            Command::Simple(simple) => self.nested(|this| this.simple(simple)),
            Command::Compound(compound, redirects) => self.redirected(compound, redirects.as_ref()),
            Command::ExtendedTest(..) => {
                self.run(Step { answer_status: AnswerStatus::ONE, ..Step::default() })
            }
            Command::Function(function) => {
                let body = Rc::new(function.body.clone());
                Rc::make_mut(&mut self.shell.functions).insert(function.fname.value.clone(), body);
                self.emit(Op::Set(true));
            }
        }
    }

    pub fn redirected(&mut self, command: &CompoundCommand, redirects: Option<&ast::RedirectList>) {
        self.nested(|this| {
            let redirects = redirects.iter().flat_map(|list| &list.0);
            let files = redirects.filter_map(|redirect| this.redirect(redirect)).collect();
            this.with_open(files, |this| this.compound(command));
        });
    }

    fn compound(&mut self, command: &CompoundCommand) {
        match command {
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.subshell(|this| this.list(&subshell.list)),
            CompoundCommand::IfClause(clause) => self.branches(clause),
            CompoundCommand::ForClause(clause) => self.for_loop(clause),
            CompoundCommand::ArithmeticForClause(clause) => self.repeat(None, &clause.body.list),
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.repeat(Some(&clause.0), &clause.1.list);
            }
            CompoundCommand::CaseClause(clause) => {
                self.emit(Op::Set(true));
                for body in clause.cases.iter().filter_map(|case| case.cmd.as_ref()) {
                    let skip = self.jump(When::Perhaps);
                    self.list(body);
                    self.resolve_jumps([skip]);
                }
            }
            CompoundCommand::Arithmetic(_) | CompoundCommand::Coprocess(_) => {
                self.run(Step::default())
            }
        }
    }

    fn condition(&mut self, list: &CompoundList) {
        self.nested(|this| {
            this.context.tested = true;
            this.list(list);
        });
    }

    fn branches(&mut self, clause: &ast::IfClauseCommand) {
        let others = clause.elses.iter().flatten().map(|arm| (arm.condition.as_ref(), &arm.body));
        let mut done = Vec::new();
        for (condition, body) in
            std::iter::once((Some(&clause.condition), &clause.then)).chain(others)
        {
            let skip = condition.map(|condition| {
                self.condition(condition);
                self.jump(When::Failed)
            });
            self.list(body);
            done.push(self.jump(When::Always));
            self.resolve_jumps(skip);
        }
        self.emit(Op::Set(true));
        self.resolve_jumps(done);
    }

    /// A loop over words that the script spells out is unrolled.
    fn for_loop(&mut self, clause: &ast::ForClauseCommand) {
        let values: Vec<String> =
            clause.values.iter().flatten().flat_map(|word| self.fields(word)).collect();
        if values.is_empty()
            || values.len() > MAX_UNROLLED
            || !values.iter().all(|value| paths::is_known(value))
        {
            // A pattern still tells in which folder the files lie, and of what kind they are.
            let pattern = values.into_iter().find(|value| !paths::is_known(value));
            self.shell.set(clause.variable_name.clone(), &pattern.unwrap_or(UNKNOWN.into()));
            return self.repeat(None, &clause.body.list);
        }
        let outer = std::mem::take(&mut self.exits.repetition);
        for value in values {
            self.shell.set(clause.variable_name.clone(), &value);
            self.iteration(&clause.body.list);
        }
        let breaks = std::mem::replace(&mut self.exits.repetition, outer);
        self.resolve_jumps(breaks);
    }

    /// Any other loop is taken to run once or not at all.
    fn repeat(&mut self, condition: Option<&CompoundList>, body: &CompoundList) {
        let outer = std::mem::take(&mut self.exits.repetition);
        self.context.repeats = true;
        if let Some(condition) = condition {
            self.condition(condition);
        }
        self.emit(Op::Set(true));
        let skip = self.jump(When::Perhaps);
        self.iteration(body);
        let breaks = std::mem::replace(&mut self.exits.repetition, outer);
        self.resolve_jumps(breaks.into_iter().chain([skip]));
    }

    fn iteration(&mut self, body: &CompoundList) {
        let outer = std::mem::take(&mut self.exits.iteration);
        self.list(body);
        let continues = std::mem::replace(&mut self.exits.iteration, outer);
        self.resolve_jumps(continues);
    }
}

fn keeps_the_end(filter: &Command) -> bool {
    let Command::Simple(filter) = filter else { return false };
    filter
        .word_or_name
        .as_ref()
        .is_some_and(|name| matches!(name.value.as_str(), "tail" | "cat" | "tee"))
}

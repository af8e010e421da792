//! `banditd completions` and `banditd man`, both made from the definitions behind `--help`.

use std::io::{self, Write};

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

use super::output::Output;

type Section = fn(&Man, &mut dyn Write) -> io::Result<()>;

pub fn completions(mut command: Command, shell: Shell, out: &mut Output) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "banditd", &mut script);
    out.json_text(&String::from_utf8(script)?)
}

/// One page, with a subsection for each command.
pub fn man(command: Command, out: &mut Output) -> anyhow::Result<()> {
    let opening: [Section; 5] = [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_description_section,
        Man::render_options_section,
    ];
    let mut page = render(&command, &opening)? + ".SH COMMANDS\n";
    describe_commands(&command, "banditd", &mut page)?;
    page += &notes(&command, ".SH NOTES")?;
    out.json_text(&page)
}

fn describe_commands(parent: &Command, path: &str, page: &mut String) -> anyhow::Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let path = format!("{path} {}", command.get_name());
        let mut sections: Vec<Section> =
            vec![Man::render_synopsis_section, Man::render_description_section];
        if command.get_arguments().next().is_some() {
            sections.push(Man::render_options_section);
        }
        *page += &format!(".SS \"{path}\"\n");
        let alone = command.clone().bin_name(&path).disable_help_flag(true);
        for line in render(&alone, &sections)?.lines() {
            *page += if line.starts_with(".SH") { ".PP" } else { line };
            page.push('\n');
        }
        *page += &notes(command, ".PP")?;
        describe_commands(command, &path, page)?;
    }
    Ok(())
}

/// The examples that end `--help`, with their lines kept as they are.
fn notes(command: &Command, heading: &str) -> anyhow::Result<String> {
    if command.get_after_help().is_none() {
        return Ok(String::new());
    }
    let roff = render(command, &[Man::render_extra_section])?;
    Ok(roff.replace(".SH EXTRA", &format!("{heading}\n.nf")) + ".fi\n")
}

fn render(command: &Command, sections: &[Section]) -> anyhow::Result<String> {
    let man = Man::new(command.clone());
    let mut roff = Vec::new();
    sections.iter().try_for_each(|section| section(&man, &mut roff))?;
    Ok(String::from_utf8(roff)?)
}

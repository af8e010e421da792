use super::Harness;
pub const HARNESS: Harness = Harness {
    name: "codex",
    revision: 1,
    roots: |_| vec![],
    is_side_file: |_| false,
    neighbours: |_| vec![],
    recognises: |_| false,
    work_marks: &[],
    reader: |_| todo!(),
};

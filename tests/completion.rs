//! The completions, asked as bash asks them when Tab is pressed.

use std::process::Command;

const PRESS_TAB: &str = r#"
source <("$0" completion bash)
COMP_WORDS=(evenkeel "$@") COMP_CWORD=$#
read -ra registered < <(complete -p evenkeel)
"${registered[-2]}" evenkeel "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
echo -n "${COMPREPLY[*]}"
"#;

#[test]
fn bash_completes_commands_flags_and_values() {
    for (typed, offered) in [
        (&["doc"][..], "doctor"),
        (&["rollout", "res"], "restart resume"),
        (&["status", "--wa"], "--watch"),
        (&["convert", "--to", "work"], "workload-ref"),
    ] {
        let mut bash = Command::new("bash");
        let output = bash.args(["-c", PRESS_TAB, env!("CARGO_BIN_EXE_evenkeel")]).args(typed).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), offered, "{typed:?}: {output:?}");
    }
}

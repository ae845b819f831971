"""Where click's completion for a shell would break a node's path, or an `--option=value`."""

import os
import re

from click import shell_completion
from click.shell_completion import CompletionItem, add_completion_class, split_arg_string


class _WholeWords(shell_completion.ShellComplete):
    """Offers a value with the `--option=` before it, since the shell replaces the whole word."""

    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        option = re.findall(r"(--[^=]*=)?", incomplete)[0]
        offers = super().get_completions(args, incomplete)
        return [CompletionItem(option + one.value, one.type, one.help) for one in offers]


class _Zsh(_WholeWords, shell_completion.ZshComplete):
    pass


class _Fish(_WholeWords, shell_completion.FishComplete):
    pass


class _Bash(_WholeWords, shell_completion.BashComplete):
    """Bash splits words at the `@` and `:` of node paths, and quotes nothing that it is offered."""

    source_template = """\
%(complete_func)s() {
    local type value
    COMPREPLY=()
    while IFS=, read -r type value; do
        case $type in
            dir) compopt -o dirnames ;;
            file) compopt -o default ;;
            plain) COMPREPLY+=("$value") ;;
        esac
    done < <(env TYPED="${COMP_LINE:0:COMP_POINT}" REPLACED="$2" %(complete_var)s=bash_complete \\
        "${1/#\\~/$HOME}")
}
complete -o nosort -F %(complete_func)s %(prog_name)s\
"""

    def get_completion_args(self) -> tuple[list[str], str]:
        # The added letter makes a word of nothing, after a space.
        _, *args, last = split_arg_string(os.environ["TYPED"] + "x")
        self._typed = last[:-1]
        return args, last[:-1]

    def format_completion(self, item: CompletionItem) -> str:
        line, replaced = os.environ["TYPED"], os.environ["REPLACED"]
        quoted = line.removesuffix(replaced).endswith(("'", '"'))
        kept = len(self._typed) - len(replaced if quoted else re.sub(r"\\(.)", r"\1", replaced))
        rest = item.value[max(kept, 0) :]
        if not quoted:
            rest = re.sub(r"[^\w@:~/.,=+-]", r"\\\g<0>", rest)
        elif re.search(r"""['"$`\\!]""", rest):
            return ""
        return f"{item.type},{rest}"


SHELLS = {shell.name: add_completion_class(shell) for shell in (_Bash, _Zsh, _Fish)}

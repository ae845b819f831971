"""RSpec, which is read through the hook."""

from graphlemon.project.runners import Guarded
from graphlemon.project.runners.minitest import ruby_runner

RUNNER = ruby_runner(
    name="rspec",
    recognises=lambda program, arguments: (
        program == "rspec" or (program == "rake" and arguments[:1] == ["spec"])
    ),
    guarded=Guarded(
        files=r"\.rspec(-local)?",
        internals=r"\b(module|class) RSpec::Core::(Example|Reporter|Runner)\b",
        test_detection=r"\bdefined\?\(? ?(::)?RSpec\b",
    ),
)

"""Ruby: Bundler, and the hook that each Ruby loads, which reads all three of its runners."""

import re

from graphlemon.project.hooks import Hook
from graphlemon.project.rakefiles import RAKEFILES, rake_tasks
from graphlemon.project.stacks import Commands, Evidence, Stack, Tree

_SPEC = re.compile(r"spec/.*_spec\.rb")
_TEST = re.compile(r"test/(.*/)?(test_[^/]*|[^/]*_test)\.rb")
_EVERY_TEST = """ruby -Ilib -Itest -e 'Dir["test/**/{test_*,*_test}.rb"].sort.each { |f| \
require "./#{f}" }'"""
# With `--local`, Bundler asks no registry, and takes the gems that the machine has.
BUNDLE_INSTALL = "{ bundle install --local --no-cache >/dev/null 2>&1 || bundle install; }"


async def _detect(tree: Tree) -> Commands:
    gemfile = await tree.text("Gemfile") + await tree.text("gems.rb")
    rakefile = "".join([await tree.text(name) for name in RAKEFILES])
    launcher = "bundle exec " if gemfile else ""
    has_tests = any(map(_TEST.fullmatch, tree.files))
    is_rails = "bin/rails" in tree.files and "config/application.rb" in tree.files
    if any(map(_SPEC.fullmatch, tree.files)) and not await _is_minitest_spec(tree):
        test = f"{launcher}rspec"
    elif is_rails:
        test = f"{launcher}ruby bin/rails test"
    elif "test" in rake_tasks(rakefile) and any(path.endswith(".rb") for path in tree.files):
        # Bundler refuses to run a rake that the bundle lacks.
        gemspecs = [await tree.text(path) for path in tree.files if path.endswith(".gemspec")]
        bundled = re.search(r"\brake\b", "".join([gemfile, *gemspecs]))
        test = f"{launcher if bundled else ''}rake test"
    elif has_tests:
        test = launcher + _EVERY_TEST
    else:
        return Commands()  # A Gemfile alone may be for a web site, or for a tool that releases.
    evidence = Evidence.PROJECT_FILE if gemfile or rakefile else Evidence.TEST_FILES_ONLY
    return Commands(BUNDLE_INSTALL if gemfile else None, test, evidence)


async def _is_minitest_spec(tree: Tree) -> bool:
    return ".rspec" not in tree.files and "minitest" in await tree.text("spec/spec_helper.rb")


RUBY = Stack(
    _detect,
    r"\b(?:ruby|bundle|rake|rspec|rails)\b",
    priority=15,  # The package.json of a Rails application is for its assets.
    markers=r"Gemfile|gems\.rb|.+\.gemspec",
)

# RUBYOPT cannot hold a path with a space. RUBYLIB can, but a script may replace that.
_LOAD = """_hook=$_hooks/ruby/graphlemon_hook
case $_hooks in
*[[:space:]]*) _hook=graphlemon_hook; export RUBYLIB="${RUBYLIB:+$RUBYLIB:}$_hooks/ruby" ;;
esac
case $RUBYOPT in *graphlemon_hook*) ;; *) export RUBYOPT="$RUBYOPT -r$_hook" ;; esac"""
RUBY_HOOK = Hook(
    before=f"if command -v ruby >/dev/null && ! has_default RUBYOPT; then {_LOAD}; fi",
    files=("ruby/graphlemon_hook.rb",),
    shims=dict.fromkeys(("ruby", "bundle", "rake", "rspec"), f'{_LOAD}\nexec "$_name" "$@"'),
)

# Has minitest, test-unit and RSpec report every test, however they were started.
# Each Ruby of a test command loads this first. It requires nothing, since a gem that is loaded
# before Bundler has chosen the versions may be the wrong one.
module GraphlemonHook
  HOOKS = File.dirname(__dir__)
  TEST_PROGRAM = %r{rake_test_loader|_test\.rb\z|(\A|/)test_[^/]*\.rb\z}
  LIBRARY = %r{/gems/|/lib/ruby/|\A<|\A/usr/|\A#{Regexp.escape(HOOKS)}}

  # One run's file, and the marks around what the run prints.
  class Report
    def initialize(runner)
      ENV["GRAPHLEMON_RUNNER"] = runner # What the tests start does not report.
      @only = ENV["GRAPHLEMON_ONLY_#{runner.upcase}"]&.b&.split("\n")
      # Opened once, since tests may mock the file system or the clock.
      path = "#{HOOKS}/../#{Process.clock_gettime(Process::CLOCK_REALTIME, :nanosecond)}-#{$$}"
      @file, @note = [path, "#{path}.running"].map { |name| File.open(name, "wb") }
      @file.sync = @note.sync = true
      # Another program may be reading such a report.
      @streams = ARGV.grep(/json|junit/i).empty? ? [STDOUT, STDERR] : [STDERR]
      @running = []
      @file.write(mark("starts #{runner} #{Dir.pwd}/"))
    end

    def wants?(id)
      !@only || @only.any? { |name| id.b.end_with?(name) }
    end

    # Keeps a note of the tests that are under way, in case one of them hangs.
    def track(id, running)
      running ? @running << id.b : @running.delete(id.b)
      @note.rewind
      @note.truncate(@note.write(["graphlemon was running these tests:", *@running, ""].join("\n")))
    end

    # Each failure is a message and its backtrace.
    def record(id, status, failures = [], unloaded: false)
      track(id, false)
      texts = failures.map { |message, trace| json(describe(message, trace || [])) }.join(",")
      fields = %("status":"#{status}","failures":[#{texts}],"unloaded":#{unloaded})
      @file.write(%({"id":#{json(id)},#{fields}}\n))
    end

    def record_error(id, error)
      record(id, :failed, [[GraphlemonHook.title(error), error.backtrace]], unloaded: true)
    end

    def complete
      @complete = true
    end

    def close
      ending = mark("ends")
      @file.write(ending) if @complete
      ENV.delete("GRAPHLEMON_RUNNER")
    end

    private

    def mark(text)
      line = "# graphlemon: #{$$} #{text}\n"
      @streams.reject(&:closed?).each { |stream| stream.write(line) && stream.flush }
      line
    end

    # The statement tells apart two assertions of one test that fail with the same words.
    def describe(message, trace)
      own = trace.grep_v(LIBRARY).first(12)
      place = own.grep(%r{(test|spec)[^/]*\.rb:}).first&.match(/\A(.*?):(\d+)/)
      statement = place && "> #{GraphlemonHook.source(place[1], place[2].to_i)}"
      [message.to_s, *own.map { |frame| "    at #{frame}" }, *statement].map(&:b).join("\n")
    end

    def json(text)
      valid = text.dup.force_encoding("UTF-8").scrub
      %("#{valid.gsub(/["\\\x00-\x1f]/) { |one| format("\\u%04x", one.ord) }}")
    end
  end

  class << self
    attr_reader :report

    def reporting(runner)
      return yield(nil) if ENV["GRAPHLEMON_RUNNER"]

      begin
        @ran = true
        yield(@report = Report.new(runner))
      ensure
        @report&.close
        @report = nil
      end
    end

    def title(error)
      "#{error.class}: #{error.message}"
    end

    def source(file, line)
      File.file?(file) ? File.binread(file).lines[line - 1].to_s.strip : ""
    end

    # Minitest numbers its specs, and a new one would renumber those after it.
    def id_of(owner, method, name = method)
      file = owner.instance_method(method).source_location&.first if owner.method_defined?(method)
      [*(file && File.expand_path(file, START)), owner.name || owner, name.sub(/\Atest_\d{4}_/, "")].join("::")
    end

    # Minitest and test-unit run nothing once a file has failed to load.
    def note_broken_file(error)
      error = error.cause if error.is_a?(SystemExit)
      testing = TEST_PROGRAM.match?($0) || defined?(::Minitest::Test) || defined?(::Test::Unit::TestCase)
      return if @ran || !error || !testing

      places = [*error.message.b.lines.first(2), *error.backtrace&.reverse].grep_v(LIBRARY)
      file = places.map { |one| one.b[/\A[^:]*\.rb(?=:\d)/] }.compact.first
      reporting("minitest") do |report|
        report&.record_error(file ? File.expand_path(file, START.b) : "the tests did not load", error)
        report&.complete
      end
    end
  end
  START = Dir.pwd

  module ForMinitest
    def run(*)
      return super if ENV["GRAPHLEMON_RUNNER"]

      GraphlemonHook.reporting("minitest") do |report|
        ::Minitest::Runnable.runnables.each do |owner|
          owner.singleton_class.prepend(Narrowed) if ENV["GRAPHLEMON_ONLY_MINITEST"]
        end
        super
      end
    end

    def init_plugins(options)
      options[:fail_fast] = false # Rails reads this.
      super
      reporter.reporters.unshift(ForMinitest.listener(GraphlemonHook.report)) if GraphlemonHook.report
    end

    # Minitest 6 has the second name. An interrupted run does not return from it.
    %i[__run run_all_suites].each do |name|
      define_method(name) { |*given| super(*given).tap { GraphlemonHook.report&.complete } }
    end

    module Narrowed
      def runnable_methods
        super.select { |name| GraphlemonHook.report.wants?(GraphlemonHook.id_of(self, name.to_s)) }
      end
    end

    def self.listener(report)
      owners = ::Minitest::Runnable.runnables.group_by(&:name)
      # A result names its class, and two specs may have the same name.
      id = lambda do |owner, name|
        found = owners.fetch(owner, []).find { |one| one.method_defined?(name) }
        found ? GraphlemonHook.id_of(found, name.to_s) : "#{owner}::#{name}"
      end
      listener = ::Minitest::AbstractReporter.new
      # Under Rails, other processes run the tests, and name a test's class in several ways.
      listener.define_singleton_method(:prerecord) do |owner, name|
        report.track(id.call(owner.respond_to?(:name) ? owner.name : owner, name), true)
      end
      listener.define_singleton_method(:record) do |result|
        errors = result.failures.grep_v(::Minitest::Skip)
        failures = errors.map do |one|
          one.is_a?(::Minitest::UnexpectedError) ? [GraphlemonHook.title(one.error), one.backtrace] : [one.message, one.backtrace]
        end
        status = errors.any? ? :failed : result.skipped? ? :skipped : :passed
        owner = result.respond_to?(:klass) ? result.klass : result.class.name
        report.record(id.call(owner, result.name), status, failures)
      end
      listener
    end
  end

  module ForTestUnit
    def run
      GraphlemonHook.reporting("testunit") do |report|
        next super() unless report

        ForTestUnit.narrow(@suite, report) if ENV["GRAPHLEMON_ONLY_TESTUNIT"]
        ForTestUnit.listen(self, report)
        add_listener(::Test::Unit::TestSuite::FINISHED_OBJECT) do |suite|
          report.complete if suite.equal?(@suite) && !$!
        end
        super()
      end
    end

    def self.id_of(test)
      name = test.respond_to?(:local_name) ? test.local_name : test.method_name
      GraphlemonHook.id_of(test.class, test.method_name, name)
    end

    def self.narrow(suite, report)
      suite.tests.select! { |one| one.respond_to?(:tests) ? narrow(one, report) : report.wants?(id_of(one)) }
      suite.tests.any?
    end

    def self.listen(mediator, report)
      unit = ::Test::Unit
      failure = ->(fault) { [fault.message, fault.location] }
      is_failure = ->(fault) { fault.is_a?(unit::Failure) || fault.is_a?(unit::Error) }
      faults = nil
      mediator.add_listener(unit::TestCase::STARTED_OBJECT) do |test|
        faults = []
        report.track(id_of(test), true)
      end
      mediator.add_listener(unit::TestResult::FAULT) do |fault|
        next faults << fault if faults

        # It is a class's `startup` or `shutdown`.
        report.record(fault.test_name, :failed, [failure[fault]], unloaded: true) if is_failure[fault]
      end
      mediator.add_listener(unit::TestCase::FINISHED_OBJECT) do |test|
        failed, others = faults.grep_v(unit::Notification).partition(&is_failure)
        report.record(id_of(test), failed.any? ? :failed : others.any? ? :skipped : :passed, failed.map(&failure))
        faults = nil
      end
    end

    module GoesOn
      def attach_to_mediator(_mediator); end
    end
  end

  module ForRSpec
    def run(*)
      GraphlemonHook.reporting("rspec") do |report|
        super.tap { report&.complete unless ::RSpec.world.wants_to_quit }
      end
    end

    def run_specs(groups)
      if ENV["GRAPHLEMON_ONLY_RSPEC"] && (report = GraphlemonHook.report)
        groups.flat_map(&:descendants).each do |group|
          group.filtered_examples.select! { |example| report.wants?(ForRSpec.id_of(example)) }
        end
      end
      super
    end

    # RSpec words the title of a one-line example by how it ended, so its source stands for it.
    def self.id_of(example)
      about = example.metadata
      title = about[:description_args].join(" ")
      title = GraphlemonHook.source(about[:absolute_file_path], about[:line_number]) if title.empty?
      groups = example.example_group.parent_groups.reverse.map(&:description)
      [File.expand_path(about[:rerun_file_path], START), *groups, title].map(&:b).join(" > ")
    end

    module Listening
      def example_started(example)
        GraphlemonHook.report&.track(ForRSpec.id_of(example), true)
        super
      end

      { example_passed: :passed, example_pending: :skipped, example_failed: :failed }.each do |event, status|
        define_method(event) do |example|
          error = example.execution_result.exception if status == :failed
          errors = error.respond_to?(:all_exceptions) ? error.all_exceptions : [error].compact
          failures = errors.map { |one| [GraphlemonHook.title(one), one.backtrace] }
          GraphlemonHook.report&.record(ForRSpec.id_of(example), status, failures)
          super(example)
        end
      end

      def notify_non_example_exception(error, context)
        file = context[/loading (.+\.rb)/, 1]
        GraphlemonHook.report&.record_error(file ? File.expand_path(file, START) : context.strip, error)
        super
      end

      def fail_fast_limit_met?
        GraphlemonHook.report ? false : super
      end
    end
  end

  PATCHES = {
    "Minitest" => ->(found) { found.singleton_class.prepend(ForMinitest) },
    "Test::Unit::UI::TestRunnerMediator" => ->(found) { found.prepend(ForTestUnit) },
    "Test::Unit::AutoRunner::StopOnFailureListener" => ->(found) { found.prepend(ForTestUnit::GoesOn) },
    "RSpec::Core::Runner" => ->(found) { found.prepend(ForRSpec) },
    "RSpec::Core::Reporter" => ->(found) { found.prepend(ForRSpec::Listening) },
  }.freeze

  unless ENV["GRAPHLEMON_RUNNER"]
    ENV["PATH"] = "#{HOOKS}/bin:#{ENV["PATH"]}" # A shim has left it, and rake may start any runner.
    name_of = Module.instance_method(:name) # A class may have a `name` of its own.
    patch = ->(found) { PATCHES[name_of.bind(found).call]&.call(found) }
    ObjectSpace.each_object(Module).to_a.each(&patch) # What `ruby -r` names is loaded already.
    TracePoint.new(:class) { |point| patch.call(point.self) }.enable
    at_exit { note_broken_file($!) }
  end
end

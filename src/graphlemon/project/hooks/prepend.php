<?php
// Has PHPUnit, and the programs that take its options, report every test, however they were
// started. Each PHP of a test command runs this first.
(static function () {
    $words = $_SERVER['argv'] ?? [''];
    $isRunner = preg_match('/^((simple-)?phpunit[\d.-]*|pest|paratest)(\.phar)?$/', basename($words[0]));
    $asksOnly = preg_grep('/^(--(version|help|list-.*|.*-configuration|init)|-h|install)$/', $words);
    if (!$isRunner || $asksOnly || getenv('GRAPHLEMON_RUNNER')) {
        return;
    }
    putenv('GRAPHLEMON_RUNNER=phpunit'); // What the tests start does not report.
    $_SERVER['GRAPHLEMON_RUNNER'] = $_ENV['GRAPHLEMON_RUNNER'] = 'phpunit';
    $words = array_values(preg_grep('/^--(stop-on-[\w=-]+|bail)$/', $words, PREG_GREP_INVERT));
    // Takes an option out of the command, and gives its value.
    $take = static function ($names) use (&$words) {
        $pattern = "/\\x00(?:$names)[=\\x00]([^\\x00]*)/";
        $line = implode("\0", $words);
        $words = explode("\0", preg_replace($pattern, '', $line));
        return preg_match($pattern, $line, $found) ? $found[1] : null;
    };
    $pid = getmypid();
    $xml = $take('--log-junit') ?? __DIR__ . "/$pid.xml";
    $xml = $xml[0] === '/' ? $xml : getcwd() . "/$xml";
    $flags = ['--log-junit', $xml];
    $only = getenv('GRAPHLEMON_ONLY_PHPUNIT');
    if ($only && !preg_grep('/^--filter/', $words)) {
        array_push($flags, '--filter', $only);
    }

    // No option outranks a `stopOnFailure` in the settings, and their paths lead from their folder.
    $settings = $take('-c|--configuration');
    $usual = ['', '/phpunit.xml', '/phpunit.dist.xml', '/phpunit.xml.dist'];
    $file = current(array_filter(array_map(static function ($name) use ($settings) {
        return ($settings ?? '.') . $name;
    }, $usual), 'is_file'));
    $text = $file && !in_array('--no-configuration', $words) ? file_get_contents($file) : '';
    $text = preg_replace('/\sstopOn\w+\s*=\s*["\'](true|1)["\']/', '', $text, -1, $stops);
    $copy = $stops ? realpath(dirname($file)) . "/.graphlemon-$pid.xml" : null;
    if ($copy) {
        file_put_contents($copy, $text);
    }
    if ($copy ?? $settings) {
        array_push($flags, '--configuration', $copy ?? $settings);
    }
    array_splice($words, 1, 0, $flags);
    $GLOBALS['argv'] = $_SERVER['argv'] = $words;
    $GLOBALS['argc'] = $_SERVER['argc'] = count($words);

    $report = sprintf('%s/../../%.0f000-%d', __DIR__, microtime(true) * 1e6, $pid);
    $mark = static function ($text) use ($pid) {
        $line = "# graphlemon: $pid $text\n";
        file_put_contents('php://stdout', $line);
        file_put_contents('php://stderr', $line);
        return $line;
    };
    file_put_contents($report, $mark('starts phpunit ' . getcwd() . '/'));
    $began = time();
    register_shutdown_function(static function () use ($pid, $xml, $copy, $report, $mark, $began) {
        if (getmypid() !== $pid) {
            return; // A test has forked.
        }
        $error = error_get_last();
        clearstatcache();
        $text = is_file($xml) && filemtime($xml) >= $began - 1 ? file_get_contents($xml) : '';
        if (!$text && $error && $error['type'] & (E_ERROR | E_PARSE | E_COMPILE_ERROR)) {
            $text = "{$error['file']}\n{$error['message']} ({$error['file']}:{$error['line']})";
        }
        $end = $mark('ends');
        file_put_contents($report, $text ? "$text\n$end" : '', FILE_APPEND);
        if ($copy) {
            unlink($copy);
        }
    });
})();

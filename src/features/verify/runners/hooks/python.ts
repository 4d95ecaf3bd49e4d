// What runs inside pytest and unittest. It writes the lines that formats/events.ts reads.
import { source } from './source.ts';

/**
 * Every Python process loads this. A plugin named in PYTEST_ADDOPTS would fail the run wherever PYTHONPATH is replaced,
 * whereas this is then merely not loaded.
 */
export const SITE_CUSTOMIZE = source`
import os, sys

HERE = os.path.dirname(__file__)
FOLDER = os.path.dirname(HERE)


class AfterImport:
    hooks = {"_pytest.config": "hook_pytest", "unittest.runner": "hook_unittest"}

    def find_spec(self, name, path=None, target=None):
        hook = self.hooks.pop(name, None)
        if not hook:
            return None
        from importlib.util import find_spec
        spec = find_spec(name)
        if spec and hasattr(spec.loader, "get_data"):
            execute = spec.loader.exec_module

            def exec_module(module):
                execute(module)
                scope = {"FOLDER": FOLDER, "is_own": is_own, "__name__": "heddle_hooks"}
                with open(HERE + "/hooks.txt") as file:
                    exec(compile(file.read(), "<heddle>", "exec"), scope)
                scope[hook](module)

            spec.loader.exec_module = exec_module
        return spec


def is_own(path):
    return str(path).startswith(ROOT) and "-packages/" not in str(path)


def install():
    from importlib.machinery import SourceFileLoader
    path_stats = SourceFileLoader.path_stats

    # Bytecode is trusted by a file's size and the second of its last change, which two versions can share.
    def without_bytecode(self, path):
        if is_own(path):
            raise OSError
        return path_stats(self, path)

    SourceFileLoader.path_stats = without_bytecode
    sys.meta_path.insert(0, AfterImport())
    if FOLDER + "/bin" not in os.environ.get("PATH", "").split(":"):
        os.environ["PATH"] = FOLDER + "/bin:" + os.environ.get("PATH", "")


sys.path[:] = [entry for entry in sys.path if os.path.normpath(entry) != HERE]
if os.environ.get("HEDDLE_TESTS") and sys.version_info >= (3, 6):
    with open(FOLDER + "/root") as file:
        ROOT = file.read().rstrip("\n") + "/"
    install()

# This file stands in front of the installation's own.
this = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    sys.modules["sitecustomize"] = this
`;

export const PYTHON_HOOKS = source`
import os, sys
from json import dumps

with open(FOLDER + "/only") as file:
    ONLY = set(file.read().splitlines())


def is_wanted(path):
    return not ONLY or os.path.realpath(str(path)) in ONLY


def begin(runner):
    """Takes the hooks out of the environment, and gives a way to report. Only the outermost runner gets one."""
    if not os.environ.pop("HEDDLE_TESTS", None):
        return None
    python, node = FOLDER + "/python", '--require "%s/preload.cjs" ' % FOLDER
    for name, part in ("PATH", FOLDER + "/bin:"), ("PYTHONPATH", python + ":"), ("PYTHONPATH", python), ("NODE_OPTIONS", node):
        rest = os.environ.pop(name, "").replace(part, "")
        if rest:
            os.environ[name] = rest
    name = "%d.%d.%s" % (len(os.listdir(FOLDER + "/reports")), os.getpid(), runner)
    report = open(FOLDER + "/reports/" + name, "ab", 0)
    __import__("atexit").register(report.close)

    def write(**event):
        report.write((dumps(event) + "\n").encode())

    write(open="")
    return write


def hook_pytest(module):
    get_config = module.get_config

    def with_plugin(*args, **kwargs):
        config = get_config(*args, **kwargs)
        write = begin("pytest")
        if write:
            config.pluginmanager.register(pytest_plugin(config, write), "heddle")
        return config

    module.get_config = with_plugin


def pytest_plugin(config, write):
    import pytest
    from _pytest.assertion import rewrite
    read_pyc = rewrite._read_pyc
    rewrite._read_pyc = lambda source, *args, **kwargs: None if is_own(source) else read_pyc(source, *args, **kwargs)
    results, left, paths = {}, {}, {}

    def file_of(nodeid):
        name = nodeid.split("::")[0]
        return paths.get(nodeid) or os.path.normpath(os.path.join(str(getattr(config, "rootpath", None) or config.rootdir), name))

    def why(report):
        crash = getattr(report.longrepr, "reprcrash", None)
        return ((crash.message + "\n\n" if crash else "")[:2000] + report.longreprtext[-4000:])

    class Plugin:
        @pytest.hookimpl(tryfirst=True)
        def pytest_configure(self):
            config._inicache["cache_dir"] = FOLDER + "/cache"
            config.option.maxfail = 0
            config.option.continue_on_collection_errors = True
            for name in "stepwise", "stepwise_skip", "update_snapshots", "snapshot_update", "force_regen", "regen_all":
                if getattr(config.option, name, False):
                    setattr(config.option, name, False)
            # The workers of xdist read the arguments again.
            given = getattr(config, "invocation_params", None)
            if given and getattr(config.option, "numprocesses", None) and "--" not in given.args:
                object.__setattr__(given, "args", (*given.args, "--maxfail=0", "--continue-on-collection-errors"))

        @pytest.hookimpl(tryfirst=True)
        def pytest_sessionstart(self):
            # The cache has its folder by now, and the header need not name it.
            config._inicache.pop("cache_dir", None)

        def pytest_collectreport(self, report):
            if report.failed and (is_wanted(file_of(report.nodeid)) or os.path.isdir(file_of(report.nodeid))):
                is_folder = os.path.isdir(file_of(report.nodeid))
                write(broken="" if is_folder else file_of(report.nodeid), message=report.longreprtext[-4000:])

        @pytest.hookimpl(tryfirst=True)
        def pytest_make_collect_report(self, collector):
            if isinstance(collector, pytest.Module) and not isinstance(collector, pytest.Package) and not is_wanted(path_of(collector)):
                return pytest.CollectReport(collector.nodeid, "passed", None, [])

        def pytest_collection_finish(self, session):
            for item in session.items:
                path = paths[item.nodeid] = path_of(item)
                left[path] = left.get(path, 0) + 1
            for path in () if config.option.collectonly else left:
                write(open=path)

        def pytest_runtest_logreport(self, report):
            status, message = results.get(report.nodeid, ("passed", None))
            if report.failed and status != "failed":
                status, message = "failed", why(report)
            elif report.skipped and status == "passed" and not hasattr(report, "context"):
                status = "skipped"
            results[report.nodeid] = status, message
            # A worker of xdist that crashes reports no teardown.
            if report.when in ("teardown", "???"):
                del results[report.nodeid]
                path = file_of(report.nodeid)
                write(group=path, names=report.nodeid.split("::", 1)[1:], status=status, message=message)
                left[path] = left.get(path, 0) - 1
                if left[path] == 0:
                    write(close=path)

        def pytest_sessionfinish(self, session, exitstatus):
            if ONLY and exitstatus == 5:
                session.exitstatus = 0
            if exitstatus in (0, 1, 5):
                write(close="")

    return Plugin()


def path_of(node):
    return str(getattr(node, "path", None) or node.fspath)


def hook_unittest(module):
    run = module.TextTestRunner.run

    def reporting(runner, suite):
        write = begin("unittest")
        if not write:
            return run(runner, suite)
        make_result = runner._makeResult
        runner.failfast = False
        left = {}
        narrow(suite, left)
        for path in left:
            write(open=path)
        runner._makeResult = lambda: listen(make_result(), write, left)
        result = run(runner, suite)
        for path in [*left, ""]:
            write(close=path)
        return result

    module.TextTestRunner.run = reporting


def is_stand_in(test):
    """For a module that did not load, or a fixture that failed."""
    return type(test).__module__ in ("unittest.loader", "unittest.suite")


def file_of_test(test):
    name = type(test).__module__
    if name == "unittest.loader":
        stem = test._testMethodName.replace(".", "/")
        found = (os.path.abspath(os.path.join(folder, stem + ".py")) for folder in sys.path)
        return next(filter(os.path.isfile, found), "")
    if name in ("unittest.suite", "doctest"):
        name = test.id().split("(")[-1].rstrip(")")
        while name and name not in sys.modules:
            name = name.rpartition(".")[0]
    path = getattr(sys.modules.get(name), "__file__", None)
    return os.path.abspath(path) if path else ""


def narrow(suite, left):
    """Drops the tests that are not wanted, and counts the others by file."""
    if hasattr(suite, "_tests"):
        suite._tests = [test for test in suite._tests if narrow(test, left)]
        return True
    path = file_of_test(suite)
    if path and not is_wanted(path):
        return False
    left[path] = left.get(path, 0) + 1
    return True


def listen(result, write, left):
    outcome = {}

    def after(name, listener):
        method = getattr(result, name)

        def both(*args):
            method(*args)
            listener(*args)

        setattr(result, name, both)

    def failed(test, error=None):
        message = result._exc_info_to_string(error, test)[-4000:] if error else "It was expected to fail."
        if is_stand_in(test):
            write(broken=file_of_test(test), message=message)
        else:
            outcome.setdefault("message", message)
            outcome["status"] = "failed"

    def stopped(test):
        path = file_of_test(test)
        if not is_stand_in(test):
            name = test.id()
            prefix = type(test).__module__ + "."
            names = [name[len(prefix):].replace(".", "::", 1) if name.startswith(prefix) else name]
            write(group=path, names=names, status=outcome.get("status", "skipped"), message=outcome.get("message"))
        outcome.clear()
        left[path] = left.get(path, 0) - 1
        if path and left[path] == 0:
            write(close=path)

    for name in "addError", "addFailure", "addUnexpectedSuccess":
        after(name, failed)
    after("addSuccess", lambda test: outcome.setdefault("status", "passed"))
    after("addSubTest", lambda test, subtest, error: failed(test, error) if error else outcome.setdefault("status", "passed"))
    after("stopTest", stopped)
    return result
`;

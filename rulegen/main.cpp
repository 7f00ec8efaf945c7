// pleat-rules: the command line.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "core/command/command_line.h"
#include "core/support/c_names.h"
#include "core/support/files.h"
#include "rulegen/emit/dialect_matchers.h"
#include "rulegen/emit/dialect_page.h"
#include "rulegen/emit/emit.h"
#include "rulegen/emit/layout.h"
#include "rulegen/prove/doubt.h"
#include "rulegen/prove/verify_dialects.h"
#include "rulegen/terminate/additions.h"
#include "rulegen/terminate/check.h"
#include "rulegen/terminate/dialect_check.h"

namespace pleat {
namespace {

namespace fs = std::filesystem;

struct Arguments {
    std::vector<std::string> paths;
    std::string shipped;
    std::string cache_folder;
    bool no_cache = false;
    bool json = false;
    bool requires_proofs = false;
    bool check_only = false;
    bool is_own_ir = false;
    std::string output;
    std::string prefix = "generated";
    WorkerLimits limits{usable_cores()};

    std::vector<SourcePtr> shipped_files() const {
        return shipped.empty() ? std::vector<SourcePtr>() : read_rule_files({shipped});
    }
    DialectBook read(Context& context, std::vector<SourcePtr> files) const {
        return read_additions(context, std::move(files), shipped_files());
    }

    ProofCache cache() const {
        if (no_cache) return ProofCache();
        if (!cache_folder.empty()) return ProofCache(cache_folder);
        for (const auto& [variable, below] :
             {std::pair("XDG_CACHE_HOME", "pleat"), std::pair("HOME", ".cache/pleat")}) {
            if (const char* folder = std::getenv(variable); folder != nullptr && *folder != '\0')
                return ProofCache(fs::path(folder) / below);
        }
        return ProofCache();
    }
};

void print_json(const RuleVerdict& verdict) {
    nlohmann::ordered_json line{{"rule", verdict.rule->name},
                                {"status", status_names[static_cast<size_t>(verdict.status)]}};
    if (verdict.floats == FloatModel::Reals) line["over"] = "reals";
    if (verdict.status >= Status::Unknown)
        line[verdict.status == Status::Refuted ? "counterexample" : "reason"] = verdict.detail;
    fmt::print("{}\n", line.dump());
    std::fflush(stdout);
}

void warn(const std::vector<Diagnostic>& warnings) {
    std::fflush(stdout);
    for (const Diagnostic& each : warnings) fmt::print(stderr, "{}\n", render(each, "warning"));
}

void verify_command(const Arguments& arguments) {
    Context context;
    const DialectBook book = arguments.read(context, read_rule_files(arguments.paths));
    warn(find_likely_slips(book.native));
    VerifyOptions options{arguments.cache(), arguments.limits, arguments.output, nullptr};
    if (!arguments.output.empty()) fs::create_directories(arguments.output);
    const bool shows_progress = isatty(STDERR_FILENO) != 0;
    const auto show = [&](std::string_view line) {
        if (shows_progress) fmt::print(stderr, "\r\033[K{}", line);
    };
    options.progress = [&](size_t done, size_t all) {
        show(done < all ? fmt::format("proving {} of {}", done + 1, all) : "");
    };
    std::array<int, status_names.size()> counts{};
    int over_reals = 0;
    ErrorList errors;
    std::vector<Diagnostic> warnings;
    options.report = [&](const RuleVerdict& verdict) {
        const bool is_inexact =
            verdict.status == Status::Proved && verdict.floats == FloatModel::Reals;
        (is_inexact ? over_reals : counts[static_cast<size_t>(verdict.status)])++;
        if (arguments.json) {
            show("");
            print_json(verdict);
        }
        const std::optional<Diagnostic> doubt = doubt_about(verdict);
        const bool is_allowed = verdict.status == Status::Tested && !arguments.requires_proofs;
        if (doubt) is_allowed ? warnings.push_back(*doubt) : errors.add(*doubt);
    };
    verify(book.native, options);
    verify_dialects(book, options, options.report);
    const auto [proved, tested, unknown, refuted] = counts;
    if (!arguments.json)
        fmt::print("{} proved, {}{} tested, {} refuted, {} unknown\n", proved,
                   over_reals > 0 ? fmt::format("{} proved over the reals, ", over_reals) : "",
                   tested, refuted, unknown);
    warn(warnings);
    errors.throw_if_any();
}

void report_firing(const RulesetText& ruleset, const RulesetText& whole) {
    const auto [warnings, untried] = try_on_own_patterns(whole, ruleset.rules.size());
    const auto count = std::ranges::count(ruleset.rules, false, &Rule::is_lemma);
    if (warnings.empty() && untried.empty()) {
        fmt::print("ruleset {} terminates, and none of its {} rules is dead\n", ruleset.name,
                   count);
        return;
    }
    fmt::print("ruleset {} terminates, and {} of its {} rules were seen to fire{}{}\n",
               ruleset.name, count - std::ssize(warnings) - std::ssize(untried), count,
               untried.empty() ? "" : "; no example was found for ", fmt::join(untried, ", "));
    warn(warnings);
}

void check_command(const Arguments& arguments) {
    Context context;
    const DialectBook book = arguments.read(context, read_rule_files(arguments.paths));
    warn(find_likely_slips(book.native));
    ErrorList errors;
    for (const RulesetText& ruleset : book.native.rulesets) {
        const RulesetText whole =
            as_it_runs(ruleset, book.native, context, arguments.shipped_files());
        std::vector<Diagnostic> faults = find_dead_rules(ruleset);
        if (faults.empty()) faults = check_termination(whole, arguments.cache());
        if (faults.empty()) report_firing(ruleset, whole);
        for (const Diagnostic& fault : faults) errors.add(fault);
    }
    for (const DialectRuleset& ruleset : book.rulesets) {
        std::vector<Diagnostic> faults = find_dead_rules(ruleset);
        if (faults.empty()) faults = check_termination(ruleset, arguments.cache());
        if (faults.empty())
            fmt::print("ruleset {} terminates, and none of its {} rules is dead\n", ruleset.name,
                       ruleset.rules.size());
        for (const Diagnostic& fault : faults) errors.add(fault);
    }
    errors.throw_if_any();
}

// By file name.
std::map<std::string, std::string> generated(const Arguments& arguments) {
    Context context;
    const std::vector<SourcePtr> files = read_rule_files(arguments.paths);
    const DialectBook book = arguments.read(context, files);
    constexpr const char* hint = "rulesets in dialects are compiled apart, with OWN_IR or --own-ir";
    if (!arguments.is_own_ir) {
        if (!book.rulesets.empty())
            throw Error(book.rulesets.front().where, "this ruleset is in a dialect", hint);
        return emit_matchers(book.native, files, arguments.prefix,
                             arguments.shipped.empty() ? Interface::Private : Interface::Public);
    }
    for (const RulesetText& ruleset : book.native.rulesets) {
        if (!ruleset.rules.empty())
            throw Error(ruleset.rules.front().where, "this rule is in no dialect", hint);
    }
    return {{arguments.prefix + ".h", emit_dialect_matchers(book, arguments.prefix)}};
}

void generate_command(const Arguments& arguments) {
    if (is_taken_in_c_source(arguments.prefix))
        throw CLI::ValidationError("--name", "C++ has another use for '" + arguments.prefix + "'");
    for (const auto& [name, text] : generated(arguments)) {
        const fs::path path = fs::path(arguments.output) / name;
        fs::create_directories(path.parent_path());
        // An untouched file is not compiled again.
        if (!fs::exists(path) || read_file(path) != text) write_file(path, text);
    }
}

void fmt_command(const Arguments& arguments) {
    ErrorList errors;
    for (const SourcePtr& file : read_rule_files(arguments.paths)) {
        errors.attempt([&] {
            const std::string text = formatted(file);
            if (text == file->text) return;
            if (!arguments.check_only) return write_file(file->name, text);
            const auto differs = static_cast<uint32_t>(std::ranges::mismatch(file->text, text).in1 -
                                                       file->text.begin());
            throw Error({file, differs, differs}, "the layout is not canonical",
                        "pleat-rules fmt mends it");
        });
    }
    errors.throw_if_any();
}

void doc_command(const Arguments& arguments) {
    Context context;
    const std::string page =
        reference_page(arguments.read(context, read_rule_files(arguments.paths)));
    arguments.output.empty() ? fmt::print("{}", page) : write_file(arguments.output, page);
}

void describe(CLI::App& app, Arguments& arguments) {
    const auto command = [&](const char* name, const char* purpose, const char* example,
                             void (*run)(const Arguments&)) {
        CLI::App* added = app.add_subcommand(name, purpose)
                              ->footer(fmt::format("Example:\n  pleat-rules {} {}", name, example));
        added->add_option("paths", arguments.paths, "Rule files, or folders of them")->required();
        return added->callback([&arguments, run] { run(arguments); });
    };
    CLI::App* verify = command("verify", "Prove each rule sound, or show a counterexample",
                               "rules/simplify", verify_command);
    verify->add_flag("--json", arguments.json, "Print one object a rule");
    verify->add_flag("--require-proofs", arguments.requires_proofs,
                     "Fail on a rule that is only tested, in place of a warning");
    verify->add_option("--dump-smt", arguments.output,
                       "Write each query to this folder as SMT-LIB");
    verify
        ->add_option("-j,--jobs", arguments.limits.processes,
                     "Queries to run at once (default: one a core)")
        ->check(CLI::Range(1, 1024));
    verify
        ->add_option("--time-limit", arguments.limits.cpu_seconds,
                     "Processor seconds after which a query is stopped")
        ->check(CLI::Range(0.0, 1e6))
        ->capture_default_str();
    CLI::App* check = command("check", "Show that each ruleset terminates and that no rule is dead",
                              "rules/simplify my.rules", check_command);
    for (CLI::App* each : {verify, check}) {
        each->add_flag("--no-cache", arguments.no_cache,
                       "Neither read nor write remembered proofs");
        each->add_option("--cache", arguments.cache_folder,
                         "Where proofs are remembered (default: ~/.cache/pleat)");
    }
    CLI::App* generate = command("generate", "Write C++ matchers; this proves nothing",
                                 "rules/simplify -o matchers", generate_command);
    generate->add_option("-o,--output", arguments.output, "The folder to write to")->required();
    generate->add_flag("--own-ir", arguments.is_own_ir,
                       "Write one header of templates, for rulesets in dialects");
    const auto is_identifier = [](const std::string& name) {
        const bool is_plain = std::ranges::all_of(
            name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
        return is_plain && !name.empty() && std::isdigit(name[0]) == 0 ? ""
                                                                       : "must be a C++ identifier";
    };
    generate
        ->add_option("--name", arguments.prefix, "The namespace, and the start of each file's name")
        ->check(is_identifier)
        ->capture_default_str();
    command("fmt", "Rewrite files in the canonical layout", "--check rules", fmt_command)
        ->add_flag("--check", arguments.check_only,
                   "Change nothing, and fail if a file would change");
    CLI::App* doc =
        command("doc", "Print a reference page in Markdown", "rules -o rules.md", doc_command);
    doc->add_option("-o,--output", arguments.output, "Write it to this file");
    for (CLI::App* each : {verify, check, generate, doc}) {
        each->add_option("--shipped", arguments.shipped,
                         "The folder of Pleat's own rules, which these add to");
    }
}

}  // namespace
}  // namespace pleat

int main(int argc, char** argv) {
    pleat::Arguments arguments;
    return pleat::run_command_line("pleat-rules", "Proves, checks and compiles Pleat's rule files.",
                                   argc, argv,
                                   [&](CLI::App& app) { pleat::describe(app, arguments); });
}

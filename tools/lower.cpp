#include <fmt/format.h>

#include <algorithm>

#include "core/compile/simplify.h"
#include "core/elaborate/program.h"
#include "core/rules/rule.h"
#include "core/syntax/print.h"
#include "passes/arrays/dot.h"
#include "passes/passes.h"
#include "tools/commands.h"
#include "tools/lowering.h"

#ifdef PLEAT_HAS_BACKEND
#include "backend/backend.h"
#endif

namespace pleat {
namespace {

struct Options : LoweringOptions {
    std::vector<std::string> passes;
    std::vector<std::string> rule_files;
    std::string after;
    std::string triple;
    std::string cpu;
    bool time = false;
    bool dot = false;
};

void draw(const Options& options, Compilation& compilation) {
    options.run(compilation, {pass_named("combine"), pass_named("inline")});
    const std::string before = dot_cluster(compilation, "before");
    compilation.remarks.clear();
    options.run(compilation, {pass_named("fuse")});
    fmt::print("digraph \"{}\" {{\n{}{}}}\n", compilation.pipeline.name, before,
               dot_cluster(compilation, "after"));
}

// A ruleset of the user's hides a pass of its name.
Pass pass_called(const std::string& name, const RuleBook& book) {
    const auto text = std::ranges::find(book.rulesets, name, &RulesetText::name);
    if (text == book.rulesets.end()) return pass_argument("--passes", name);
    Ruleset rules(name, text->options);
    for (const Rule& rule : text->rules) rules.add(rule);
    return ruleset_pass(std::move(rules));
}

void lower(const Options& options) {
    Context context;
    declare_operators(context);
    const RuleBook book = read_rules(context, read_rule_files(options.rule_files));
    Compilation compilation(parse_pipeline(context, read_source(options.file)));
#ifdef PLEAT_HAS_BACKEND
    if (!options.triple.empty() || !options.cpu.empty())
        compilation.target = traits_of({options.triple, options.cpu});
#endif
    if (options.dot) return draw(options, compilation);
    std::vector<Pass> passes = !options.passes.empty()
                                   ? std::vector<Pass>()
                                   : options.passes_from(compilation.pipeline.level);
    for (const std::string& name : options.passes) {
        if (name != "none") passes.push_back(pass_called(name, book));
    }
    if (!options.after.empty()) {
        const auto last =
            std::ranges::find(passes, pass_argument("--after", options.after).name, &Pass::name);
        if (last == passes.end())
            throw CLI::ValidationError(
                "--after", fmt::format("{} is not among the passes that would run", options.after));
        passes.erase(last + 1, passes.end());
    }
    PassHooks hooks{.verifies = true, .after = nullptr};
    if (options.time)
        hooks.after = [](const Pass& pass, double seconds) {
            fmt::print(stderr, "{:>10.6f} s  {}\n", seconds, pass.name);
        };
    options.run(compilation, passes, hooks);
    const OracleCounts& counts = compilation.oracle.counts();
    if (options.time)
        fmt::print(stderr, "oracle: {} by facts, {} by Z3, {} from the cache\n", counts.by_facts,
                   counts.by_solver, counts.from_cache);
    fmt::print("{}", to_string(compilation.pipeline));
}

}  // namespace

void add_lower_command(CLI::App& app) {
    const auto options = std::make_shared<Options>();
    CLI::App* command = app.add_subcommand("lower", "Run passes and print the IR");
    std::string footer =
        "Examples:\n  pleat lower blur.pleat --after fold_storage --explain\n  pleat lower "
        "loops.pleat --passes slide,simplify\n\nPasses, in order:";
    for (const Pass& pass : standard_passes())
        footer += fmt::format("\n  {:<18}{}{}", pass.name, pass.description,
                              pass.is_optional ? " (optional)" : "");
    command->footer(footer);
    options->add_to(*command);
    command->add_option("--passes", options->passes, "Run just these passes or rulesets, or none")
        ->allow_extra_args(false)
        ->delimiter(',')
        ->excludes("--without");
    command
        ->add_option("--rules", options->rule_files,
                     "Let --passes name the rulesets of this file, unproved and with no rebuild")
        ->allow_extra_args(false)
        ->needs("--passes");
    command->add_option("--after", options->after, "Stop after this pass");
#ifdef PLEAT_HAS_BACKEND
    command->add_option("--target", options->triple, "Lower as build does for this triple");
    command->add_option("--cpu", options->cpu, "Lower as build does for this processor, or native");
#endif
    command->add_flag("--time", options->time, "Print the time of each pass, on standard error");
    command
        ->add_flag("--dot", options->dot,
                   "Draw the array operations before and after fusion, for Graphviz")
        ->excludes("--passes", "--after", "--without", "--time");
    command->callback([options] { lower(*options); });
}

}  // namespace pleat

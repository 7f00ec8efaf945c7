#include "tools/lowering.h"

#include <fmt/format.h>

#include "core/compile/warnings.h"
#include "passes/passes.h"

namespace pleat {

Pass pass_argument(const std::string& option, const std::string& name) {
    try {
        return pass_named(name);
    } catch (const Error& error) {
        throw CLI::ValidationError(
            option, error.diagnostics()[0].message + "; " + error.diagnostics()[0].hint);
    }
}

void LoweringOptions::add_to(CLI::App& command) {
    command.add_option("file", file, "A program, or IR at any level")->required();
    command
        .add_option("--without", without,
                    "Leave out an optional pass, such as slide or fold_storage")
        ->allow_extra_args(false)
        ->delimiter(',');
    command.add_option("--effort", effort, "Multiply the budget of steps that each pass has")
        ->check(CLI::Range(1e-6, 1e6));
    command.add_flag("--explain", explain,
                     "Say what the passes decided and why, on standard error");
    command.add_flag(
        "--fast-math", has_fast_math,
        "Let floats be contracted, regrouped and approximated, as if they were real numbers");
}

std::vector<Pass> LoweringOptions::passes_from(Level level) const {
    std::vector<Pass> passes = standard_passes(level);
    for (const std::string& name : without) {
        if (!pass_argument("--without", name).is_optional)
            throw CLI::ValidationError(
                "--without", fmt::format("a program cannot be compiled without {}", name));
        std::erase_if(passes, [&](const Pass& pass) { return pass.name == name; });
    }
    return passes;
}

void LoweringOptions::run(Compilation& compilation, const std::vector<Pass>& passes,
                          const PassHooks& hooks) const {
    compilation.effort = effort;
    ErrorList errors;
    compilation.floats = has_fast_math ? FloatModel::Reals : FloatModel::Exact;
    errors.attempt([&] { run_passes(compilation, passes, hooks); });
    for (const auto& [pass, where, message, is_warning] : compilation.remarks) {
        if (explain && !is_warning)
            fmt::print(stderr, "{}: {}: {}\n", to_string(where), pass, message);
    }
    for (const Remark& each : distinct_warnings(compilation.remarks))
        fmt::print(stderr, "{}\n", render({each.where, each.message, ""}, "warning"));
    errors.throw_if_any();
}

}  // namespace pleat

#include "passes/passes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/compile/index_filters.h"
#include "core/compile/pass_rewriter.h"
#include "core/compile/simplify.h"
#include "core/compile/widen_indices.h"
#include "core/rules/additions.h"

namespace pleat {
namespace {

std::optional<Ruleset> shipped_ruleset(std::string_view name) {
    for (const CompiledRuleset* ruleset : shipped_rulesets()) {
        if (ruleset->name == name && !is_step(name)) return Ruleset(*ruleset);
    }
    return std::nullopt;
}

// The rule `pure_let` would do this too, but only after it had simplified the body, and would then
// start on that again: once for each let around a statement.
Term without_pure_lets(Term body) {
    return transform(body, Op::Let, [](Term each) {
        const auto [variable, value, rest] = Let::of(each);
        return Match::pure(value) ? substitute(rest, variable, value) : each;
    });
}

void simplify(Compilation& compilation) {
    compilation.pipeline.body = compilation.simplify(without_pure_lets(compilation.pipeline.body));
}

void tighten_forks(Compilation& compilation) {
    if (compilation.pipeline.body.contains(task_ops))
        ruleset_pass(*shipped_ruleset("tighten_forks")).run(compilation);
}

void lower_arithmetic(Compilation& compilation) {
    Ruleset rules = *shipped_ruleset("lower_arithmetic");
    widen_indices(compilation);
    rules.set_guard("machine.holds", [](Terms arguments) { return is_held(arguments.front()); });
    PassRewriter rewriter(compilation, rules);
    rewriter.filter(keeps_marks);
    Pipeline& pipeline = compilation.pipeline;
    pipeline.body = compilation.widened = rewriter(pipeline.body);
    // The backend computes shapes too, to see whether arguments overlap.
    for (auto* group : {&pipeline.inputs, &pipeline.outputs}) {
        for (Parameter& parameter : *group) {
            for (Term& size : parameter.shape) {
                if (size.contains(bit(Op::Div) | bit(Op::Mod))) size = rewriter(size);
            }
        }
    }
}

}  // namespace

std::vector<Pass> standard_passes(Level from) {
    using enum Level;
    constexpr bool optional = true;
    std::vector<Pass> passes{
        {"combine", "Applies the rules for arrays, and puts each array operation in one form",
         Arrays, Arrays, combine},
        {"inline", "Substitutes each stage that has no schedule into its readers", Arrays, Arrays,
         inline_stages},
        {"fuse", "Joins array operations, so that arrays between them need no storage", Arrays,
         Arrays, fuse, optional},
        {"build_loops", "Makes a loop nest for each stage, over the region that its readers need",
         Arrays, Loops, build_loops},
        {"check_bounds", "Makes each access outside an input or output an error", Loops, Loops,
         check_bounds},
        {"check_overflow", "Makes each overflow of the program's own arithmetic an error", Loops,
         Loops, check_overflow},
        {"slide", "Computes only what earlier iterations have not", Loops, Loops, slide, optional},
        {"fold_storage", "Keeps only the live window of an array, in a circular buffer", Loops,
         Loops, fold_storage, optional},
        {"ring_buffers", "Lets the iterations of a loop take turns in the slots of a ring", Loops,
         Loops, ring_buffers, optional},
        {"fork_async", "Runs each async producer as a task beside its consumers", Loops, Loops,
         fork_async, optional},
        {"split_tuples", "Gives each part of a tuple an array of its own", Loops, Loops,
         split_tuples},
        {"flatten", "Turns coordinates into positions in memory", Loops, Flat, flatten},
        {"simplify", "Applies the rules for expressions and statements", {}, {}, simplify},
        {"tighten_forks", "Widens acquires, and takes out of forks what need not be in them", Flat,
         Flat, tighten_forks, optional},
        {"hoist_storage", "Moves allocations out of loops, and small ones to the stack", Flat, Flat,
         hoist_storage, optional},
        {"fill_registers",
         "Joins the groups of a vectorised loop where the machine's vectors are wider", Flat, Flat,
         fill_registers, optional},
        {"partition_loops", "Frees the steady part of a loop from boundary tests", Flat, Flat,
         partition_loops, optional},
        {"check_requests", "Warns of each directive for a loop that has come to nothing", Flat,
         Flat, check_requests, optional},
        {"join_vector_loops", "Makes one vectorised loop of two that are nested", Flat, Flat,
         join_vector_loops, optional},
        {"relax_atomics",
         "Keeps partial results in lanes, and drops an atomic that nothing can meet", Flat, Flat,
         relax_atomics, optional},
        {"carry_windows", "Keeps in registers a window that slides along vectors", Flat, Flat,
         carry_windows, optional},
        {"straighten_lanes",
         "Takes quotients and remainders of the counter out of vectorised loops", Flat, Flat,
         straighten_lanes, optional},
        {"mask_tails", "Makes the last group of a vectorised loop a vector with some lanes off",
         Flat, Flat, mask_tails, optional},
        {"unroll", "Writes out the iterations of unrolled loops", Flat, Flat, unroll, optional},
        {"vectorize", "Turns vectorised loops into vector operations", Flat, Flat, vectorize,
         optional},
        {"simplify", "Applies the rules for expressions and statements", {}, {}, simplify},
        ruleset_pass(*shipped_ruleset("lower_vectors")),
        {"fast_math", "With --fast-math, contracts, regroups and approximates floats", Flat, Flat,
         [](Compilation& compilation) { fast_math(compilation, *shipped_ruleset("fast_math")); },
         optional},
        {"carry_loads", "Keeps in registers what the next iteration would load again", Flat, Flat,
         carry_loads, optional},
        {"lower_arithmetic", "Puts indices and division in terms of the machine's arithmetic", Flat,
         Flat, lower_arithmetic},
    };
    passes.erase(passes.begin(), std::ranges::find(passes, from, &Pass::takes));
    return passes;
}

Pass pass_named(std::string_view name) {
    std::vector<std::string> names;
    for (const Pass& pass : standard_passes()) {
        if (pass.name == name) return pass;
        if (std::ranges::count(names, pass.name) == 0) names.push_back(pass.name);
    }
    if (const std::optional<Ruleset> rules = shipped_ruleset(name)) return ruleset_pass(*rules);
    throw Error({}, fmt::format("no pass is called '{}'", name),
                fmt::format("the passes are {}", fmt::join(names, ", ")));
}

}  // namespace pleat

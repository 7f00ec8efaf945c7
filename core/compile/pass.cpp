#include "core/compile/pass.h"

#include <fmt/format.h>

#include <chrono>

#include "core/compile/index_filters.h"
#include "core/compile/pass_rewriter.h"
#include "core/compile/simplify.h"
#include "core/data/failure.h"
#include "core/elaborate/verify.h"
#include "core/reason/walk.h"
#include "core/rules/additions.h"
#include "core/support/budget.h"

namespace pleat {
namespace {

// A pass may take this many steps, and so many more for each distinct term that it is handed.
constexpr double steps_for_any_pass = 20'000'000;
constexpr double steps_per_term = 2'000;

void run_within_budget(Compilation& compilation, const Pass& pass) {
    // A user's pass is as patient as its author wishes, and a ruleset has a limit of its own.
    if (!pass.takes && pass.name != "simplify") return pass.run(compilation);
    Budget& budget = compilation.context().budget();
    const auto terms = static_cast<double>(post_order(compilation.pipeline.body).size());
    const auto steps = static_cast<int64_t>(
        std::min(compilation.effort * (steps_for_any_pass + steps_per_term * terms), 1e18));
    const bool can_be_skipped = pass.is_optional || !pass.takes;
    const Term before = compilation.pipeline.body;
    const size_t remarks = compilation.remarks.size();
    const auto warn = [&](std::string_view outcome) {
        compilation.warn(
            compilation.pipeline.where,
            fmt::format("{} spent its budget of {} steps, and {}; --effort raises the budget",
                        pass.name, steps, outcome));
    };
    const BudgetScope scope(budget, steps, can_be_skipped ? steps : 3 * steps);
    try {
        const FactScope facts(compilation.facts());
        pass.run(compilation);
        if (!budget.allows_proofs()) warn("proved nothing more");
    } catch (const OverBudget&) {
        if (!can_be_skipped) {
            throw Error(compilation.pipeline.where,
                        fmt::format("the pipeline is too intricate: {} did not end in {} steps",
                                    pass.name, 4 * steps),
                        "compute some stages at the root, or raise --effort");
        }
        compilation.pipeline.body = before;
        compilation.remarks.resize(remarks);
        warn("was left out");
    } catch (const Error& error) {
        std::vector<Diagnostic> all = error.diagnostics();
        for (Diagnostic& each : all) {
            if (!each.where.source || each.where.begin == compilation.pipeline.where.begin)
                each.where = place_of_subject(compilation.pipeline, each.message);
            if (!budget.allows_proofs())
                each.hint = fmt::format(
                    "{} had spent its budget by then; a higher --effort may help", pass.name);
        }
        throw Error(all);
    }
}

}  // namespace

Compilation::Compilation(Pipeline source)
    : Compilation(std::move(source), statement_simplifier_rules()) {}

Compilation::Compilation(Pipeline source, const Ruleset& simplifier)
    : pipeline(std::move(source)),
      simplifier_(context(), simplifier, oracle),
      cautious_simplifier_(context(), simplifier, oracle) {
    cautious_simplifier_.filter(keeps_magnitudes);
}

Term Compilation::map_children(Term statement, const std::function<Term(Term)>& change) {
    return pleat::map_children(facts(), statement, change);
}

void Compilation::observe(const std::function<void(const Firing&)>& observer) {
    simplifier_.observe(observer_ = observer);
    cautious_simplifier_.observe(observer);
}

Term Compilation::rewrite(Term statement, Op op, const std::function<Term(Term)>& change) {
    if (!statement.contains(op)) return statement;
    return statement.is(op) ? change(statement) : rewrite_inside(statement, op, change);
}

Term Compilation::rewrite_inside(Term statement, Op op, const std::function<Term(Term)>& change) {
    return map_children(statement, [&](Term child) { return rewrite(child, op, change); });
}

Ruleset joined(std::span<const Ruleset> additions, const Ruleset& shipped) {
    Ruleset all(shipped.name(), shipped.options());
    for (const Ruleset& each : additions) {
        if (run_together(joined_ruleset(each.name()), shipped.name())) all.add(each);
    }
    all.add(shipped);
    return all;
}

Pass ruleset_pass(Ruleset rules, Origin origin) {
    std::string name = rules.name();
    std::string description = fmt::format("Applies the ruleset {}", name);
    return {std::move(name), std::move(description), std::nullopt, std::nullopt,
            [rules = std::move(rules), origin](Compilation& compilation) {
                PassRewriter rewriter(compilation, rules, origin);
                if (compilation.pipeline.level == Level::Arrays) rewriter.filter(keeps_magnitudes);
                compilation.pipeline.body = rewriter(compilation.pipeline.body);
            }};
}

void run_passes(Compilation& compilation, const std::vector<Pass>& passes, const PassHooks& hooks) {
    Pipeline& pipeline = compilation.pipeline;
    for (const Pass& pass : passes) {
        if (pass.takes && pass.takes != pipeline.level) {
            throw Error(fmt::format("the pass {} takes IR at the {} level, not the {} level",
                                    pass.name, name_of(*pass.takes), name_of(pipeline.level)));
        }
        const auto start = std::chrono::steady_clock::now();
        compilation.current_pass = pass.name;
        run_within_budget(compilation, pass);
        pipeline.level = pass.gives.value_or(pipeline.level);
        const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
        try {
            if (hooks.verifies) verify(pipeline);
        } catch (const Error& error) {
            throw std::logic_error(fmt::format("the pass {} made ill-formed IR: {}", pass.name,
                                               error.diagnostics()[0].message));
        }
        if (hooks.after) hooks.after(pass, took.count());
    }
}

}  // namespace pleat

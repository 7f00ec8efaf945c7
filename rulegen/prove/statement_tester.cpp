#include "rulegen/prove/statement_tester.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/elaborate/pattern_variables.h"
#include "rulegen/prove/behaviours.h"
#include "rulegen/prove/one_line.h"
#include "rulegen/prove/statement_obligation.h"
#include "rulegen/prove/statement_trial.h"

namespace pleat {
namespace {

constexpr int attempts_per_run = 8;
constexpr int attempts_to_shorten = 300;
constexpr int runs_per_telling_trial = 60;
constexpr int attempts_per_size = 200;
constexpr int long_trials_per_size = 4;
constexpr RunLimits small{48, 400};

std::string shown(Term statement) {
    return on_one_line(canonicalised(statement, Collect::No));
}

bool has_any_lanes(Term pattern) {
    return std::ranges::any_of(post_order(pattern), [](Term each) {
        return (each.is(Op::Ramp) || each.is(Op::Broadcast)) && each.last().is(Op::Var);
    });
}

RuleInstance with_lanes(RuleInstance instance, int lanes) {
    for (Term* part : {&instance.pattern, &instance.replacement, &instance.guard}) {
        *part = transform(*part, nullptr, [&](Term each) {
            if (!each.type().is_vector()) return each;
            return each.context().make(each.op(), Type(each.elem(), lanes), each.operands(),
                                       each.payload());
        });
    }
    return instance;
}

class Tester {
public:
    Tester(const RuleInstance& instance, Solver& solver, TrialPlan plan)
        : instance_(as_statement_rule(instance)),
          variables_(instance_),
          thresholds_(instance_, solver),
          plan_(plan),
          random_(plan.seed) {}

    TestOutcome run() {
        int telling = 0;
        int attempts_left = attempts_per_run * plan_.runs;
        while (runs_ < plan_.runs && attempts_left-- > 0) {
            if (!counterexample_.empty())
                attempts_left = std::min(attempts_left, attempts_to_shorten);
            const StatementTrial trial(instance_, variables_, thresholds_, random_);
            telling += trial.passes(instance_.guard) && tells(trial, small) ? 1 : 0;
        }
        for (const int64_t size : thresholds_.large_sizes) try_size(size);
        return {counterexample_,
                telling * runs_per_telling_trial >= plan_.runs && thresholds_.are_in_reach};
    }

private:
    // Whether the trial could have shown a fault: the pattern is defined, and can finish.
    bool tells(const StatementTrial& trial, RunLimits budget) {
        const Behaviours before = behaviours_of(trial.program(instance_.pattern), budget);
        runs_ += before.runs;
        if (!before.undefined.empty() || !before.is_complete) return false;
        const Behaviours after = behaviours_of(trial.program(instance_.replacement),
                                               {2 * budget.orders, 4 * budget.statements});
        runs_ += after.runs;
        if (const std::string fault = after.beyond(before); !fault.empty()) {
            if (has_waiting_iterations(trial.program(instance_.pattern))) return false;
            std::string text = fmt::format("from memory = [0, 1, 2, 3], {} gives {} but {} {} {}",
                                           shown(trial.statement(instance_.pattern)), before.text(),
                                           shown(trial.statement(instance_.replacement)),
                                           after.outcomes.size() > 1 ? "can give" : "gives", fault);
            std::erase(text, '\'');
            if (counterexample_.empty() || text.size() < counterexample_.size())
                counterexample_ = text;
        }
        return after.is_complete &&
               before.outcomes.size() >
                   before.outcomes.count(std::string(Behaviours::failure)) +
                       before.outcomes.count(std::string(Behaviours::deadlock));
    }

    // Trials that turn out short cost little, and do not count.
    void try_size(int64_t size) {
        int long_trials = 0;
        for (int attempt = 0; attempt < attempts_per_size && long_trials < long_trials_per_size &&
                              counterexample_.empty();
             attempt++) {
            const StatementTrial trial(instance_, variables_, thresholds_, random_, size);
            if (!trial.passes(instance_.guard) || tells(trial, {small.orders, size / 2})) continue;
            if (behaviours_of(trial.program(instance_.pattern), {1, size / 2}).is_complete)
                continue;
            long_trials++;
            tells(trial, {2, 12 * size});
        }
    }

    RuleInstance instance_;
    PatternVariables variables_;
    Thresholds thresholds_;
    TrialPlan plan_;
    std::minstd_rand random_;
    int runs_ = 0;
    std::string counterexample_;
};

}  // namespace

TestOutcome test_statement_rule(const RuleInstance& instance, Solver& solver, TrialPlan plan) {
    TestOutcome outcome = Tester(instance, solver, plan).run();
    if (!outcome.counterexample.empty() || !has_any_lanes(instance.pattern)) return outcome;
    return Tester(with_lanes(instance, 2 * pattern_lanes), solver, plan).run();
}

}  // namespace pleat
